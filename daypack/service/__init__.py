"""What a server decides: which corpora it holds, and what a remote caller may ask of them."""
