"""Places a unit in one experiment, by the steps of experiments/decide.go."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any, Optional

from xxhash import xxh64_intdigest

from ._answers import Answer, Entry
from ._attributes import Flat, label
from ._losses import Subject
from ._rules import NeedsService, condition

_FEATURES = frozenset({"periods", "designs"})
_WORD = (1 << 64) - 1
_MOST_CLUSTER_BYTES = 256

# An answer, with the cluster and the block that it was drawn for. Those are "" and 0 outside such a design.
Placement = tuple[Answer, str, int]
# The hash of a scope, its first bucket, and the one after its last.
_Span = Optional[tuple[int, int, int]]


def bucket(scope: int, hashed: int) -> int:
    z = hashed ^ scope
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _WORD
    return (z ^ z >> 31) * 1_000_000 >> 64


def _span(buckets: dict[str, Any] | None) -> _Span:
    return None if buckets is None else (int(buckets["scope"], 16), buckets["from"], buckets["to"])


def _is_within(span: tuple[int, int, int], hashed: int) -> bool:
    return span[1] <= bucket(span[0], hashed) < span[2]


class Experiment:
    """Raises NeedsService for an entry that this client cannot run."""

    def __init__(self, entry: Entry) -> None:
        if "portable" not in entry or not _FEATURES.issuperset(entry.get("requires", ())):
            raise NeedsService
        portable = entry["portable"]
        self.entry, self.subject = entry, Subject(experiment=entry["key"])
        self.segments: list[str] = entry.get("segments", [])
        # The units that have been logged lately. It also spares them the hashing.
        self.logged: dict[str, Placement] = {}
        self._is_running, self._is_sticky = entry["status"] == "running", entry.get("sticky", False)
        self._start = portable.get("start_us", 0)
        self._is_eligible = condition(portable["condition"]) if "condition" in portable else None
        self._layer, self._traffic = _span(portable.get("layer")), _span(portable.get("traffic"))
        self._watched, self._clusters = _span(portable.get("watched")), portable.get("clusters")
        self._scope, self._ends = int(portable["scope"], 16), [span["end"] for span in portable["ranges"]]
        self._prepare_placements(entry, portable)

    def _prepare_placements(self, entry: Entry, portable: dict[str, Any]) -> None:
        def placement(arm: int, reason: str, enrolled: bool = False) -> Placement:
            return Answer(entry, arm, reason, enrolled), "", 0

        reasons = ("not_running", "ineligible", "holdout", "no_cluster", "outside_layer", "outside_traffic")
        self._control = {reason: placement(0, reason) for reason in reasons}
        arms = {variant["key"]: arm for arm, variant in enumerate(entry["variants"])}
        overridden = {key: placement(arms.get(key, 0), "override") for key in set(entry.get("overrides", {}).values())}
        self._overrides = {unit: overridden[key] for unit, key in entry.get("overrides", {}).items()}
        winner = arms.get(entry.get("winner")) if entry["status"] == "stopped" else None
        # By whether the unit is watched.
        self._rollout = [] if winner is None else [placement(winner, "rollout", watched) for watched in (False, True)]

        def within_traffic(arm: int) -> Placement:
            if portable.get("blends"):
                return placement(0, "interleaved")
            if portable.get("serves_control"):
                return placement(0, "assigned", True)
            return placement(arm, "assigned", True) if entry["variants"][arm]["weight"] else placement(0, "dropped")

        by_arm = [within_traffic(arm) for arm in arms.values()]
        self._by_range: list[Placement] = [by_arm[span["arm"]] for span in portable["ranges"]]

    def admit(self, unit: str, attributes: Flat, now: int) -> Placement | None:
        """Takes the steps before any holdout. It returns None for a unit that passes them."""
        if unit in self._overrides:
            return self._overrides[unit]
        if not self._rollout:
            if not self._is_running or now < self._start:
                return self._control["not_running"]
            if self._is_sticky:
                raise NeedsService
        if self._is_eligible is not None and not self._is_eligible(attributes, unit):
            return self._control["ineligible"]
        return None

    def place(self, unit: str, attributes: Flat, now: int) -> Placement:
        """Takes the steps after it."""
        if self._rollout:
            return self._rollout[self._watched is not None and _is_within(self._watched, _hash(unit))]
        if self._clusters is None:
            return self.logged.get(unit) or self._draw(_hash(unit))
        by, length = self._clusters.get("by"), self._clusters.get("block_us")
        cluster = label(attributes.get(by)) if by else ""
        if by and not 0 < len(cluster.encode()) <= _MOST_CLUSTER_BYTES:
            return self._control["no_cluster"]
        block = (now - self._start) // length + 1 if length else 0
        return self._draw((_hash(cluster) + block * 0x9E3779B97F4A7C15) & _WORD)[0], cluster, block

    def held_out(self, holdout: Experiment, there: Answer) -> Placement | None:
        """Takes the unit's answer in its holdout, and returns None unless that keeps it out."""
        counts = there.reason == "assigned" or (there.reason == "override" and holdout._is_running)
        return self._control["holdout"] if counts and there.arm == 0 else None

    def _draw(self, hashed: int) -> Placement:
        if self._layer and not _is_within(self._layer, hashed):
            return self._control["outside_layer"]
        if self._traffic and not _is_within(self._traffic, hashed):
            return self._control["outside_traffic"]
        return self._by_range[bisect_right(self._ends, bucket(self._scope, hashed))]


def _hash(text: str) -> int:
    hashed: int = xxh64_intdigest(text.encode())
    return hashed
