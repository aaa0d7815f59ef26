"""What installing or removing does to a client's files. Everything is planned before anything is written."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from msgspec import Struct

from daypack.api.install import jsonc, toml
from daypack.api.install.clients import EXPLORER, SERVER, Client, Places
from daypack.api.install.explorer import MARK, explorer_definition
from daypack.api.install.files import File, check_writable, read_file, write_file
from daypack.errors import InputError, RefusedError

Keys = tuple[str, ...]


class Server(Struct, frozen=True):
    """How the client is to start Daypack."""

    command: list[str]
    environment: dict[str, str]


class Change(Struct, frozen=True):
    action: Literal["add", "update", "remove", "keep"]
    subject: Literal["server", "explorer"]
    file: File
    # The file's new text. None deletes the file.
    text: str | None


def plan_install(client: Client, project: Path | None, server: Server, explorer: bool) -> list[Change]:
    """`project` is None for the user's own configuration."""
    places = _places(client, project)
    configs = [read_file(path, project) for path in places.configs]
    config = max(configs, key=lambda file: (bool(_installed(client, file)), file.status is not None))
    changes = [_with_server(client, config, server)]
    if explorer:
        file, text = _explorer_file(client, project), explorer_definition(client)
        if file.status and MARK not in file.text:
            raise RefusedError(f"{file.path} is your own file; rename it, or leave out --explorer")
        changes.append(Change(_action(file, text, file.status is not None), "explorer", file, text))
    return changes


def plan_removal(client: Client, project: Path | None) -> list[Change]:
    changes = []
    for path in _places(client, project).configs:
        file = read_file(path, project)
        text, syntax = file.text, _syntax(file)
        for keys in _installed(client, file):
            text = _edited(file, text, keys, None)
        if text != file.text:
            ours_alone = text == ("" if syntax is toml else jsonc.put("", [client.section], {}))
            changes.append(Change("remove", "server", file, None if ours_alone and not path.is_symlink() else text))
    if MARK in (file := _explorer_file(client, project)).text:
        changes.append(Change("remove", "explorer", file, None))
    return changes


def carry_out(changes: Sequence[Change], project: Path | None, dry_run: bool) -> None:
    pending = [change for change in changes if change.action != "keep"]
    for change in pending:
        check_writable(change.file)
    for change in [] if dry_run else pending:
        if change.text is None:
            change.file.path.unlink()
        else:
            # A user's configuration comes to hold keys.
            write_file(change.file, change.text, 0o666 if project else 0o600)


def _places(client: Client, project: Path | None) -> Places:
    return client.project(project) if project else client.user()


def _explorer_file(client: Client, project: Path | None) -> File:
    return read_file(_places(client, project).agents / (EXPLORER + client.agent_suffix), project)


def _action(file: File, text: str, present: bool) -> Literal["add", "update", "keep"]:
    return "keep" if text == file.text else "update" if present else "add"


def _with_server(client: Client, file: File, server: Server) -> Change:
    """Set only the members that are ours, so that what the user added to the entry stays."""
    installed = _installed(client, file)
    keys = installed[0] if installed else (*_sections(client, file)[0], SERVER)
    current = _object(file, file.text, keys) or {}
    if current.keys() & {"url", "httpUrl"}:
        raise RefusedError(
            f"{file.path} has a remote server named {SERVER}; run this with --remove first to replace it"
        )
    program, *arguments = server.command
    command = {"command": server.command} if client.joined_command else {"command": program, "args": arguments}
    chosen = _object(file, file.text, (*keys, client.environment)) or {}
    tokenizer = {} if "DAYPACK_TOKENIZER" in chosen else {"DAYPACK_TOKENIZER": client.tokenizer}
    wanted: Any = {**client.fixed, **command, client.environment: tokenizer | server.environment}
    for key in reversed(keys):
        wanted = {key: wanted}
    text = file.text
    for place, value in _differences(_load(file, text), wanted):
        text = _edited(file, text, place, value)
    return Change(_action(file, text, bool(installed)), "server", file, text)


def _differences(current: dict[str, Any], wanted: dict[str, Any], keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in wanted.items():
        if isinstance(value, dict) and key in current:
            yield from _differences(current[key], value, (*keys, key))
        elif current.get(key) != value:
            yield (*keys, key), value


def _sections(client: Client, file: File) -> list[Keys]:
    """Where this file may hold servers, the place for a new one first."""
    section = _object(file, file.text, (client.section,)) or {}
    inner = section.get(client.nested or "")
    # A server may itself be named like the nesting key.
    if client.nested and isinstance(inner, dict) and all(isinstance(entry, dict) for entry in inner.values()):
        return [(client.section, client.nested), (client.section,)]
    return [(client.section,)]


def _installed(client: Client, file: File) -> list[Keys]:
    return [(*keys, SERVER) for keys in _sections(client, file) if SERVER in (_object(file, file.text, keys) or {})]


def _syntax(file: File) -> ModuleType:
    return toml if file.path.suffix == ".toml" else jsonc


def _load(file: File, text: str) -> dict[str, Any]:
    try:
        data = _syntax(file).load(text)
    except (ValueError, RecursionError) as error:
        raise _damaged(file, str(error)) from None
    if not isinstance(data, dict):
        raise _damaged(file, "it is not an object")
    return data


def _object(file: File, text: str, keys: Keys) -> dict[str, Any] | None:
    found = _load(file, text)
    for key in keys:
        if key not in found:
            return None
        if not isinstance(found := found[key], dict):
            raise _damaged(file, f"`{key}` is not an object")
    return found


def _damaged(file: File, cause: str) -> InputError:
    return InputError(f"{file.path} is damaged ({cause}), so nothing was changed; mend it and run this again")


def _edited(file: File, text: str, keys: Keys, value: Any) -> str:
    """Set one member, or delete it if `value` is None, and check that the new text differs in that alone."""
    syntax = _syntax(file)
    parent = expected = _load(file, text)
    for key in keys[:-1]:
        parent = parent[key]
    if value is None:
        del parent[keys[-1]]
    else:
        parent[keys[-1]] = value
    try:
        edited: str = syntax.drop(text, keys) if value is None else syntax.put(text, keys, value)
        # TOML has no trace of a section once its last table is gone.
        if {keys[0]: {}} | syntax.load(edited) == expected:
            return edited
    except ValueError:
        pass
    raise RefusedError(
        f"{file.path} is laid out in a way that cannot be edited safely; change `{SERVER}` there by hand"
    )
