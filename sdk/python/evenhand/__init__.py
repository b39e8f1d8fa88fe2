"""Client for Evenhand: ask for a variant, then log predictions and outcomes."""

from ._client import Client
from ._decisions import Blend, Decision, Shadow
from ._queue import Stats

__all__ = ["Blend", "Client", "Decision", "Shadow", "Stats"]
