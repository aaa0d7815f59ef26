"""The `[NAME=]SOURCE...` arguments of `serve` and `mcp`."""

import argparse
import os
import re
from functools import partial
from typing import TYPE_CHECKING

from daypack.api.cli.options import SOURCE_HELP, add_policy_options, is_remote, open_corpus
from daypack.errors import InputError

if TYPE_CHECKING:
    from daypack.corpus import Corpus
    from daypack.service.corpora import Corpora, Opener
    from daypack.service.library import Library

_HERE = "the enclosing git work tree, else the current folder"


def add_served_options(parser: argparse.ArgumentParser, default: str = _HERE) -> None:
    text = f"{SOURCE_HELP} (default: {default})"
    parser.add_argument("trailing", nargs="*", metavar="[NAME=]SOURCE", help=text)
    parser.add_argument("--tokenizer", help="how budgets are counted, such as claude (default: DAYPACK_TOKENIZER)")
    add_policy_options(parser)
    parser.set_defaults(source=None)


def open_corpora(args: argparse.Namespace, library: Library | None = None) -> Corpora:
    """What is on disk is opened now, so that a mistake ends the command. A URL is cloned behind the running server."""
    from daypack.service.corpora import Corpora

    held: dict[str, Corpus | Opener] = {}
    for given in args.trailing or ([] if library else [None]):
        name, source = split_name(given) if given is not None else (None, None)
        opener = partial(open_corpus, args, source=source, tokenizer=args.tokenizer, progress=None)
        corpus: Corpus | Opener
        if source and is_remote(source):
            name = name or _repository_name(source)
            corpus = partial(opener, name=name)
        else:
            corpus = opener(name=name)
            name = corpus.name
        if name in held:
            raise InputError(f"two sources are both named {name!r}; name them yourself, as NAME=SOURCE")
        held[name] = corpus
    return Corpora(held, library)


def split_name(given: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"(\w[\w.-]*)=(.+)", given, re.DOTALL)
    return (named[1], named[2]) if named and not os.path.exists(given) else (None, given)


def _repository_name(url: str) -> str:
    # What comes before an @ may be a token, and a name is shown to callers.
    last = re.split("[/:@]", re.split("[#?]", url)[0].rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return last or "repository"
