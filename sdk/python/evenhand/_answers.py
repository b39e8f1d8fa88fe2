"""What a decision can come to, prepared once for each experiment."""

from __future__ import annotations

import json
import marshal
from typing import Any

from ._decisions import Decision, Shadow

# An experiment, as a snapshot has it.
Entry = dict[str, Any]

_new, _set = object.__new__, object.__setattr__


class Answer:
    """A variant, and the reason for it."""

    __slots__ = ("_fields", "_payload", "_shadows", "arm", "enrolled", "event", "reason")

    def __init__(self, entry: Entry, arm: int, reason: str, enrolled: bool = False) -> None:
        self.arm, self.reason, self.enrolled = arm, reason, enrolled
        key, phase, period, variant = entry["key"], entry["phase"], entry.get("period", 0), entry["variants"][arm]
        payload, threshold = variant.get("payload"), variant.get("threshold")
        self._fields = vars(Decision(key, "", variant["key"], enrolled, reason, phase, payload, threshold, period))
        # A caller may change a payload, so each decision gets a copy, and marshal makes the quickest.
        self._payload = marshal.dumps(payload) if isinstance(payload, (dict, list)) else None
        shadows = [
            (other["key"], other.get("payload"), other.get("threshold"))
            for other in entry["variants"]
            if entry.get("lists_shadows") and reason == "assigned" and other is not variant and other["weight"] > 0
        ]
        self._shadows = marshal.dumps(shadows) if shadows else None

        # The members of the event that it leaves, if any, as JSON.
        self.event = ""
        if enrolled:
            exposure = {"type": "exposure", "experiment": key, "variant": variant["key"]}
            self.event = json.dumps({**exposure, "phase": phase, "period": period}, separators=(",", ":"))[1:-1]
        elif reason == "dropped":
            self.event = f'"type":"outcome","name":"evenhand/dropped/{key}/{phase}"'

    def decision(self, unit: str, block: int) -> Decision:
        """Fills one in directly, since the constructor of a frozen class would take as long as the rest."""
        fields = self._fields.copy()
        fields["unit"] = unit
        if block:
            fields["block"] = block
        if self._payload:
            fields["payload"] = marshal.loads(self._payload)
        if self._shadows:
            fields["shadows"] = tuple(Shadow(*shadow) for shadow in marshal.loads(self._shadows))
        decision = _new(Decision)
        _set(decision, "__dict__", fields)
        return decision
