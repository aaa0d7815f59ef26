"""`daypack drop`."""

import argparse

from daypack.api.cli import streams


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the corpus's name in the Qdrant that DAYPACK_STORE points to")


def run(args: argparse.Namespace) -> int:
    from daypack.corpus import Corpus

    with Corpus.open("stored:", name=args.name.removeprefix("stored:")) as corpus:
        corpus.drop()
        streams.note(f"Dropped {corpus.name} from Qdrant.")
    return 0
