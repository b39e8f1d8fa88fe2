"""A decision's attributes, as rules and segments read them."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from . import _values

# By dotted name. A value is None, text, a number, a bool, or a list of those.
Flat = Mapping[str, Any]

INT_LIMIT = 1 << 63

_SCALARS = frozenset({str, int, float, bool, type(None)})
_NONE: Flat = {}
# These are the service's limits, so that a call gives the same decision wherever it is made.
_MOST_ATTRIBUTES, _MOST_ENTRIES, _DEEPEST, _MOST_BYTES = 200, 1000, 16, 256


def flatten(attributes: Any) -> Flat:
    """Raises for what the service would refuse. A plain dict of plain values is used as it is."""
    if type(attributes) is dict and len(attributes) <= _MOST_ATTRIBUTES:
        for name, value in attributes.items():
            if type(value) not in _SCALARS or type(name) is not str:
                break
        else:
            return attributes
    if attributes is None:
        return _NONE
    flat: dict[str, Any] = {}
    _add_members(flat, "", json.loads(json.dumps(_values.attributes(attributes) or {})), depth=0)
    if len(flat) > _MOST_ATTRIBUTES:
        raise ValueError("attributes: has too many entries")
    return flat


def _add_members(flat: dict[str, Any], prefix: str, members: dict[str, Any], depth: int) -> None:
    for key, value in members.items():
        if depth > _DEEPEST or (type(value) is list and len(value) > _MOST_ENTRIES):
            raise ValueError("attributes: is too large")
        if type(value) is dict:
            _add_members(flat, f"{prefix}{key}.", value, depth + 1)
        elif type(value) is list:
            flat.setdefault(prefix + key, [entry if type(entry) in _SCALARS else None for entry in value])
        elif value is not None:
            flat.setdefault(prefix + key, value)


def settled(value: Any) -> Any:
    """Makes a float of an integer beyond 64 bits, and None of a number that is not finite."""
    if type(value) is int and not -INT_LIMIT <= value < INT_LIMIT:
        value = float(Decimal(value))
    return None if type(value) is float and not math.isfinite(value) else value


def label(value: Any) -> str:
    """Spells a value as a segment or a cluster has it, so that 42, 42.0 and "42" are one."""
    if type(value) is str:
        return value
    value = settled(value)
    if value is None:
        return ""
    if type(value) is list:
        return ",".join(map(label, value))
    if type(value) is bool:
        return "true" if value else "false"
    if value == int(value) and -INT_LIMIT <= value < INT_LIMIT:
        return str(int(value))
    return format(Decimal(repr(value)), "f") if 1e-6 <= abs(value) < 1e21 else repr(value)


def segment_label(value: Any) -> str:
    """Cuts an overlong label, since an exposure must not be lost over one."""
    return label(value).encode()[:_MOST_BYTES].decode(errors="ignore")
