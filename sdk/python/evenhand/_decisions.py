"""Asks the service for a decision, and falls back when there is none."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _values
from ._breaker import Breaker
from ._log import Throttled
from ._transport import Refused, Transport, Unavailable


@dataclass(frozen=True)
class Decision:
    """The variant to serve to a unit, and why. Only an enrolled unit is analysed."""

    experiment: str
    unit: str
    variant: str
    enrolled: bool
    reason: str
    phase: int = 0
    payload: Any = None
    threshold: float | None = None
    # Programs compare decisions with ones that they build from the fields above.
    period: int = field(default=0, compare=False)


class Decider:
    def __init__(self, transport: Transport, timeout: float) -> None:
        self._transport, self._timeout = transport, timeout
        self._breaker = Breaker(pause=max(1.0, 5 * timeout))
        self._log = Throttled()
        self._closed = False

    def close(self) -> None:
        self._closed = True

    def decide(self, experiment: str, unit: object, attributes: object, fallback: str, log: bool) -> Decision:
        deadline = time.monotonic() + self._timeout
        unit_id = ""

        def fall_back(reason: str, cause: object) -> Decision:
            self._log.warn(f"serving the fallback ({reason})", cause)
            return Decision(experiment, unit_id, fallback, enrolled=False, reason=reason)

        try:
            unit_id = _values.identifier("unit", unit)
            question = _question(experiment, unit_id, attributes, log)
        except Exception as error:  # the caller's objects can raise anything
            return fall_back("invalid_request", error)
        if self._closed:
            return fall_back("closed", "the client is closed")
        if not self._breaker.allows():
            return fall_back("unavailable", "the last calls failed")
        try:
            reply = self._transport.post("/v1/assign", "application/json", question, deadline)
            decision = _decision(experiment, unit_id, reply)
        except (Refused, Unavailable) as error:
            reason = _reason(error)
            if reason == "unavailable":
                self._breaker.failed()
            else:
                self._breaker.succeeded()  # one bad call must not cost the others their answers
            return fall_back(reason, error)
        self._breaker.succeeded()
        return decision


def _question(experiment: str, unit: str, attributes: object, log: bool) -> bytes:
    if attributes is not None and not isinstance(attributes, Mapping):
        raise ValueError(f"attributes: must be a mapping, not {type(attributes).__name__}")
    return _values.to_json(
        {
            "experiment": _values.identifier("experiment", experiment),
            "unit": unit,
            "attributes": _values.attribute("attributes", attributes),
            "log": _values.flag("log", log),
        }
    )


def _decision(experiment: str, unit: str, reply: dict[str, Any]) -> Decision:
    variant, enrolled, reason = reply.get("variant"), reply.get("enrolled"), reply.get("reason")
    if not (isinstance(variant, str) and isinstance(enrolled, bool) and isinstance(reason, str)):
        raise Unavailable("the reply is not a decision")
    phase, period = reply.get("phase", 0), reply.get("period", 0)
    return Decision(
        experiment, unit, variant, enrolled, reason, phase, reply.get("payload"), reply.get("threshold"), period
    )


def _reason(error: Exception) -> str:
    if isinstance(error, Refused):
        if error.status == 404 and error.field == "experiment":
            return "unknown_experiment"
        if error.status in (401, 403):
            return "unauthorized"
        if error.status in (400, 413):
            return "invalid_request"
    return "unavailable"
