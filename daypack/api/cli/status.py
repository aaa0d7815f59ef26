"""`daypack status`."""

import argparse

from daypack.api.cli import streams
from daypack.api.cli.options import add_json_option, add_source_options, open_corpus
from daypack.tools.status import Status, render_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    with open_corpus(args) as corpus:
        print_status(corpus.status(), args.json)
    return 0


def print_status(status: Status, as_json: bool) -> None:
    if as_json:
        streams.write_json(status)
    else:
        streams.write(render_status(status))
