"""Holds events until the service has acknowledged them, and counts those that are lost."""

from __future__ import annotations

import secrets
import threading
from collections import deque
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

from . import _values
from ._log import Throttled

BATCH_BYTES = 512 << 10
# Bounds the queue's memory when events are large, as long rankings are.
_BYTES_PER_EVENT = 1 << 10


@dataclass(frozen=True)
class Stats:
    """Counts of this process's events."""

    queued: int
    sent: int
    dropped: int


class Entry(NamedTuple):
    serial: int
    line: bytes
    experiment: str | None
    # A notice of loss is not itself counted, bounded or reported lost.
    is_notice: bool


class EventQueue:
    """Any thread may push and lose. One at a time may call oldest, acknowledge and reject."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._max_bytes = max(BATCH_BYTES, limit * _BYTES_PER_EVENT)
        self._id_prefix, self._id_numbers = secrets.token_urlsafe(12), count(1)
        self._log = Throttled()
        self._lock = threading.RLock()  # a signal handler may interrupt its holder
        self._entries: deque[Entry] = deque()
        self._serial = self._bytes = self._queued = self._sent = self._dropped = self._dropped_before = 0
        self._losses: dict[str | None, tuple[int, str]] = {}  # by experiment: how many, since when
        self._closed = False

    def push(self, event: dict[str, object], experiment: str | None) -> None:
        line = self._encode(event)
        with self._lock:
            if not self._closed and self._queued < self._limit and self._bytes < self._max_bytes:
                self._append(line, experiment, is_notice=False)
                self._queued += 1
                return
        self.lose(experiment, "the client is closed" if self._closed else "the queue is full")

    def lose(self, experiment: str | None, cause: object) -> None:
        with self._lock:
            self._count_loss(experiment)
        self._log.warn("dropping events", cause)

    def queue_loss_notices(self) -> bool:
        """Returns whether there were any."""
        with self._lock:
            losses, self._losses = self._losses, {}
            for experiment, (lost, since) in losses.items():
                notice = self._encode({"type": "loss", "experiment": experiment, "value": lost, "time": since})
                self._append(notice, experiment, is_notice=True)
            return bool(losses)

    def last_serial(self) -> int:
        with self._lock:
            return self._serial

    def oldest(self, most: int, through_serial: int) -> list[Entry]:
        batch, size = [], 0
        with self._lock:
            for entry in islice(self._entries, most):
                if entry.serial > through_serial or size >= BATCH_BYTES:
                    break
                batch.append(entry)
                size += len(entry.line)
        return batch

    def acknowledge(self, entries: int) -> None:
        with self._lock:
            for _ in range(entries):
                self._sent += not self._remove(0).is_notice

    def reject(self, index: int, cause: object) -> None:
        with self._lock:
            entry = self._remove(index)
            if entry.is_notice:
                return
            self._count_loss(entry.experiment)  # in the same step, or a flush could miss it
        self._log.warn("dropping events", cause)

    def take_drops(self) -> int:
        """Returns how many events were dropped since it was last called."""
        with self._lock:
            drops, self._dropped_before = self._dropped - self._dropped_before, self._dropped
            return drops

    def is_idle(self) -> bool:
        with self._lock:
            return not self._entries and not self._losses

    def has_batch(self) -> bool:
        return self._bytes >= BATCH_BYTES or 2 * self._queued >= self._limit

    def stats(self) -> Stats:
        with self._lock:
            return Stats(self._queued, self._sent, self._dropped)

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def _count_loss(self, experiment: str | None) -> None:
        self._dropped += 1
        lost, since = self._losses.get(experiment) or (0, _values.timestamp(None))
        self._losses[experiment] = (lost + 1, since)

    def _encode(self, event: dict[str, object]) -> bytes:
        event["id"] = event.get("id") or f"{self._id_prefix}-{next(self._id_numbers):x}"
        return _values.to_json(event) + b"\n"

    def _append(self, line: bytes, experiment: str | None, is_notice: bool) -> None:
        self._serial += 1
        self._bytes += len(line)
        self._entries.append(Entry(self._serial, line, experiment, is_notice))

    def _remove(self, index: int) -> Entry:
        entry = self._entries[index]
        del self._entries[index]
        self._bytes -= len(entry.line)
        self._queued -= not entry.is_notice
        return entry
