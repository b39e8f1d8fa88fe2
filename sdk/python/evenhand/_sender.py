"""Delivers queued events, in the background and on demand."""

from __future__ import annotations

import contextlib
import os
import threading
import time

from . import _process
from ._backoff import backoff
from ._log import Throttled, logger
from ._losses import Leftovers
from ._queue import EventQueue
from ._transport import Refused, Transport, Unavailable

_SEND_INTERVAL = 0.5
_REQUEST_TIMEOUT = 10.0
_EXIT_TIMEOUT = 5.0
_BATCH_EVENTS = 5000
_BATCH_EVENTS_AFTER_REFUSAL = 16


class Sender:
    """Its thread runs only while there is something to send, so an abandoned client can be collected."""

    def __init__(self, queue: EventQueue, transport: Transport, leftovers: Leftovers) -> None:
        self._queue, self._transport, self._leftovers = queue, transport, leftovers
        self._leftovers_sent = False
        self._pid = os.getpid()
        self._log = Throttled()
        self._running = threading.Lock()
        self._sending = threading.Lock()
        self._batch_ready = threading.Event()
        self._stopped = self._is_under_uvicorn = False
        _process.finish_at_exit(self)

    def wake(self) -> None:
        """Sees to it that what was just queued, or lost, gets sent."""
        if not self._is_under_uvicorn:
            self._is_under_uvicorn = _process.finish_with_uvicorn()
        if _process.exiting():
            if self._stopped:
                self._leave_word()
            self.finish()  # no later hook will
        elif not self._running.locked() and not self._stopped and self._running.acquire(blocking=False):
            try:
                _process.finish_when_terminated()  # a spawned worker makes its client before it knows what it is
                threading.Thread(target=self._run, name="evenhand-sender", daemon=True).start()
            except RuntimeError:  # the next event, flush or exit tries again
                self._running.release()
        if self._queue.has_batch() and not self._batch_ready.is_set():
            self._batch_ready.set()

    def flush(self, timeout: float) -> bool:
        """Returns whether everything queued so far was settled in time."""
        delivered = self._deliver(time.monotonic() + timeout)
        if self._stopped:
            self._leave_word()
        return delivered

    def finish(self) -> None:
        """Flushes at exit. A failure is final, so that the wait is paid once."""
        if self._pid == os.getpid() and not self._stopped and not self.flush(_EXIT_TIMEOUT):
            self.stop()
            self._leave_word()

    def stop(self) -> None:
        self._stopped = True
        self._batch_ready.set()

    def _deliver(self, deadline: float) -> bool:
        pauses = backoff(longest=1)
        while not self._queue.is_idle():
            try:
                self._send(deadline)
                break
            except (Refused, Unavailable) as error:
                pause = error.retry_after + next(pauses)
                if time.monotonic() + pause >= deadline:
                    logger.warning("evenhand: %d events are not delivered: %s", self._queue.stats().queued, str(error))
                    return False
                time.sleep(pause)
        return True

    def _leave_word(self) -> None:
        try:
            self._leftovers.keep(self._queue.abandoned())
        except OSError as error:
            logger.warning("evenhand: no report will know of this loss: %s", str(error))

    def _run(self) -> None:
        while True:
            try:
                self._batch_ready.wait(_SEND_INTERVAL)
                self._batch_ready.clear()
                self._send_until_delivered()
            finally:
                self._running.release()
            # Looking after the release means that a concurrent push is seen here or starts a thread itself.
            if self._stopped or self._queue.is_idle() or not self._running.acquire(blocking=False):
                return

    def _send_until_delivered(self) -> None:
        pauses = backoff(longest=5)
        while not self._stopped:
            _process.finish_with_uvicorn()  # which may have started since the last event
            try:
                self._send(deadline=float("inf"))
                return
            except (Refused, Unavailable) as error:
                self._log.warn("cannot send events; they wait in the queue", error)
                time.sleep(error.retry_after + next(pauses))

    def _send(self, deadline: float) -> None:
        if not self._sending.acquire(timeout=min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX)):
            raise Unavailable("an earlier batch is still unanswered")
        try:
            self._send_queued(deadline)
            # Notices come second, so that they do not pile up while the service is away.
            if self._queue.queue_loss_notices():
                self._send_queued(deadline)
            if not self._leftovers_sent:
                with contextlib.suppress(Refused, Unavailable):  # they are not this client's to fail on
                    self._send_leftovers(deadline)
        finally:
            self._sending.release()

    def _post(self, body: bytes, events: int, deadline: float) -> None:
        deadline = min(deadline, time.monotonic() + _REQUEST_TIMEOUT)
        reply = self._transport.post("/v1/events", "application/x-ndjson", body, deadline)
        discarded = reply.get("discarded")  # as an alias of an id with itself is
        if reply.get("accepted") != events - (discarded if isinstance(discarded, int) else 0):
            raise Unavailable(f"the reply does not acknowledge the {events} events sent")

    def _send_leftovers(self, deadline: float) -> None:
        for path, notices in self._leftovers.of_others():
            try:
                self._post(notices, notices.count(b"\n"), deadline)
                self._leftovers.discard(path)
            except Refused as refusal:
                if refusal.index is None:  # else the file is damaged, and must not hold up the others
                    raise
        self._leftovers_sent = True

    def _send_queued(self, deadline: float) -> None:
        """Settles what is queued now, or raises an error that is worth a retry."""
        most, last_serial = _BATCH_EVENTS, self._queue.last_serial()
        while batch := self._queue.oldest(most, last_serial):
            try:
                self._post(b"".join(entry.line for entry in batch), len(batch), deadline)
            except Refused as refusal:
                most = self._recover(refusal, len(batch))
                continue
            self._queue.acknowledge(len(batch))
            most = min(2 * most, _BATCH_EVENTS)

    def _recover(self, refusal: Refused, batch_size: int) -> int:
        """Drops the event at fault, if there is one, and returns the size of the next batch."""
        if isinstance(refusal.index, int) and 0 <= refusal.index < batch_size:
            self._queue.reject(refusal.index, f"the service refused their {refusal.field or 'form'}", refusal)
            # Going on in small steps keeps many bad events from costing a whole batch each.
            return _BATCH_EVENTS_AFTER_REFUSAL
        if refusal.status != 413:
            raise refusal
        if batch_size == 1:
            self._queue.reject(0, "they were too large", refusal)
        return max(1, batch_size // 2)  # a proxy's limit
