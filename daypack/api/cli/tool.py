"""`daypack search`, `pack`, `ls`, `grep`, `read` and `outline`: one command, made from each tool's definition."""

import argparse
import sys
from typing import Any

from daypack.api.cli import streams
from daypack.api.cli.flags import add_flags, arguments_of, places_of
from daypack.api.cli.options import add_json_option, add_source_options, open_corpus
from daypack.models import tokens
from daypack.service.arguments import check_plain
from daypack.service.replies import remarks
from daypack.text.globs import within
from daypack.tools.places import Places
from daypack.tools.registry import TOOLS
from daypack.tools.tool import Tool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, _tool(parser.get_default("command")))
    add_json_option(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    tool = _tool(args.command)
    arguments, places = arguments_of(args, tool), places_of(args, tool)
    check_plain({**arguments, "PATH": places})
    # Before the source is opened, which for a URL means a clone.
    request = tool.parse(arguments)
    # The other tools are done too soon to gain from it.
    if tool.name in ("search", "pack"):
        tokens.warm_up()
    with open_corpus(args) as corpus:
        if places:
            relative = Places(corpus.source).relative
            if paths := within([*map(relative, places)], [*map(relative, args.paths or ())]):
                arguments["paths"] = paths
        if args.json:
            result = corpus.call(tool.name, arguments)
            streams.write_json(result)
        else:
            result, text = corpus.show(tool.name, arguments)
            if streams.in_colour():
                from daypack.api.cli.highlight import highlighted

                print(highlighted(tool.name, request, result, text))
            else:
                streams.write(text)
        sys.stdout.flush()
    if not args.json:
        for line in remarks(tool.name, result):
            streams.note(line)
    return 0 if tool.found(result) else 1


def _tool(command: str) -> Tool[Any, Any]:
    return TOOLS["list" if command == "ls" else command]
