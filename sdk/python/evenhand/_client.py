"""The client's public calls."""

from __future__ import annotations

import asyncio
import contextlib
import re
import ssl
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from functools import partial
from time import monotonic
from typing import Any, Callable, SupportsFloat

from . import _values
from ._decisions import Blend, Decider, Decision
from ._endpoint import Endpoint
from ._follower import Follower
from ._local import LocalDecider
from ._losses import Leftovers, Subject
from ._process import PerProcess
from ._queue import EventQueue, Stats
from ._sender import Sender
from ._transport import Transport
from ._values import Id

# With these reasons, the service might have enrolled the unit.
_UNANSWERED = ("unavailable", "unauthorized", "closed")
_MOST_ASKERS = 32


class _Parts:
    """Everything that a forked child must not share with its parent."""

    def __init__(self, endpoint: Endpoint, timeout: float, queue_size: int, parent: _Parts | None) -> None:
        self.transport = Transport(endpoint)
        self.decider = Decider(self.transport, timeout)
        self.queue = EventQueue(queue_size)
        self.sender = Sender(self.queue, self.transport, Leftovers(endpoint.url))
        self.local = LocalDecider(partial(_send_members, self.queue, self.sender))
        self.follower = Follower(endpoint, self.local)
        # The parent's snapshot may be old, so it serves only if the service is away before the child has its own.
        self.inherited: dict[str, Any] | None = (parent.local.snapshot or parent.inherited) if parent else None
        # The application's own threads may all be busy.
        self.askers = ThreadPoolExecutor(_MOST_ASKERS, "evenhand-asker")


def _send_members(queue: EventQueue, sender: Sender, members: str, subject: Subject) -> bool:
    is_queued = queue.push_members(members, subject)
    sender.wake()
    return is_queued


class Client:
    """A client of the Evenhand service, safe across threads and fork.

    Only the constructor raises, for a bad argument. It does not contact the service.
    `timeout` is the seconds that one `assign` may take in all, where it must ask the service.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        timeout: float = 0.5,
        *,
        queue_size: int = 200_000,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        if not 0 < timeout <= threading.TIMEOUT_MAX:
            raise ValueError("timeout: must be a positive number of seconds")
        if queue_size < 1:
            raise ValueError("queue_size: must be at least 1")
        endpoint = Endpoint(url, token, ssl_context)
        self._url = endpoint.url
        self._parts: PerProcess[_Parts] = PerProcess(partial(_Parts, endpoint, timeout, queue_size))

    def assign(
        self,
        experiment: str,
        unit: Id,
        attributes: Mapping[str, object] | None = None,
        *,
        fallback: str = "control",
        log: bool = True,
    ) -> Decision:
        """Decides, and logs the exposure of an enrolled unit unless `log` is false.

        It decides in process where it can, and otherwise asks the service. On any failure it returns
        `fallback`, not enrolled, with the reason.
        """
        decision = self._parts.get().local.decide(experiment, unit, attributes, log)
        return decision or self._ask(experiment, unit, attributes, fallback, log, monotonic())

    async def assign_async(
        self,
        experiment: str,
        unit: Id,
        attributes: Mapping[str, object] | None = None,
        *,
        fallback: str = "control",
        log: bool = True,
    ) -> Decision:
        """Is `assign` for asyncio. Where it must ask the service, it does so from a thread."""
        decision = self._parts.get().local.decide(experiment, unit, attributes, log)
        if decision is not None:
            return decision
        ask = partial(self._ask, experiment, unit, attributes, fallback, log, monotonic())
        try:
            asked = self._parts.get().askers.submit(ask)
        except RuntimeError:  # the client is closed, or the interpreter is exiting
            return ask()
        return await asyncio.wrap_future(asked)

    def _ask(self, experiment: str, unit: Id, attributes: object, fallback: str, log: bool, began: float) -> Decision:
        parts = self._parts.get()
        parts.follower.start()
        decision = parts.decider.decide(experiment, unit, attributes, fallback, log, began)
        if decision.reason != "unavailable" or parts.inherited is None:
            return decision
        parts.local.use(parts.inherited, unless_it_has_one=True)
        return parts.local.decide(experiment, unit, attributes, log) or decision

    def interleave(
        self,
        experiment: str,
        unit: Id,
        request: Id,
        rankings: Mapping[str, Iterable[Id]],
        attributes: Mapping[str, object] | None = None,
        *,
        length: int | None = None,
        fallback: str = "control",
    ) -> Blend:
        """Blends two variants' rankings for an enrolled unit, and logs what it is shown.

        Track the design's outcome with the same `request`, and the `item`. On any failure it returns
        the ranking of `fallback`, or else the first one, not enrolled, with the reason.
        """

        def never_shown() -> dict[str, object]:
            ids = {"unit": _values.identifier("unit", unit), "request": _values.identifier("request", request)}
            variant = fallback if fallback in rankings else next(iter(rankings))
            shown = {"variant": variant, "items": [], "fallback": True}
            return {"type": "prediction", "experiment": experiment, "time": _values.timestamp(None), **ids, **shown}

        def void() -> None:
            # The service may have logged a blend, whose teams would be credited with the fallback's clicks.
            self._enqueue(never_shown, Subject(experiment=experiment))

        decider = self._parts.get().decider
        return decider.interleave(experiment, unit, request, rankings, length, attributes, fallback, void)

    def predicted(
        self,
        decision: Decision,
        request: Id | None,
        score: SupportsFloat | None = None,
        *,
        class_: Id | None = None,
        items: Iterable[Id] | None = None,
        item: Id | None = None,
        positive: bool | None = None,
        shadow: str | None = None,
        censored: bool = False,
        time: datetime | None = None,
        fallback: bool = False,
        attributes: Mapping[str, object] | None = None,
        scores: Mapping[str, SupportsFloat] | Mapping[int, SupportsFloat] | None = None,
    ) -> None:
        """Queues a model's answer: a score, a class, each class's probability, or items in served order.

        Where the experiment has no model it may have none of those, and only names the request.
        It does nothing for a unit that is not enrolled, but counts a drop if that is for want of
        an answer. `shadow` names the variant whose model scored the request without serving it.
        `fallback` says that something other than the variant's model answered, as after a timeout.
        """
        is_decision = isinstance(decision, Decision)
        subject = Subject(experiment=decision.experiment) if is_decision else Subject()
        if is_decision and not decision.enrolled:
            if decision.reason in _UNANSWERED:
                parts, cause = self._parts.get(), f"they were predictions with no decision ({decision.reason})"
                parts.queue.lose(subject, cause, cause)
                parts.sender.wake()
            return

        def prediction() -> dict[str, object]:
            if not is_decision:
                raise ValueError("decision: must be what assign returned")
            if score is None and class_ is None and items is None and scores is None and request in (None, ""):
                raise ValueError("score: a prediction needs a score, a class or items, unless it only names a request")
            shadow_variant = _values.optional_identifier("shadow", shadow)
            return {
                "type": "prediction",
                "experiment": decision.experiment,
                "phase": decision.phase or None,
                "unit": decision.unit,
                "variant": shadow_variant or decision.variant,
                "request": _values.optional_identifier("request", request),
                "item": _values.optional_identifier("item", item),
                "score": None if score is None else _values.number("score", score),
                "class": _values.optional_identifier("class_", class_),
                "items": None if items is None else _values.ranking(items),
                "scores": None if scores is None else _values.scores(scores),
                "positive": None if positive is None else _values.flag("positive", positive),
                "shadow": True if shadow_variant else None,
                "censored": _values.flag("censored", censored) or None,
                "fallback": _values.flag("fallback", fallback) or None,
                "attributes": _values.attributes(attributes),
                "time": _values.timestamp(time),
            }

        self._enqueue(prediction, subject)

    def predicted_all(self, decision: Decision, request: Id, answers: Mapping[str, object], **shared: Any) -> None:
        """Queues each variant's answer to a request: that of the decision's own as served, and the others as shadows.

        An answer is a score, or a mapping of the arguments of `predicted`, such as `{"class_": "cat"}`.
        Any further arguments, such as `attributes`, go with every answer.
        """
        try:
            shared.setdefault("time", datetime.now(timezone.utc))
            for variant, answer in answers.items():
                own = answer if isinstance(answer, Mapping) else {"score": answer}
                shadow = None if variant == decision.variant else variant
                self.predicted(decision, request, **{**shared, **own, "shadow": shadow})
        except Exception as error:  # the caller's objects can raise anything
            subject = Subject(experiment=decision.experiment) if isinstance(decision, Decision) else Subject()
            parts = self._parts.get()
            parts.queue.lose(subject, "they had invalid answers", error)
            parts.sender.wake()

    def track(
        self,
        name: str,
        unit: Id | None,
        value: SupportsFloat = 1,
        *,
        request: Id | None = None,
        item: Id | None = None,
        class_: Id | None = None,
        id: Id | None = None,
        time: datetime | None = None,
        attributes: Mapping[str, object] | None = None,
        probability: SupportsFloat | None = None,
        no_amount: bool = False,
    ) -> None:
        """Queues an outcome, such as a label or a purchase. It serves every experiment that the unit is in.

        With an `id`, it counts once however often it is tracked. With a `request`, `unit` may be None.
        `probability` is the chance with which the request was chosen, if only a sample gets a label.
        `no_amount`, in place of a `value`, says that the amount is unknown, so that no sum takes it for 1.
        """

        def outcome() -> dict[str, object]:
            request_id = _values.optional_identifier("request", request)
            amount = _values.number("value", value)
            return {
                "type": "outcome",
                "name": _values.identifier("name", name),
                "unit": None if unit is None and request_id else _values.identifier("unit", unit),
                "value": amount,
                "no_amount": (_values.flag("no_amount", no_amount) and amount == 1) or None,
                "probability": None if probability is None else _values.probability(probability),
                "request": request_id,
                "attributes": _values.attributes(attributes),
                "item": _values.optional_identifier("item", item),
                "class": _values.optional_identifier("class_", class_),
                "id": _values.optional_identifier("id", id),
                "time": _values.timestamp(time),
            }

        subject = None  # without a valid name, it would have been in no report
        with contextlib.suppress(Exception):
            subject = Subject(outcome=_values.identifier("name", name))
        self._enqueue(outcome, subject)

    def alias(self, unit: Id, alias: Id, *, time: datetime | None = None) -> None:
        """Queues that two ids are one person, in either order, as when a visitor logs in."""

        def link() -> dict[str, object]:
            ids = {"unit": _values.identifier("unit", unit), "alias": _values.identifier("alias", alias)}
            return {"type": "alias", **ids, "time": _values.timestamp(time)}

        subject = None  # without both ids, it would have linked nothing
        with contextlib.suppress(Exception):
            link()
            subject = Subject()
        self._enqueue(link, subject)

    def profile(self, unit: Id, attributes: Mapping[str, object], *, time: datetime | None = None) -> None:
        """Queues a unit's attributes. They stand in for the segments that a later exposure lacks."""

        def profile() -> dict[str, object]:
            return {
                "type": "profile",
                "unit": _values.identifier("unit", unit),
                "attributes": _values.attributes(attributes),
                "time": _values.timestamp(time),
            }

        self._enqueue(profile, None)

    def flush(self, timeout: float = 10.0) -> bool:
        """Delivers what is queued, retrying for up to `timeout` seconds.

        Returns False if any of it is undelivered, or if an event was dropped since the last flush.
        """
        parts = self._parts.get()
        delivered = parts.sender.flush(timeout)
        return parts.queue.take_drops() == 0 and delivered

    def close(self, timeout: float = 10.0) -> bool:
        """Flushes, and ends this process's use of the client. Returns what `flush` does."""
        parts = self._parts.get()
        parts.local.close()
        parts.follower.stop()
        parts.decider.close()
        parts.askers.shutdown(wait=False)
        parts.queue.close()
        parts.sender.stop()
        try:
            return self.flush(timeout)
        finally:
            parts.transport.close()

    def stats(self) -> Stats:
        """Counts the events that this process has queued, sent and dropped."""
        return self._parts.get().queue.stats()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.close)

    def __repr__(self) -> str:
        return f"evenhand.Client({self._url!r})"

    def _enqueue(self, build: Callable[[], dict[str, object]], subject: Subject | None) -> None:
        parts = self._parts.get()
        try:
            parts.queue.push(build(), subject or Subject())
        except Exception as error:  # the caller's objects can raise anything
            field = re.match(r"([a-z]+)_?: ", str(error)) if type(error) is ValueError else None
            parts.queue.lose(subject, f"they had an invalid {field[1]}" if field else "they were invalid", error)
        parts.sender.wake()
