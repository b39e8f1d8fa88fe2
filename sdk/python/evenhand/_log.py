"""Warnings that cannot flood the application's log."""

import logging
import time

logger = logging.getLogger("evenhand")

_INTERVAL = 10.0


class Throttled:
    """Logs each kind of warning at most once in ten seconds."""

    def __init__(self) -> None:
        self._quiet_until: dict[str, float] = {}

    def warn(self, kind: str, cause: object) -> None:
        now = time.monotonic()
        if now >= self._quiet_until.get(kind, now):
            self._quiet_until[kind] = now + _INTERVAL
            logger.warning("evenhand: %s: %s", kind, str(cause))
