"""`daypack index`."""

import argparse

from daypack.api.cli.options import SOURCE_HELP, add_json_option, add_source_options, open_corpus
from daypack.api.cli.status import print_status
from daypack.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("given", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--words-only", action="store_true", help="stop after words and structure; load no model")
    group = parser.add_argument_group("chunk context, written by a language model")
    group.add_argument("--context", metavar="PROVIDER:MODEL", help="send the files to this model; `off` undoes it")
    group.add_argument("--dry-run", action="store_true", help="give the cost in tokens and send nothing")
    group.add_argument("--context-calls", type=int, metavar="N", help="calls at once (default: 8 hosted, 1 local)")
    group.add_argument("--context-window", type=int, metavar="TOKENS", help="most of a document to show in one call")
    group = parser.add_argument_group("in Qdrant")
    group.add_argument("--name", help="what replicas read it by, as stored:NAME (default: the source's name)")
    group.add_argument("--shard", metavar="I/N", help="index only the Ith of N shares of the files")
    group.add_argument("--adopt", action="store_true", help="take the name over from the source that has it")
    add_json_option(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.given is not None and args.source not in (None, args.given):
        raise InputError("two sources are named; give SOURCE or -C, and index one at a time")
    with open_corpus(args, source=args.source if args.given is None else args.given, name=args.name) as corpus:
        # First, so that a run that is interrupted and the commands after it mean the same files.
        if not args.dry_run:
            corpus.remember()
        asked = {name: getattr(args, name) for name in ("context", "dry_run", "context_calls", "context_window")}
        status = corpus.index(vectors=not args.words_only, shard=args.shard, adopt=args.adopt, **asked)
        print_status(status, args.json)
    return 2 if status.contexts and status.contexts.stopped else 0
