"""A Hugging Face tokenizer.json as one function."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from daypack.models.tokens import well_formed

# One text, or a query and a passage.
type Text = str | tuple[str, str]
# Tokenizers read all of a text before they truncate it. Real text has far fewer characters a token than this.
CHARS_PER_TOKEN = 32


class Encoding(Protocol):
    ids: list[int]
    type_ids: list[int]


def open_tokenizer(path: Path, max_tokens: int | None = None) -> Callable[[Text], Encoding]:
    """With `max_tokens`, encode a model's input, special tokens included; without, the whole text and no more."""
    import tokenizers

    library: Any = tokenizers
    tokenizer = library.Tokenizer.from_file(str(path))
    # Version 1 changed this interface, and transformers still requires the one before.
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = None
        tokenizer.truncation = library.Truncation(max_length=max_tokens) if max_tokens else None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens) if max_tokens else tokenizer.no_truncation()
    max_chars = max_tokens and max_tokens * CHARS_PER_TOKEN

    def encode(text: Text) -> Encoding:
        parts = [well_formed(part[:max_chars]) for part in ([text] if isinstance(text, str) else text)]
        encoding: Encoding = (
            tokenizer.encode(*parts, add_special_tokens=bool(max_tokens))
            if len(parts) == 1 or not hasattr(library, "CompiledTokenizer")
            else tokenizer.encode(parts)
        )
        return encoding

    return encode
