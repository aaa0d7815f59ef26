"""`daypack serve`."""

import argparse
import gc

from daypack.api.cli import streams
from daypack.api.cli.served import add_served_options, open_corpora

PORT = 8765


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=PORT, metavar="N", help=f"0 takes any free one (default: {PORT})")
    parser.add_argument("--host", default="127.0.0.1", help="anything but loopback needs a key: see `daypack keys`")
    add_served_options(parser, "none, so that only uploaded corpora are served")


def run(args: argparse.Namespace) -> int:
    from daypack.api.http.app import build_app
    from daypack.api.http.guard import Access
    from daypack.api.http.server import listen, serve, url_of
    from daypack.service.library import Library
    from daypack.settings import Settings

    access = Access.load()
    with listen(args.host, args.port, access) as listener:
        corpora = open_corpora(args, Library(Settings.load(tokenizer=args.tokenizer)))
        app = build_app(corpora, access)
        names = ", ".join(corpora.names) or "no corpus yet"
        streams.note(f"Serving {names} at {url_of(listener)} (a page at /, reference at /docs, MCP at /mcp)")
        # A collection holds up every request, so keep each short: none looks at what start-up made.
        gc.freeze()
        gc.set_threshold(2_000)
        serve(app, listener)
    return 0
