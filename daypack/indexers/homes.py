"""Which index belongs to a source, and the narrowing that the user asked to keep for it."""

import os
import re
from contextlib import suppress
from pathlib import Path

import xxhash
from msgspec import DecodeError, Struct, json

from daypack.disk import exists, unusable, write_atomically
from daypack.errors import InputError
from daypack.indexers.sources.source import Policy, Source
from daypack.store.records import Store
from daypack.text.decoding import json_text

# In an index's folder: where its source is, and by its time stamp, when it was last opened or served.
SOURCE_FILE = "source"


class Choices(Struct, frozen=True, kw_only=True):
    """Saved by `daypack index`, so that later commands see the same corpus. Widening is never saved."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


def index_name(source: Source, policy: Policy) -> str:
    """Each policy has an index of its own, so that a wider one never leaks into a narrower one."""
    globs = _in_force(policy.include), _in_force(policy.exclude)
    shown = (*globs, policy.allow_ignored, policy.allow_secrets, policy.allow_outside_links)
    label = re.sub(r"[^A-Za-z0-9]+", "-", source.name).strip("-")[:40] or "corpus"
    return f"{label}-{xxhash.xxh3_64_hexdigest(json.encode([ascii(source.key), ascii(shown)]))}"


def note_use(index: Path, source: Source) -> None:
    """For `prune`. A home that cannot be written is reported by the first call that needs to."""
    with suppress(OSError):
        index.mkdir(mode=0o700, parents=True, exist_ok=True)
        (index / SOURCE_FILE).write_bytes(os.fsencode(source.key))


def note_call(store: Store) -> None:
    """For `prune`, since a server opens an index only once. It makes no file, as the corpus may just have gone."""
    if index := getattr(store, "folder", None):
        with suppress(OSError):
            # An index that was rebuilt after a prune has no note, and goes by its folder's time.
            os.utime(index / SOURCE_FILE if (index / SOURCE_FILE).exists() else index)


def saved_choices(source: Source, home: Path) -> Choices:
    path = _path(source, home)
    try:
        return json.decode(json_text(path.read_bytes()), type=Choices) if exists(path) else Choices()
    except (DecodeError, UnicodeError) as error:
        raise InputError(f"the saved choices in {path} are damaged ({error}); mend or delete that file") from None
    except OSError as error:
        raise unusable(f"the saved choices in {path}", error.strerror) from error


def save_choices(source: Source, home: Path, choices: Choices) -> None:
    choices = Choices(include=_in_force(choices.include), exclude=_in_force(choices.exclude))
    if choices != saved_choices(source, home):
        write_atomically(_path(source, home), json.encode(choices))


def _in_force(globs: tuple[str, ...]) -> tuple[str, ...]:
    """An empty glob narrows nothing. It is given to set remembered ones aside."""
    return tuple(filter(None, globs))


def _path(source: Source, home: Path) -> Path:
    return home / "choices" / f"{xxhash.xxh3_64_hexdigest(ascii(source.key).encode())}.json"
