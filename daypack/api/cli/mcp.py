"""`daypack mcp`."""

import argparse

from daypack.api.cli.served import add_served_options, open_corpora
from daypack.api.mcp.stdio import Wire


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_served_options(parser)
    parser.add_argument("--memory", metavar="NAME", help="add a memory tool on these notes (default: DAYPACK_MEMORY)")


def run(args: argparse.Namespace) -> int:
    wire = Wire()
    corpora = open_corpora(args)

    from daypack.api.mcp.server import build_server, opted_in

    wire.serve(build_server(corpora, opted_in(args.memory)), corpora)
