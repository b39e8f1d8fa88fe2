"""Times the Python client's decisions beside the same rule and bucket written out. Prints nanoseconds for each."""

from __future__ import annotations

import statistics
import sys
import time
import uuid
from typing import Callable

import evenhand
from xxhash import xxh64_intdigest

POPULATION = 50_000
COUNTRIES = ("US", "CA", "GB", "DE")
SCOPE, WORD = xxh64_intdigest(b"variant/e/1"), (1 << 64) - 1

Person = tuple[str, str, int, str]
client = evenhand.Client(sys.argv[1], timeout=10)


def people() -> list[Person]:
    return [(str(uuid.uuid4()), COUNTRIES[i % 4], 18 + i % 60, "pro") for i in range(POPULATION)]


def written_out(unit: str, country: str, age: int, plan: str) -> str:
    if not (country in COUNTRIES and age >= 18 and plan == "pro"):
        return "control"
    z = xxh64_intdigest(unit.encode()) ^ SCOPE
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB & WORD
    return "control" if (z ^ z >> 31) * 1_000_000 >> 64 < 500_000 else "treatment"


def assign(unit: str, country: str, age: int, plan: str) -> str:
    return client.assign("e", unit, {"country": country, "age": age, "plan": plan}).variant


def time_pass(decide: Callable[[str, str, int, str], str], everyone: list[Person]) -> float:
    began = time.perf_counter_ns()
    for person in everyone:
        decide(*person)
    nanoseconds = (time.perf_counter_ns() - began) / len(everyone)
    assert client.flush(60), "every exposure must be delivered"
    return nanoseconds


def main() -> None:
    returning, rounds = people(), []
    for _ in range(int(sys.argv[2])):
        assert all(assign(*person) == written_out(*person) for person in returning) and client.flush(60)
        rounds.append((time_pass(written_out, returning), time_pass(assign, returning), time_pass(assign, people())))
    print(*map(statistics.median, zip(*rounds)))


main()
