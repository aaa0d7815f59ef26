"""Keys and their rights. Only a hash of each is kept."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from daypack.errors import InputError, NotFoundError, RefusedError
from daypack.service.arguments import check_name, check_plain
from daypack.service.records import RecordFile, Versioned


class Key(Struct, frozen=True, kw_only=True):
    name: str
    write: bool = False
    # None means every corpus.
    corpora: tuple[str, ...] | None = None
    # A filter on every call, which the key's holder cannot lift.
    where: dict[str, Any] | None = None
    created: str = ""

    def sees(self, corpus: str) -> bool:
        return self.corpora is None or corpus in self.corpora

    @property
    def unlimited(self) -> bool:
        return self.corpora is None and not self.where

    def check(self, action: str, *, write: bool = False, whole: bool = False, unlimited: bool = False) -> None:
        """Refuse an action that needs write rights, every document of a corpus, or every corpus as well."""
        if write and not self.write:
            raise RefusedError(f"this key only reads, so it cannot {action}; ask for one made with --write")
        if (whole and self.where) or (unlimited and not self.unlimited):
            limit = "--where" if self.where else "--corpus"
            raise RefusedError(f"a key limited by {limit} cannot {action}; ask for one without")


# Whoever holds DAYPACK_API_KEY, or calls a server that needs no key. No made key can have this name.
OPERATOR = Key(name="(operator)", write=True)


class _Ring(Versioned, frozen=True, kw_only=True):
    # By the SHA-256 of the secret, which is 256 random bits, so that a slow hash would add nothing.
    keys: dict[str, Key] = field(default_factory=dict)


class Keys:
    def __init__(self, home: Path, operators: str = "") -> None:
        self._file = RecordFile(home / "keys.json", _Ring)
        self._operators = _hashed(operators.encode(errors="surrogateescape")) if operators else ""
        self._required = bool(operators)

    @property
    def required(self) -> bool:
        """Once a key has been made. Revoking the last one, or losing the file, does not open a running server."""
        self._required = self._required or self._file.read() is not None
        return self._required

    def find(self, secret: bytes) -> Key | None:
        if not self.required or hmac.compare_digest(_hashed(secret), self._operators):
            return OPERATOR
        return (self._file.read() or _Ring()).keys.get(_hashed(secret))

    def all(self) -> list[Key]:
        return sorted((self._file.read() or _Ring()).keys.values(), key=lambda key: key.name)

    def create(
        self, name: str, write: bool = False, corpora: Sequence[str] | None = None, where: dict[str, Any] | None = None
    ) -> str:
        """The secret, which cannot be had again."""
        from daypack.retriever.where import where_filter

        check_name(name, "key")
        if where == {}:
            raise InputError("--where is empty, so it would hide nothing; name a field, or leave it out")
        check_plain({"where": where, "corpus": list(corpora or ())})
        for corpus in corpora or ():
            # Looser than `check_name`, since a served source may go by its folder's name.
            if re.search(r"^$|^\s|\s$|[,/\\*]", corpus):
                remedy = "give one whole name, and repeat --corpus for more"
                raise InputError(f"{corpus[:80]!r} is not the name of a corpus; {remedy}")
        where_filter(where or {})
        key = Key(
            name=name,
            write=write,
            corpora=None if corpora is None else tuple(corpora),
            where=where,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        secret = f"dpk_{secrets.token_urlsafe(32)}"
        with self._file.editing() as ring:
            if any(other.name == name for other in ring.keys.values()):
                raise InputError(f"a key is already named {name!r}; choose another name, or revoke it first")
            self._file.write(_Ring(keys={**ring.keys, _hashed(secret.encode()): key}))
        return secret

    def revoke(self, name: str) -> None:
        with self._file.editing() as ring:
            kept = {hashed: key for hashed, key in ring.keys.items() if key.name != name}
            if kept == ring.keys:
                raise NotFoundError(f"no key is named {name!r}; `daypack keys list` shows them")
            self._file.write(_Ring(keys=kept))


def _hashed(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()
