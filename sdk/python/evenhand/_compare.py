"""How rules compare two values. docs/rules.md has the types."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from datetime import date
from typing import Any, Callable, Optional

from ._attributes import settled

# None is unknown, as in SQL.
Truth = Optional[bool]
Relation = Callable[[Any, Any], bool]

RELATIONS: dict[str, Relation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_NUMBER = re.compile(r"[+-]?(?=\.?\d)0*(\d*)(\.\d*)?(?:[eE]([+-]?\d{1,18}))?", re.ASCII)
_MOST_WHOLE_DIGITS = 309  # of the largest float

_CLOCK = r"([01]\d|2[0-3]):([0-5]\d)"
_INSTANT = re.compile(
    rf"(\d{{4}})-(\d\d)-(\d\d)(?:[Tt ]{_CLOCK}:([0-5]\d|60)(?:\.(\d+))?(?:[Zz]|([+-]){_CLOCK}))?", re.ASCII
)
_YEARS_IN_CYCLE, _DAYS_IN_CYCLE = 400, 146_097

_WHOLE, _NAMES = r"(0|[1-9]\d*)", r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"{_WHOLE}(?:\.{_WHOLE}(?:\.{_WHOLE}(?:-({_NAMES}))?(?:\+{_NAMES})?)?)?", re.ASCII)
_MOST_VERSION_BYTES = 128


def number(value: Any) -> int | float | None:
    """Takes decimal text for the number that it spells."""
    if type(value) is str:
        return _parse_number(value)
    return settled(value) if type(value) in (int, float) else None


def _parse_number(text: str) -> int | float | None:
    parts = _NUMBER.fullmatch(text)
    if parts is None or int(parts[3] or 0) > _MOST_WHOLE_DIGITS - len(parts[1]):
        return None
    if parts[2] is None and parts[3] is None:
        return number(int(parts[1] or 0) * (-1 if text[0] == "-" else 1))
    return number(float(text))


def instant(text: str) -> int | None:
    """Reads an RFC 3339 time, or a date as the start of its UTC day, as nanoseconds since a day long ago."""
    parts = _INSTANT.fullmatch(text)
    if parts is None:
        return None
    year, month, day, hour, minute, second, fraction, sign, zone_hour, zone_minute = parts.groups("0")
    cycles, year_in_cycle = divmod(int(year), _YEARS_IN_CYCLE)  # since a date cannot have the year 0
    try:
        days = cycles * _DAYS_IN_CYCLE + date(_YEARS_IN_CYCLE + year_in_cycle, int(month), int(day)).toordinal()
    except ValueError:
        return None
    offset = (60 * int(zone_hour) + int(zone_minute)) * (-1 if sign == "-" else 1)
    minutes = (24 * days + int(hour)) * 60 + int(minute) - offset
    return (60 * minutes + int(second)) * 10**9 + int(fraction[:9].ljust(9, "0"))


def version(value: Any) -> tuple[object, ...] | None:
    """Returns what orders a semantic version."""
    text = value.removeprefix("v") if type(value) is str else ""
    parts = _VERSION.fullmatch(text) if len(text) <= _MOST_VERSION_BYTES else None
    if parts is None:
        return None
    names = parts[4].split(".") if parts[4] else []
    if any(name.isdigit() and name != str(int(name)) for name in names):
        return None
    prerelease = tuple((0, int(name)) if name.isdigit() else (1, name) for name in names)
    return (int(parts[1]), int(parts[2] or 0), int(parts[3] or 0), not names, prerelease)


def compare(relation: Relation, a: Any, b: Any) -> Truth:
    if type(a) is str and type(b) is str:
        earlier, later = instant(a), instant(b)
        # The order of code points is that of UTF-8 bytes.
        return relation(a, b) if earlier is None or later is None else relation(earlier, later)
    if type(a) is bool and type(b) is bool and relation in (operator.eq, operator.ne):
        return relation(a, b)
    return _if_both(relation, number(a), number(b))


def compare_versions(relation: Relation, a: Any, b: Any) -> Truth:
    return _if_both(relation, version(a), version(b))


def _if_both(relation: Relation, a: object, b: object) -> Truth:
    return None if a is None or b is None else relation(a, b)


class Members:
    """A list, indexed by type. Membership is unknown for a value that can be compared with none of its entries."""

    def __init__(self, entries: Iterable[Any]) -> None:
        entries = list(entries)
        self._is_empty = not entries
        self.texts = {entry for entry in entries if type(entry) is str}
        self._bools = {entry for entry in entries if type(entry) is bool}
        self._numbers = {number(entry) for entry in entries if type(entry) is not str} - {None}
        # These equal a number, but not other text: "1.0" is 1, and is not "1".
        self._numeric_texts = set(map(number, self.texts)) - {None}
        self._instants = set(map(instant, self.texts)) - {None}

    def includes(self, value: Any) -> Truth:
        value = settled(value)
        if type(value) is str:
            if value in self.texts or (self._instants and instant(value) in self._instants):
                return True
            spelt = number(value) if self._numbers else None
            found, can_compare = spelt in self._numbers, spelt is not None or bool(self.texts)
        elif type(value) is bool:
            found, can_compare = value in self._bools, bool(self._bools)
        elif type(value) in (int, float):
            found = value in self._numbers or value in self._numeric_texts
            can_compare = bool(self._numbers or self._numeric_texts)
        else:
            return None
        return found if can_compare or self._is_empty else None
