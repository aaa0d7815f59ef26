"""`daypack install CLIENT...`"""

import argparse
import shlex
import sys
from pathlib import Path

from daypack.api.cli import streams
from daypack.api.cli.options import SOURCE_HELP, is_remote
from daypack.api.cli.served import split_name
from daypack.api.install.changes import Change, Server, carry_out, plan_install, plan_removal
from daypack.api.install.clients import CLIENTS, Client
from daypack.errors import InputError, NotFoundError, RefusedError
from daypack.models.tokens import load_counter

_ALIASES = {"claude": "claude-code", "gemini-cli": "gemini", "vs-code": "vscode"}
_DONE = {"add": "Added the {} to", "update": "Updated the {} in", "remove": "Removed the {} from"}
_PLANNED = {"add": "Would add the {} to", "update": "Would update the {} in", "remove": "Would remove the {} from"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clients", nargs="+", metavar="CLIENT", type=_client_name, choices=CLIENTS, help=", ".join(CLIENTS))
    add("--scope", choices=["project", "user"], default="project", help="this project (default), or all of yours")
    add("--project", metavar="FOLDER", help="default: the enclosing git work tree, else the current folder")
    add(
        "-C",
        dest="sources",
        action="append",
        default=[],
        metavar="SOURCE",
        help=f"{SOURCE_HELP} to serve (repeatable; default: the project that the client has open)",
    )
    add("--explorer", action="store_true", help="also add a read-only explorer sub-agent")
    add("--tokenizer", help="the token counter (default: the one that suits the client)")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="a variable for the server (repeatable)")
    add("--launcher", metavar="COMMAND", help='how to start Daypack, such as "daypack" (default: this Python)')
    add("--dry-run", action="store_true", help="say what would change, and write nothing")
    add("--remove", action="store_true", help="take the server and the explorer out again")


def run(args: argparse.Namespace) -> int:
    project = _project(args)
    changes: list[Change] = []
    report = []
    try:
        for client in (CLIENTS[name] for name in dict.fromkeys(args.clients)):
            server = _server(client, args)
            own = plan_removal(client, project) if args.remove else plan_install(client, project, server, args.explorer)
            changes += own
            report += _report(client, own, server, args)
        carry_out(changes, project, args.dry_run)
    except OSError as error:
        raise RefusedError(f"cannot edit {error.filename}: {error.strerror}; check the path and its rights") from None
    streams.write("\n".join(report))
    return 0


def _client_name(name: str) -> str:
    return _ALIASES.get(name.lower(), name.lower())


def _project(args: argparse.Namespace) -> Path | None:
    if args.scope == "user":
        if args.project:
            raise InputError("--project has no meaning with --scope user; leave one of them out")
        return None
    from daypack.indexers.sources import default_source

    project = Path(args.project or default_source()).expanduser().resolve()
    if not project.is_dir():
        raise NotFoundError(f"there is no folder {project}; check --project")
    return project


def _server(client: Client, args: argparse.Namespace) -> Server:
    # An editor has neither this shell's PATH nor its virtual environment.
    # Without -P, a folder named daypack in the open project would be run in our place.
    launcher = [sys.executable, "-P", "-m", "daypack"]
    if args.launcher is not None:
        try:
            launcher = shlex.split(args.launcher, posix=sys.platform != "win32")
        except ValueError:
            launcher = []
        if not launcher:
            raise InputError(f'--launcher {args.launcher!r} is not a command; write it as for a shell, like "daypack"')
    environment = {}
    for setting in args.env:
        name, equals, value = setting.partition("=")
        if not (name and equals):
            raise InputError(f"--env {setting!r} is not a variable; write NAME=VALUE")
        environment[name] = value
    if args.tokenizer:
        # Refused here, where a person reads the error, and not at each of the agent's calls. A key may come by --env.
        if not args.tokenizer.startswith("anthropic:"):
            load_counter(args.tokenizer)
        environment["DAYPACK_TOKENIZER"] = args.tokenizer
    sources = [] if args.remove else [_absolute(source) for source in args.sources]
    return Server([*launcher, "mcp", *(sources or filter(None, [client.workspace]))], environment)


def _absolute(given: str) -> str:
    """The server will not start in this folder."""
    name, source = split_name(given)
    if is_remote(source):
        return given
    path = Path(source).expanduser().resolve()
    if not path.exists():
        raise NotFoundError(f"there is nothing at {path}; give -C {SOURCE_HELP}")
    return f"{name}={path}" if name else str(path)


def _report(client: Client, changes: list[Change], server: Server, args: argparse.Namespace) -> list[str]:
    """Never a diff: the lines around ours may hold other servers' keys."""
    if not changes:
        return [f"{client.title}: nothing to remove at {args.scope} scope"]
    lines = [client.title]
    for change in changes:
        phrase = (_PLANNED if args.dry_run else _DONE).get(change.action, "The {} is up to date in")
        lines.append(f"  {phrase.format(change.subject)} {change.file.path}")
    if not args.remove:
        lines.append(f"  Command: {shlex.join(server.command)}")
        if not args.dry_run and any(change.action != "keep" for change in changes):
            lines.append(f"  Next: {client.next_step}")
    return lines
