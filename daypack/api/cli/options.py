"""The options that choose a corpus, shared by every command that opens one."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from daypack.api.cli.progress import Progress

if TYPE_CHECKING:
    from daypack.corpus import Corpus

SOURCE_HELP = "a folder, a git URL (URL#REF for a branch, tag or commit), a .jsonl of documents, or stored:NAME"
_SWITCHES = {
    "allow_ignored": "show what git ignores, and folders of dependencies or caches",
    "allow_secrets": "show .env files, private keys and credential files",
    "allow_outside_links": "follow links that leave the root",
    "force": "index a home folder or the file system's root all the same",
}


def is_remote(source: str) -> bool:
    """A git URL or `stored:NAME`, as against a place on this disk."""
    return ":" in os.path.splitdrive(source)[1] and not os.path.exists(os.path.expanduser(source))


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-C", dest="source", help=f"{SOURCE_HELP} (default: the enclosing git work tree, else the current folder)"
    )
    add_policy_options(parser)


def add_policy_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the corpus holds")
    group.add_argument("--ref", help="the branch, tag or commit of a git URL")
    group.add_argument("--include", action="append", default=[], metavar="GLOB", help="only these files (repeatable)")
    group.add_argument("--exclude", action="append", default=[], metavar="GLOB", help="not these files (repeatable)")
    for name, text in _SWITCHES.items():
        group.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def open_corpus(args: argparse.Namespace, **overrides: Any) -> Corpus:
    """Open `args.source`, or `source=`. Other overrides go to `Corpus.open`."""
    from daypack.corpus import Corpus

    source = overrides.pop("source", args.source)
    if source is None:
        from daypack.indexers.sources import default_source

        source = default_source()
    options = {name: getattr(args, name) for name in ("ref", "include", "exclude", *_SWITCHES)}
    return Corpus.open(source, **{**options, "progress": Progress(), **overrides})
