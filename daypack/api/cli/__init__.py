"""The `daypack` command. Exit status: 0 found or done, 1 nothing found, 2 error, 130 interrupted.

A command's module has `add_arguments(parser)` and `run(args) -> int`, and is imported only when that command runs.
"""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from daypack.api.cli import streams
from daypack.errors import DaypackError, InputError

# Name: module, summary.
COMMANDS = {
    "search": ("tool", "rank passages for a query"),
    "pack": ("tool", "pack the best passages into one block that fits a token budget"),
    "ls": ("tool", "list files and folders with their sizes in tokens"),
    "grep": ("tool", "find a pattern, with the definition or heading around each match"),
    "read": ("tool", "print a line range, a symbol or a section"),
    "outline": ("tool", "list the definitions and headings of a file or folder"),
    "index": ("index", "index a source completely, or carry on where that stopped"),
    "status": ("status", "show what is indexed, and what was skipped and why"),
    "drop": ("drop", "delete a corpus from Qdrant"),
    "prune": ("prune", "free the indexes and vectors that no corpus uses"),
    "serve": ("serve", "serve corpora over HTTP, with MCP at /mcp"),
    "keys": ("keys", "create, list and revoke the keys that a server takes"),
    "mcp": ("mcp", "serve corpora over MCP on standard input and output"),
    "install": ("install", "add the MCP server to an editor or agent"),
    "eval": ("evaluate", "score retrieval on labelled questions"),
    "window": ("window", "measure and manage a whole model request"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        # The process is ours. Imports make many objects and no garbage, and a last collection only delays the exit.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    streams.prepare()
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        streams.abandon_output()
        return 0
    except DaypackError as error:
        return _fail(str(error))
    except OSError as error:
        streams.abandon_output()
        place = f" ({error.filename})" if error.filename else ""
        return _fail(f"{error.strerror or error}{place}; check free space and permissions, or set DAYPACK_HOME")
    except Exception as error:
        if os.environ.get("DAYPACK_DEBUG"):
            raise
        # Python's own status for a crash is 1, which scripts would read as "nothing found".
        return _fail(f"internal error, {type(error).__name__}: {error}; set DAYPACK_DEBUG=1 for a traceback")


def _run(argv: list[str]) -> int:
    name, *rest = argv or [""]
    name = "ls" if name == "list" else name
    if name not in COMMANDS:
        return _overview(argv)
    module_name, summary = COMMANDS[name]
    module = importlib.import_module(f"{__name__}.{module_name}")
    parser = _Parser(prog=f"daypack {name}", description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False)
    parser.set_defaults(command=name)
    module.add_arguments(parser)
    args, left = parser.parse_known_args(rest)
    # argparse stops filling a list of positionals at the first option, as in `grep word -i src`.
    if "trailing" in args and not any(word.startswith("-") for word in left):
        args.trailing += left
    elif left:
        is_query = "query" in args and not left[0].startswith("-")
        hint = " (quote a query of several words; a source goes after -C)" if is_query and "source" in args else ""
        parser.error(f"unrecognized arguments: {' '.join(left)}{hint}")
    status: int = module.run(args)
    return status


def _overview(argv: list[str]) -> int:
    if argv == ["--version"]:
        from daypack.api.version import version

        print(f"daypack {version()}")
        return 0
    if argv and argv[0] not in ("-h", "--help", "help"):
        raise InputError(f"there is no command {argv[0]!r}; start with one of {', '.join(COMMANDS)}")
    print(
        "usage: daypack COMMAND [options]\n",
        "Give a language model the few passages it needs, inside a token budget.\n",
        *(f"  {name:<10}{summary}" for name, (_, summary) in COMMANDS.items()),
        "\n`daypack COMMAND --help` lists a command's options; `daypack --version` prints the version.",
        sep="\n",
        file=sys.stdout if argv else sys.stderr,
    )
    return 0 if argv else 2


def _fail(message: str) -> int:
    streams.note("daypack: " + " ".join(message.splitlines()))
    return 2
