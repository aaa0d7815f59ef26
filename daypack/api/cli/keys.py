"""`daypack keys`."""

import argparse

import msgspec

from daypack.api.cli import streams
from daypack.api.cli.options import add_json_option
from daypack.errors import InputError
from daypack.service.arguments import json_object
from daypack.service.keys import Key, Keys
from daypack.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    create = actions.add_parser("create", help="make a key and print it, once", allow_abbrev=False)
    create.add_argument("name", metavar="NAME", help="what the key is called in `list` and in the server's log")
    create.add_argument("--write", action="store_true", help="let it upload, delete and re-index too")
    create.add_argument("--corpus", action="append", metavar="NAME", help="only this corpus (repeatable; default: all)")
    create.add_argument(
        "--where", action="append", metavar="JSON", help='only documents that match, as in {"audience": "public"}'
    )
    add_json_option(actions.add_parser("list", help="show each key's name and rights"))
    actions.add_parser("revoke", help="withdraw a key").add_argument("name", metavar="NAME")


def run(args: argparse.Namespace) -> int:
    keys = Keys(Settings.load().home)
    if args.action == "create":
        if len(args.where or ()) > 1:
            raise InputError("a key takes --where once; put every condition in one JSON object")
        where = json_object(args.where[0], "--where") if args.where else None
        streams.write(keys.create(args.name, args.write, args.corpus, where))
        streams.note("Keep this key: only its hash is stored. Servers on this DAYPACK_HOME now need a key.")
    elif args.action == "revoke":
        keys.revoke(args.name)
    elif args.json:
        streams.write_json(keys.all())
    else:
        streams.write("\n".join(map(_row, keys.all())))
    return 1 if args.action == "list" and not keys.all() else 0


def _row(key: Key) -> str:
    corpora = "every corpus" if key.corpora is None else ", ".join(key.corpora)
    where = f" where {msgspec.json.encode(key.where).decode()}" if key.where else ""
    return f"{key.name:<20} {key.created[:10]}  {'write' if key.write else 'read '}  {corpora}{where}"
