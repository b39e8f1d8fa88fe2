"""Decides in process, and logs each exposure about once an hour."""

from __future__ import annotations

import contextlib
import threading
from json.encoder import encode_basestring_ascii as _quoted
from time import gmtime, strftime, time_ns
from typing import Any, Callable

from . import _values
from ._attributes import Flat, flatten, segment_label, settled
from ._decisions import Decision
from ._experiment import Experiment, Placement
from ._losses import Subject
from ._rules import NeedsService

_SECOND = 1_000_000
_HOUR = 3600 * _SECOND
# About 30 MB. Forgetting costs only repeats, which reports ignore.
_MOST_REMEMBERED = 250_000
_MOST_UNIT_BYTES = 256


class LocalDecider:
    """`enqueue` takes an event's members as JSON, and returns whether it was queued."""

    def __init__(self, enqueue: Callable[[str, Subject], bool]) -> None:
        self._enqueue = enqueue
        self.snapshot: dict[str, Any] | None = None
        self._changing = threading.Lock()
        self._is_closed = False
        # Each with its holdout, if it has one. The whole is replaced at once, so that threads need no lock.
        self._experiments: dict[str, tuple[Experiment, Experiment | None]] = {}
        self._remembered = self._forget_at = 0
        self._second = (0, "")

    def use(self, snapshot: dict[str, Any], *, unless_it_has_one: bool = False) -> None:
        with self._changing:
            if self.snapshot is None or not unless_it_has_one:
                self._compile(snapshot)

    def _compile(self, snapshot: dict[str, Any]) -> None:
        """Keeps the experiments that have not changed, with the units that they have logged."""
        earlier = self._experiments if self.snapshot and snapshot["epoch"] == self.snapshot["epoch"] else {}
        usable: dict[str, Experiment] = {}
        for entry in snapshot["experiments"]:
            kept, _ = earlier.get(entry["key"], (None, None))
            with contextlib.suppress(NeedsService):
                # Not ==, to which a payload of 0 is one of False.
                usable[entry["key"]] = kept if kept and repr(kept.entry) == repr(entry) else Experiment(entry)
        self.snapshot = snapshot
        self._experiments = {
            key: (experiment, usable.get(experiment.entry.get("holdout", "")))
            for key, experiment in usable.items()
            if experiment.entry.get("holdout", key) in usable
        }

    def close(self) -> None:
        self._is_closed = True

    def decide(self, key: str, unit: Any, attributes: object, log: bool) -> Decision | None:
        """Returns None where the service must be asked, which also names the fault of a call that is invalid."""
        if self._is_closed:
            return None
        try:
            experiment, holdout = self._experiments[key]
            if not (type(unit) is str and unit.isascii() and 0 < len(unit) <= _MOST_UNIT_BYTES):
                unit = _values.identifier("unit", unit)
            if log is not True:
                log = _values.flag("log", log)
            flat, now = flatten(attributes), time_ns() // 1000
            if now >= self._forget_at:
                self._forget(now)

            placement = experiment.admit(unit, flat, now)
            if placement is None and holdout is not None:
                there = holdout.admit(unit, flat, now) or holdout.place(unit, flat, now)
                if log and there[0].reason == "assigned" and holdout.logged.get(unit) != there:
                    self._log(holdout, there, unit, flat, now)
                placement = experiment.held_out(holdout, there[0])
            placement = placement or experiment.place(unit, flat, now)
            answer, _, block = placement
            if log and answer.event and experiment.logged.get(unit) != placement:
                self._log(experiment, placement, unit, flat, now)
            return answer.decision(unit, block)
        except Exception:  # the caller's objects can raise anything
            return None

    def _log(self, experiment: Experiment, placement: Placement, unit: str, attributes: Flat, now: int) -> None:
        answer, cluster, _ = placement
        members = f'{answer.event},"unit":{_quoted(unit)},"time":"{self._timestamp(now)}"'
        if answer.enrolled and cluster:
            members += f',"cluster":{_quoted(cluster)}'
        if answer.enrolled and experiment.segments:
            labels = [
                f"{_quoted(name)}:{_quoted(segment_label(attributes[name]))}"
                for name in experiment.segments
                if settled(attributes.get(name)) is not None
            ]
            members += f',"attributes":{{{",".join(labels)}}}'
        if self._enqueue(members, experiment.subject):
            experiment.logged[unit] = placement
            self._remembered += 1
            if self._remembered > _MOST_REMEMBERED:
                self._forget(now)

    def _timestamp(self, now: int) -> str:
        second, microsecond = divmod(now, _SECOND)
        known, text = self._second
        if second != known:
            text = strftime("%Y-%m-%dT%H:%M:%S", gmtime(second))
            self._second = (second, text)
        return f"{text}.{str(microsecond).zfill(6)}Z"

    def _forget(self, now: int) -> None:
        """Comes on the hour, so that a returning unit shows up on each day."""
        self._remembered, self._forget_at = 0, now - now % _HOUR + _HOUR
        for experiment, _ in self._experiments.values():
            experiment.logged = {}
