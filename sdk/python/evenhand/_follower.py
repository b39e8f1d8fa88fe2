"""Long-polls the service for changes to experiments."""

from __future__ import annotations

import threading
import time
import weakref
from typing import Any

from ._backoff import backoff
from ._endpoint import Endpoint
from ._local import LocalDecider
from ._log import Throttled
from ._transport import Refused, Transport, Unavailable

_WAIT = 30
_REQUEST_TIMEOUT = 10
# Bounds the rate of polls when something in between answers them at once.
_GAP = 0.1


class Follower:
    """Its thread holds the decider weakly, and so ends soon after an abandoned client."""

    def __init__(self, endpoint: Endpoint, decider: LocalDecider) -> None:
        self._transport, self._decider = Transport(endpoint), weakref.ref(decider)
        self._started, self._stopped = threading.Lock(), threading.Event()
        self._log = Throttled()
        self._epoch, self._revision = "", 0

    def start(self) -> None:
        """Does nothing the second time."""
        if self._started.acquire(blocking=False):
            try:
                threading.Thread(target=self._run, name="evenhand-follower", daemon=True).start()
            except RuntimeError:  # no thread can start while the interpreter exits
                self._started.release()

    def stop(self) -> None:
        self._stopped.set()
        self._transport.interrupt()

    def _run(self) -> None:
        pauses = backoff(longest=5)
        while not self._stopped.is_set() and self._decider() is not None:
            try:
                self._poll()
            except (Refused, Unavailable) as error:
                if self._epoch and not self._stopped.is_set():
                    self._log.warn("cannot follow changes; deciding from the last snapshot", error)
                self._stopped.wait(error.retry_after + next(pauses))
            else:
                pauses = backoff(longest=5)
                self._stopped.wait(_GAP)
        self._transport.close()

    def _poll(self) -> None:
        held = f"{self._epoch}-{self._revision}" if self._epoch else ""
        deadline = time.monotonic() + _WAIT + _REQUEST_TIMEOUT
        snapshot = self._transport.get_unless(f"/v1/snapshot?wait={_WAIT}s", held, deadline)
        try:
            if snapshot is not None:
                self._take(snapshot)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Unavailable("the reply is not a snapshot") from None

    def _take(self, snapshot: dict[str, Any]) -> None:
        epoch, revision, decider = snapshot["epoch"], int(snapshot["revision"]), self._decider()
        if not epoch.isalnum():  # it goes into a header
            raise ValueError(epoch)
        is_behind = epoch == self._epoch and revision <= self._revision  # as a node or a cache may be
        if decider is not None and not is_behind:
            decider.use(snapshot)
            self._epoch, self._revision = epoch, revision
