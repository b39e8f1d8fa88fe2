"""Holds events until the service has acknowledged them, and counts those that are lost."""

from __future__ import annotations

import json
import secrets
import threading
from collections import deque
from dataclasses import dataclass
from itertools import count, islice

from . import _values
from ._log import Throttled
from ._losses import Losses, Subject

BATCH_BYTES = 512 << 10
# Bounds the queue's memory when events are large, as long rankings are.
_BYTES_PER_EVENT = 1 << 10


@dataclass(frozen=True)
class Stats:
    """Counts of this process's events."""

    queued: int
    sent: int
    dropped: int


class Entry:
    """`subject` is None for a notice of loss, which is not itself counted, bounded or reported lost."""

    __slots__ = ("line", "serial", "subject")

    def __init__(self, serial: int, line: bytes, subject: Subject | None) -> None:
        self.serial, self.line, self.subject = serial, line, subject

    @property
    def is_notice(self) -> bool:
        return self.subject is None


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
        self._losses = Losses()
        self._closed = False

    def push(self, event: dict[str, object], subject: Subject) -> bool:
        """Returns whether it was queued, and not counted as lost."""
        return self._push_line(self._encode(event), subject)

    def push_members(self, members: str, subject: Subject) -> bool:
        """Is push for an event that has no id, and is already JSON but for its braces."""
        return self._push_line(f'{{{members},"id":"{self._next_id()}"}}\n'.encode(), subject)

    def _push_line(self, line: bytes, subject: Subject) -> bool:
        with self._lock:
            if not self._closed and self._queued < self._limit and self._bytes < self._max_bytes:
                self._append(line, subject)
                self._queued += 1
                return True
        cause = "the client is closed" if self._closed else "the queue was full"
        self.lose(subject, cause, cause)
        return False

    def lose(self, subject: Subject | None, cause: str, detail: object) -> None:
        """`cause` goes into reports, so it holds none of the event's values. With no subject, no report is told."""
        with self._lock:
            self._count_loss(subject, cause)
        self._log.warn("dropping events", detail)

    def queue_loss_notices(self) -> bool:
        """Returns whether there were any."""
        with self._lock:
            losses, self._losses = self._losses, Losses()
            for notice in losses.notices():
                self._append(self._encode(notice), None)
            return bool(losses)

    def abandoned(self) -> bytes:
        """Returns the notices that would tell of everything still queued, were it never sent."""
        with self._lock:
            self.queue_loss_notices()
            entries = list(self._entries)
        undelivered = Losses()
        since = next((json.loads(entry.line)["time"] for entry in entries if entry.subject is not None), "")
        for entry in entries:
            if entry.subject is not None:
                undelivered.add(entry.subject, "it was closed while the service was away", since)
        queued = [entry.line for entry in entries if entry.is_notice]
        return b"".join([*queued, *map(self._encode, undelivered.notices())])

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
            removed = [self._entries.popleft() for _ in range(entries)]
            events = sum(entry.subject is not None for entry in removed)
            self._bytes -= sum(len(entry.line) for entry in removed)
            self._queued -= events
            self._sent += events

    def reject(self, index: int, cause: str, detail: object) -> None:
        with self._lock:
            entry = self._remove(index)
            if entry.is_notice:
                return
            self._count_loss(entry.subject, cause)  # in the same step, or a flush could miss it
        self._log.warn("dropping events", detail)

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

    def _count_loss(self, subject: Subject | None, cause: str) -> None:
        self._dropped += 1
        if subject is not None:
            self._losses.add(subject, cause, _values.timestamp(None))

    def _next_id(self) -> str:
        return f"{self._id_prefix}-{next(self._id_numbers)}"

    def _encode(self, event: dict[str, object]) -> bytes:
        event["id"] = event.get("id") or self._next_id()
        return _values.to_json(event) + b"\n"

    def _append(self, line: bytes, subject: Subject | None) -> None:
        self._serial += 1
        self._bytes += len(line)
        self._entries.append(Entry(self._serial, line, subject))

    def _remove(self, index: int) -> Entry:
        entry = self._entries[index]
        del self._entries[index]
        self._bytes -= len(entry.line)
        self._queued -= not entry.is_notice
        return entry
