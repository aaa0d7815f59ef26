"""`daypack window`: the window's operations on saved JSON."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any, get_args

import msgspec

from daypack import limits, window
from daypack.api.cli import streams
from daypack.api.cli.options import add_json_option
from daypack.errors import InputError, LimitError, UnreadableError
from daypack.service.arguments import decoded, json_object
from daypack.text.decoding import decode, without_lone_surrogates
from daypack.tools.tool import parse_arguments
from daypack.window.bodies import Json
from daypack.window.catalogue import K
from daypack.window.layout import Layers
from daypack.window.measuring import render_measurement, render_usage
from daypack.window.misses import render_difference
from daypack.window.policy import COMPACT_TOKENS, Policy, Report
from daypack.window.shapes.shape import Lifetime, ShapeName
from daypack.window.trimming import BUDGET

_EDITS = {
    "clear": "replace old tool results with placeholders, and print the new request",
    "compact": "replace old turns with a checked summary, and print the new request",
    "fit": "clear, compact if that is not enough, lay out for the cache, and print the new request",
    "build": "make a fitted request from a JSON object of layers",
}
# How each field of `Policy` is read from the command line, where it is not a number.
_READING: dict[str, dict[str, Any]] = {
    "shape": {"choices": get_args(ShapeName)},
    "spare": {"action": "append", "metavar": "TOOL"},
    "spare_notes": {"action": argparse.BooleanOptionalAction},
    "compact_at": {"type": float, "metavar": "SHARE"},
    "stale_thinking": {"choices": ("strip", "drop_block")},
    "ttl": {"choices": get_args(Lifetime)},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(name: str, act: Callable[[argparse.Namespace], int], text: str, *files: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False)
        action.set_defaults(act=act)
        for file in files:
            action.add_argument(file, metavar=file.upper(), help="a file, or - for standard input")
        add_json_option(action)
        if act in (_measure, _diff, _trim, _edit):
            action.add_argument("--tokenizer", help="how tokens are counted")
        return action

    _add_policy(add("measure", _measure, "show tokens by layer and the room left", "request"), "shape", "window")
    add("usage", _usage, "show each turn's cache hit rate, from usage records in JSON or JSON Lines", "log")
    _add_policy(add("diff", _diff, "explain why the second request misses the cache", "first", "second"), "shape")
    action = add("trim", _trim, "fit a tool's output to a budget", "output")
    action.add_argument("--budget", type=int, default=BUDGET, metavar="N", help=f"most tokens (default: {BUDGET})")
    action.add_argument("--query", default="", help="what should stay")
    for name, text in _EDITS.items():
        action = add(name, _edit, text, "request")
        action.add_argument("--summariser", metavar="PROVIDER:MODEL", help="default: DAYPACK_SUMMARISER")
        action.add_argument("--archive", metavar="FOLDER", help="keep what is removed here (default: DAYPACK_ARCHIVE)")
        _add_policy(action, *Policy.__struct_fields__)
    action = add("settings", _settings, "print the settings for a provider's own clearing and compaction")
    action.add_argument("--compact-tokens", type=int, default=COMPACT_TOKENS, metavar="N", help="default: %(default)s")
    _add_policy(action, "shape", "trigger", "keep", "at_least", "spare", "spare_notes", "keep_thinking")
    action = add("tools", _tools, "print the tool definitions in a JSON list that fit a query", "catalogue")
    action.add_argument("query", metavar="QUERY")
    action.add_argument("-k", type=int, default=K, metavar="N", help=f"default: {K}")
    action.add_argument("--effort", default="auto", help="as for search")
    action = add("skills", _skills, "print the index of a folder of skills, or one skill's body")
    action.add_argument("folder", metavar="FOLDER")
    action.add_argument("name", nargs="?", metavar="NAME")
    action = add("memory", _memory, "run one call of the memory tool, given as JSON", "call")
    action.add_argument("--scope", metavar="NAME", help="whose notes (default: DAYPACK_MEMORY, else `default`)")


def run(args: argparse.Namespace) -> int:
    status: int = args.act(args)
    return status


def _add_policy(parser: argparse.ArgumentParser, *names: str) -> None:
    for field in msgspec.structs.fields(Policy):
        if field.name in names:
            text = get_args(field.type)[-1].description
            if field.default not in (None, msgspec.NODEFAULT):
                text += f" (default: {field.default})"
            reading = _READING.get(field.name, {"type": int, "metavar": "N"})
            parser.add_argument(f"--{field.name.replace('_', '-')}", help=text, **reading)


def _policy(args: argparse.Namespace) -> Policy:
    return parse_arguments("window", Policy, {name: getattr(args, name, None) for name in Policy.__struct_fields__})


def _read(path: str) -> str:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(limits.REQUEST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}); name a file, or - for standard input") from None
    if len(data) > limits.REQUEST_BYTES:
        raise LimitError(f"{path} is over the limit of {limits.REQUEST_BYTES // limits.MB} MB; send less")
    try:
        return decode(data)
    except UnreadableError as error:
        raise InputError(f"cannot read {path} ({error}); give text") from None


def _json_text(path: str) -> str:
    return without_lone_surrogates(_read(path))


def _json(path: str) -> Json:
    return json_object(_json_text(path), path)


def _show(args: argparse.Namespace, value: object, text: str) -> int:
    if args.json:
        streams.write_json(value)
    else:
        streams.write(text)
    return 0


def _none(why: str) -> int:
    streams.note(why)
    return 1


def _measure(args: argparse.Namespace) -> int:
    policy = _policy(args)
    measured = window.measure(_json(args.request), shape=policy.shape, tokenizer=args.tokenizer, window=policy.window)
    return _show(args, measured, render_measurement(measured))


def _usage(args: argparse.Namespace) -> int:
    try:
        values = msgspec.json.Decoder().decode_lines(_json_text(args.log))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"cannot read {args.log} ({error}); give JSON or JSON Lines") from None
    usage = window.cache_usage(record for value in values for record in (value if isinstance(value, list) else [value]))
    return _show(args, usage, render_usage(usage)) if usage.turns else _none(f"{args.log} holds no usage record")


def _diff(args: argparse.Namespace) -> int:
    found = window.diff(_json(args.first), _json(args.second), shape=args.shape, tokenizer=args.tokenizer)
    return _show(args, found, render_difference(found))


def _trim(args: argparse.Namespace) -> int:
    trimmed = window.trim(_read(args.output), args.budget, query=args.query, tokenizer=args.tokenizer)
    return _show(args, trimmed, trimmed.text)


def _edit(args: argparse.Namespace) -> int:
    request: Json | Layers
    request, action = _json(args.request), args.action
    if action == "build":
        request, action = parse_arguments("window", Layers, {"shape": args.shape, **request}), "fit"
    managed = window.Window(
        summariser=args.summariser or os.environ.get("DAYPACK_SUMMARISER") or None,
        archive=args.archive or os.environ.get("DAYPACK_ARCHIVE") or None,
        tokenizer=args.tokenizer,
    )
    fitted = managed.apply(action, request, _policy(args))
    streams.write_json(fitted if args.json else fitted.request)
    streams.note(_told(fitted.report))
    return 0


def _told(report: Report) -> str:
    done = {
        "results cleared": report.cleared,
        "results trimmed": report.trimmed,
        "messages compacted": report.compacted_messages,
        "thinking blocks removed": report.thinking_removed,
    }
    counts = "".join(f"; {what}: {count}" for what, count in done.items() if count)
    return "\n".join([f"About {report.tokens_before:,} tokens before, {report.tokens:,} now{counts}", *report.notes])


def _settings(args: argparse.Namespace) -> int:
    streams.write_json(
        window.server_settings(args.shape or "anthropic", _policy(args), compact_tokens=args.compact_tokens)
    )
    return 0


def _tools(args: argparse.Namespace) -> int:
    tools = decoded(_json_text(args.catalogue), list[dict[str, Any]], args.catalogue, "give a JSON list of definitions")
    found = window.Catalogue(tools, effort=args.effort).search(args.query, args.k)
    streams.write_json(found)
    return 0 if found else 1


def _skills(args: argparse.Namespace) -> int:
    skills = window.Skills(args.folder)
    for path, reason in skills.skipped.items():
        streams.note(f"Skipped {path}: {reason}")
    text = skills.body(args.name) if args.name else skills.index()
    return _show(args, {"text": text}, text) if text else _none(f"{args.folder} holds no NAME/SKILL.md")


def _memory(args: argparse.Namespace) -> int:
    text = window.Memory(args.scope or os.environ.get("DAYPACK_MEMORY") or "default").call(_json(args.call))
    return _show(args, {"text": text}, text)
