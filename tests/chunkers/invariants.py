"""What holds for every cut, whatever the text. The fuzzer checks the same."""

from daypack.indexers.chunkers.structure import LARGEST


def check(document, result):
    text, chunks = document.text, result.chunks
    assert "".join(chunk.text for chunk in chunks) == text
    line = 1
    for chunk in chunks:
        assert (chunk.start_line, chunk.end_line) == (line, line + chunk.text[:-1].count("\n"))
        assert chunk.text.strip() or len(chunks) == 1
        assert len(chunk.text.strip().encode(errors="surrogatepass")) <= LARGEST
        assert chunk.prefix.startswith(document.path)
        line += chunk.text.count("\n")
    starts = [symbol.start_line for symbol in result.symbols]
    assert starts == sorted(starts)
    for symbol in result.symbols:
        assert 1 <= symbol.start_line <= symbol.end_line <= line
        assert symbol.trail and all(symbol.trail)
    assert result.card.startswith(document.path)
    assert len(result.card.encode()) < 600
