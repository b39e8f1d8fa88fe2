"""Turns the values that applications hold into what the service reads."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Set, Sized
from datetime import date, datetime, timezone
from decimal import Decimal
from itertools import islice
from typing import Any, SupportsFloat, SupportsIndex, Union
from uuid import UUID

Id = Union[str, SupportsIndex, UUID, Decimal]

_MAX_TEXT_BYTES = 256
_MAX_ITEMS = 1000
_MAX_MAGNITUDE = 1e100

_encoder = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


def to_json(document: Mapping[str, object]) -> bytes:
    """Encodes an object, leaving out the members that are None."""
    return _encoder.encode({name: value for name, value in document.items() if value is not None}).encode()


def _native(value: Any) -> Any:
    """Unwraps the scalars and arrays of NumPy and its kin, without importing them."""
    return value.tolist() if hasattr(value, "tolist") else value


def _scalar(value: object) -> Any:
    """Also unwraps an array of one, which is how a model answers for one row."""
    native = _native(value)
    while isinstance(native, list) and len(native) == 1:
        native = native[0]
    return native


def _wrong_type(field: str, wanted: str, value: object) -> ValueError:
    return ValueError(f"{field}: must be {wanted}, not {type(value).__name__}")


def _is_whole(value: Decimal) -> bool:
    return value.is_finite() and value.adjusted() < _MAX_TEXT_BYTES and value == value.to_integral_value()


def identifier(field: str, value: object) -> str:
    """Refuses a float, which may already have lost digits of the id."""
    native = _scalar(value)
    if isinstance(native, str):
        text = str.__str__(native)  # of an enum, its value
    elif isinstance(native, UUID):
        text = str(native)
    elif isinstance(native, Decimal) and _is_whole(native):
        text = str(int(native))
    elif hasattr(native, "__index__") and not isinstance(native, bool):
        text = str(int(native))
    else:
        raise _wrong_type(field, "text, an integer or a UUID", native)
    if not 0 < len(text.encode()) <= _MAX_TEXT_BYTES:
        raise ValueError(f"{field}: must be 1 to {_MAX_TEXT_BYTES} bytes long")
    return text


def optional_identifier(field: str, value: object) -> str | None:
    return None if value is None or (isinstance(value, str) and not value) else identifier(field, value)


def _in_order(value: object) -> Iterable[Any]:
    native = _native(value)
    if not isinstance(native, Iterable) or isinstance(native, (str, bytes, Set)):
        raise _wrong_type("items", "ids in served order", native)
    return native


def ordered(value: object) -> list[Any]:
    """Keeps a ranking that is too long whole if it can, since it may be served as a fallback."""
    items = _in_order(value)
    return list(items if isinstance(items, Sized) else islice(items, _MAX_ITEMS + 1))


def ranking(value: object) -> list[str]:
    items = [identifier("items", item) for item in islice(_in_order(value), _MAX_ITEMS + 1)]
    if len(items) > _MAX_ITEMS:
        raise ValueError(f"items: has more than {_MAX_ITEMS} entries")
    return items


def length(value: SupportsIndex) -> int:
    if value.__index__() < 1:
        raise ValueError("length: must be at least 1")
    return value.__index__()


def number(field: str, value: object) -> float:
    native = _scalar(value)
    if not hasattr(native, "__float__"):
        raise _wrong_type(field, "a number", native)
    result = float(native)
    if not abs(result) <= _MAX_MAGNITUDE:
        raise ValueError(f"{field}: must be a number no larger than {_MAX_MAGNITUDE} in size, not {result}")
    return result


def flag(field: str, value: object) -> bool:
    native = _scalar(value)
    if native not in (True, False):
        raise _wrong_type(field, "true or false", native)
    return bool(native)


def timestamp(value: datetime | None) -> str:
    if value is None:
        return datetime.now(timezone.utc).isoformat()
    if not isinstance(value, datetime):
        raise _wrong_type("time", "a datetime", value)
    if value.utcoffset() is None:
        raise ValueError("time: has no time zone; give the datetime a tzinfo")
    return value.astimezone(timezone.utc).isoformat()


def attributes(values: Mapping[str, object] | None) -> object:
    if values is not None and not isinstance(values, Mapping):
        raise _wrong_type("attributes", "a mapping", values)
    return attribute("attributes", values) or None


def attribute(name: str, value: object) -> object:
    native = _native(value)
    if native is None or isinstance(native, (str, int)):
        return native
    if isinstance(native, Mapping):
        return {_native(key): attribute(f"{name}.{key}", member) for key, member in native.items()}
    if isinstance(native, (list, tuple, Set)):
        return [attribute(name, entry) for entry in native]
    if isinstance(native, UUID):
        return str(native)
    if isinstance(native, date):
        return native.isoformat()
    if isinstance(native, Decimal) and _is_whole(native):
        return int(native)
    if isinstance(native, SupportsFloat):
        # NaN is how data frames say "missing", and rules take null as that.
        return float(native) if math.isfinite(native) else None
    raise _wrong_type(name, "text, a number, a bool, a list or a mapping", native)


def probability(value: object) -> float:
    chance = number("probability", value)
    if not 1e-12 <= chance <= 1:
        raise ValueError("probability: must be over 0 and at most 1")
    return chance


def scores(by_class: object) -> dict[str, float]:
    if not isinstance(by_class, Mapping) or len(by_class) > 1000:
        raise ValueError("scores: must map each of at most 1000 classes to its probability")
    chances = {identifier("scores", name): number("scores", score) for name, score in by_class.items()}
    if abs(math.fsum(chances.values()) - 1) > 0.001 + 1e-13 or min(chances.values()) < 0:
        raise ValueError("scores: must be probabilities that add up to 1")
    return chances
