"""Counts dropped events, and keeps the count for the next client if the service cannot be told."""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Bounds memory when names come from users. Further kinds count as a loss that may touch anything.
_MAX_KINDS = 1000


class Subject(NamedTuple):
    """What an event belongs to. With neither name, it may touch any report."""

    experiment: str | None = None
    outcome: str | None = None


class Losses:
    def __init__(self) -> None:
        self._counts: dict[tuple[Subject, str], tuple[int, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, subject: Subject, cause: str, time: str) -> None:
        if (subject, cause) not in self._counts and len(self._counts) >= _MAX_KINDS:
            subject = Subject()
        lost, since = self._counts.get((subject, cause), (0, time))
        self._counts[subject, cause] = (lost + 1, since)

    def notices(self) -> Iterator[dict[str, object]]:
        for (subject, cause), (lost, since) in self._counts.items():
            yield {"type": "loss", **subject._asdict(), "cause": cause, "value": lost, "time": since}


class Leftovers:
    """The notices that clients of one service ended with. The Go SDK keeps its own in the same way."""

    def __init__(self, url: str) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        base = os.environ.get("EVENHAND_STATE_DIR") or os.path.join(cache, "evenhand")
        self._folder = Path(base, "undelivered-" + hashlib.sha256(url.encode()).hexdigest()[:16])
        self._own = self._folder / f"{secrets.token_hex(16)}.ndjson"

    def keep(self, notices: bytes) -> None:
        """Replaces this client's."""
        if not notices:
            self.discard(self._own)
            return
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        partial = self._own.with_suffix(".tmp")
        partial.write_bytes(notices)
        partial.replace(self._own)

    def of_others(self) -> Iterator[tuple[Path, bytes]]:
        with contextlib.suppress(OSError):
            for path in sorted(self._folder.glob("*.ndjson")):
                with contextlib.suppress(OSError):  # another client may have come first
                    if path != self._own:
                        yield path, path.read_bytes()

    @staticmethod
    def discard(path: Path) -> None:
        with contextlib.suppress(OSError):
            path.unlink()
