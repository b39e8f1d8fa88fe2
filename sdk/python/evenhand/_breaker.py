"""Spares callers the timeout while the service is away."""

import threading
from time import monotonic

_FAILURES_TO_OPEN = 3


class Breaker:
    """After a few failures in a row, lets one call through for each pause until one succeeds."""

    def __init__(self, pause: float) -> None:
        self._pause = pause
        self._lock = threading.Lock()
        self._failures = 0
        self._next_try = 0.0

    def allows(self) -> bool:
        with self._lock:
            if self._failures < _FAILURES_TO_OPEN:
                return True
            if monotonic() < self._next_try:
                return False
            self._next_try = monotonic() + self._pause
            return True

    def succeeded(self) -> None:
        with self._lock:
            self._failures = 0

    def failed(self) -> None:
        with self._lock:
            self._failures += 1
            self._next_try = monotonic() + self._pause
