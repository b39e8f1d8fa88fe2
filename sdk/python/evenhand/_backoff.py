"""Pauses between tries."""

import random
from collections.abc import Iterator

# Leaves the application's seeded generator alone, and differs between forked workers.
_jitter = random.SystemRandom()


def backoff(longest: float) -> Iterator[float]:
    pause = 0.05
    while True:
        yield pause * _jitter.uniform(0.5, 1)
        pause = min(2 * pause, longest)
