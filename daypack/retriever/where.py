"""`where` filters on a file's metadata, type and date: equals, any of, and ranges."""

import operator
import unicodedata
from collections.abc import Callable, Collection, Mapping
from datetime import MAXYEAR, UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from daypack.errors import InputError
from daypack.store.records import FileRecord

_RANGES = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_BUILT_IN: dict[str, Callable[[FileRecord], object]] = {
    "file_type": lambda record: PurePosixPath(record.path).suffix[1:],
    "modified": lambda record: record.modified and datetime.fromtimestamp(record.modified, UTC).isoformat(),
}
_Test = Callable[[object], bool]


def check_fields(where: Mapping[str, Any], records: Collection[FileRecord]) -> None:
    """A misspelt field would quietly match nothing, so it is an error."""
    for field in where:
        held = (field in record.metadata or _look_up(record.metadata, field) is not None for record in records)
        if field not in _BUILT_IN and not any(held):
            known = sorted({*_BUILT_IN, *(name for record in records for name in record.metadata)})
            raise InputError(f"no file has the field {field[:80]!r}; `where` can use {', '.join(known[:60])}")


def where_filter(where: Mapping[str, Any], exact: bool = False) -> Callable[[FileRecord], bool]:
    """A key's scope is `exact`: tenants `Acme` and `acme` must not see each other's files."""
    tests = [(field, _test(field, condition, exact)) for field, condition in where.items()]

    def keeps(record: FileRecord) -> bool:
        for field, test in tests:
            value = _look_up(record.metadata, field)
            if value is None and field in _BUILT_IN:
                value = _BUILT_IN[field](record)
            if not any(map(test, value if isinstance(value, list) else [value])):
                return False
        return True

    return keeps


def _look_up(metadata: Mapping[str, Any], field: str) -> object:
    """`author.team` reaches into nested metadata."""
    if field in metadata:
        return metadata[field]
    first, _, rest = field.partition(".")
    return _look_up(metadata[first], rest) if isinstance(metadata.get(first), dict) else None


def _test(field: str, condition: object, exact: bool) -> _Test:
    if isinstance(condition, dict):
        if not condition or not condition.keys() <= _RANGES.keys():
            raise InputError(f'where: a range on {field[:80]!r} takes gt, gte, lt or lte, as in {{"gte": 2024}}')
        bounds = [_bound(field, _RANGES[name], limit) for name, limit in condition.items()]
        return lambda value: all(bound(value) for bound in bounds)
    choices = condition if isinstance(condition, list) else [condition]
    if any(isinstance(choice, dict | list) for choice in choices):
        raise InputError(f'where: the list for {field[:80]!r} must hold plain values, as in ["a", "b"]')
    if exact:
        return lambda value: value in choices
    wanted = {_spelling(choice).removeprefix("." * (field == "file_type")) for choice in choices if choice is not None}
    days = {choice for choice in wanted if _is_day(choice)}
    # YAML reads `version: 1.10` as 1.1.
    fractions = {_number(choice) for choice in wanted if not _moment(choice)}

    def equals(value: object) -> bool:
        if value is None:
            return None in choices
        spelt = _spelling(value)
        return spelt in wanted or spelt[:10] in days or (isinstance(value, float) and value in fractions)

    return equals


def _spelling(value: object) -> str:
    """People write `Final` and `final`, `2024` and `"2024"`, and mean the same."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return unicodedata.normalize("NFC", text).casefold()


def _bound(field: str, compare: Callable[[Any, Any], bool], limit: object) -> _Test:
    if (moment := _moment(limit)) is not None:
        # A bare day stands for all of it: `lte: 2024-06-30` takes in that evening.
        if _is_day(str(limit)):
            return lambda value: (own := _moment(value)) is not None and compare(own.date(), moment.date())
        return lambda value: (own := _moment(value)) is not None and compare(own, moment)
    if (number := _number(limit)) is None:
        given = repr(limit)[:80]
        raise InputError(f"where: the range on {field[:80]!r} needs a number or a date like 2024-06-30, not {given}")
    if number > MAXYEAR:
        # It is no year, so against a date it is seconds since 1970.
        return lambda value: (own := _seconds(value)) is not None and compare(own, number)
    return lambda value: (own := _number(value)) is not None and compare(own, number)


def _is_day(text: str) -> bool:
    return len(text) == len("2024-06-30") and _moment(text) is not None


def _moment(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) and value[4:5] == "-" else None
    except ValueError:
        return None
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


def _seconds(value: object) -> float | None:
    return moment.timestamp() if (moment := _moment(value)) else _number(value)


def _number(value: object) -> float | None:
    """Against a number, a date counts as its year."""
    if moment := _moment(value):
        return moment.year
    try:
        return float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else None
    except ValueError, OverflowError:
        return None
