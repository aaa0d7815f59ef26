"""`daypack prune`."""

import argparse

from daypack.api.cli import streams
from daypack.errors import InputError
from daypack.indexers.pruning import UNUSED_DAYS, prune
from daypack.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "also remove indexes, clones and extracted text not used for this many days (default: %(default)s)"
    parser.add_argument("--days", type=float, default=UNUSED_DAYS, help=text)


def run(args: argparse.Namespace) -> int:
    if not args.days >= 0:
        raise InputError("--days cannot be negative; 0 removes every index")
    pruned = prune(Settings.load(), args.days)
    streams.write(f"freed {pruned.freed_bytes / 1e6:,.1f} MB")
    for note in pruned.notes:
        streams.note(note)
    return 0
