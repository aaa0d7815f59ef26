"""`daypack serve`."""

import argparse

from daypack.api.cli import streams
from daypack.api.cli.served import add_served_options, open_corpora

PORT = 8765


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=PORT, metavar="N", help=f"0 takes any free one (default: {PORT})")
    parser.add_argument("--host", default="127.0.0.1", help="anything but loopback needs DAYPACK_API_KEY")
    add_served_options(parser)


def run(args: argparse.Namespace) -> int:
    from daypack.api.http.app import build_app
    from daypack.api.http.guard import Access
    from daypack.api.http.server import listen, serve, url_of

    access = Access.load()
    with listen(args.host, args.port, access) as listener:
        corpora = open_corpora(args)
        app = build_app(corpora, access)
        streams.note(f"Serving {', '.join(corpora.names)} at {url_of(listener)} (reference at /docs, MCP at /mcp)")
        serve(app, listener)
    return 0
