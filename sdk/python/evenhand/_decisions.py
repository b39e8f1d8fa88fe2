"""Asks the service for a decision, and falls back when there is none."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Callable, TypeVar

from . import _values
from ._breaker import Breaker
from ._log import Throttled
from ._transport import Refused, Transport, Unavailable


@dataclass(frozen=True)
class Shadow:
    """A variant whose model is to score a request too, without being served."""

    variant: str
    payload: Any = None
    threshold: float | None = None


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
    block: int = field(default=0, compare=False)
    shadows: tuple[Shadow, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Blend:
    """The list to show a unit. `teams` has the variant that picked each item, or None."""

    items: list[Any]
    teams: list[str | None]
    enrolled: bool
    reason: str


_Answer = TypeVar("_Answer")


class Decider:
    def __init__(self, transport: Transport, timeout: float) -> None:
        self._transport, self._timeout = transport, timeout
        self._breaker = Breaker(pause=max(1.0, 5 * timeout))
        self._log = Throttled()
        self._closed = False

    def close(self) -> None:
        self._closed = True

    def decide(
        self, experiment: str, unit: object, attributes: object, fallback: str, log: bool, began: float
    ) -> Decision:
        """The timeout runs from `began`, a time.monotonic."""
        unit_id = ""

        def question() -> dict[str, object]:
            nonlocal unit_id
            unit_id = _values.identifier("unit", unit)
            return {**_question(experiment, unit_id, attributes), "log": _values.flag("log", log)}

        return self._ask(
            "/v1/assign",
            began,
            question,
            lambda reply: _decision(experiment, unit_id, reply),
            lambda reason: Decision(experiment, unit_id, fallback, enrolled=False, reason=reason),
        )

    def interleave(
        self,
        experiment: str,
        unit: object,
        request: object,
        rankings: Mapping[str, Iterable[Any]],
        length: int | None,
        attributes: object,
        fallback: str,
        unanswered: Callable[[], None],
    ) -> Blend:
        lists: dict[str, list[Any]] = {}
        # The service answers with text, and the caller gets its own ids back.
        own: dict[str, Any] = {}
        cut = None

        def question() -> dict[str, object]:
            nonlocal cut
            if not isinstance(rankings, Mapping):
                raise ValueError("rankings: must map each variant to its items")
            for variant in sorted(rankings, key=lambda variant: variant != fallback):
                lists[variant] = _values.ordered(rankings[variant])
            cut = None if length is None else _values.length(length)
            texts = {variant: _values.ranking(items) for variant, items in lists.items()}
            for variant, items in lists.items():
                own.update(zip(texts[variant], items))
            asked = _question(experiment, _values.identifier("unit", unit), attributes)
            return {**asked, "request": _values.identifier("request", request), "rankings": texts, "length": cut}

        def unblended(reason: str) -> Blend:
            items = lists.get(fallback, next(iter(lists.values()), []))[:cut]
            return Blend(items, [None] * len(items), enrolled=False, reason=reason)

        began = time.monotonic()
        return self._ask("/v1/interleave", began, question, lambda reply: _blend(reply, own), unblended, unanswered)

    def _ask(
        self,
        route: str,
        began: float,
        question: Callable[[], dict[str, object]],
        read: Callable[[dict[str, Any]], _Answer],
        instead: Callable[[str], _Answer],
        unanswered: Callable[[], None] = lambda: None,
    ) -> _Answer:
        deadline = began + self._timeout

        def fall_back(reason: str, cause: object) -> _Answer:
            self._log.warn(f"serving the fallback ({reason})", cause)
            return instead(reason)

        try:
            body = _values.to_json(question())
        except Exception as error:  # the caller's objects can raise anything
            return fall_back("invalid_request", error)
        if self._closed:
            return fall_back("closed", "the client is closed")
        if not self._breaker.allows():
            return fall_back("unavailable", "the last calls failed")
        try:
            answer = read(self._transport.post(route, "application/json", body, deadline))
        except (Refused, Unavailable) as error:
            reason = _reason(error)
            if reason == "unavailable":
                self._breaker.failed()
                unanswered()
            else:
                self._breaker.succeeded()  # one bad call must not cost the others their answers
            return fall_back(reason, error)
        self._breaker.succeeded()
        return answer


def _question(experiment: str, unit: str, attributes: object) -> dict[str, object]:
    if attributes is not None and not isinstance(attributes, Mapping):
        raise ValueError(f"attributes: must be a mapping, not {type(attributes).__name__}")
    return {
        "experiment": _values.identifier("experiment", experiment),
        "unit": unit,
        "attributes": _values.attribute("attributes", attributes),
    }


def _blend(reply: dict[str, Any], own: Mapping[str, Any]) -> Blend:
    try:
        return Blend([own[item] for item in reply["items"]], list(reply["teams"]), reply["enrolled"], reply["reason"])
    except (KeyError, TypeError):
        raise Unavailable("the reply is not a blend") from None


def _decision(experiment: str, unit: str, reply: dict[str, Any]) -> Decision:
    variant, enrolled, reason = reply.get("variant"), reply.get("enrolled"), reply.get("reason")
    if not (isinstance(variant, str) and isinstance(enrolled, bool) and isinstance(reason, str)):
        raise Unavailable("the reply is not a decision")
    phase, period, block = reply.get("phase", 0), reply.get("period", 0), reply.get("block", 0)
    payload, threshold = reply.get("payload"), reply.get("threshold")
    try:
        shadows = tuple(Shadow(s["variant"], s.get("payload"), s.get("threshold")) for s in reply.get("shadows", ()))
    except (KeyError, TypeError):
        raise Unavailable("the reply is not a decision") from None
    return Decision(experiment, unit, variant, enrolled, reason, phase, payload, threshold, period, block, shadows)


def _reason(error: Exception) -> str:
    if isinstance(error, Refused):
        if error.status == 404 and error.field == "experiment":
            return "unknown_experiment"
        if error.status in (401, 403):
            return "unauthorized"
        if error.status in (400, 409, 413):
            return "invalid_request"
    return "unavailable"
