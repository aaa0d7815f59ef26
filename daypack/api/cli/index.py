"""`daypack index`."""

import argparse

from daypack.api.cli.options import SOURCE_HELP, add_json_option, add_source_options, open_corpus
from daypack.api.cli.status import print_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("given", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--words-only", action="store_true", help="stop after words and structure; load no model")
    add_json_option(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    with open_corpus(args, source=args.source if args.given is None else args.given) as corpus:
        # First, so that a run that is interrupted and the commands after it mean the same files.
        corpus.remember()
        print_status(corpus.index(vectors=not args.words_only), args.json)
    return 0
