"""What the operator chose. Nothing here is ever read from a corpus or from a remote caller."""

import os
from pathlib import Path

import msgspec

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_TOKENIZER = "o200k_base"


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    home: Path
    store: str = ""
    embedder: str = DEFAULT_EMBEDDER
    reranker: str = DEFAULT_RERANKER
    tokenizer: str = DEFAULT_TOKENIZER

    @classmethod
    def load(cls, **given: str | os.PathLike[str] | None) -> Settings:
        """Take each setting from `given`, else from `DAYPACK_<NAME>`, else its default."""
        chosen = {
            name: os.fspath(value)
            for name in cls.__struct_fields__
            if (value := given.get(name) or os.environ.get(f"DAYPACK_{name.upper()}"))
        }
        home = Path(chosen.pop("home", "") or _default_home()).expanduser().absolute()
        return cls(home=home, **chosen)


def _default_home() -> str:
    import platformdirs

    return platformdirs.user_data_dir("daypack", appauthor=False)
