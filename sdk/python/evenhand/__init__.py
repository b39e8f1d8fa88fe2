"""Client for Evenhand. An application asks a Client for variants; a notebook uses Service and compare."""

from ._analyzer import compare
from ._client import Client
from ._decisions import Blend, Decision, Shadow
from ._errors import Error
from ._queue import Stats
from ._report import Report
from ._service import Service

__all__ = ["Blend", "Client", "Decision", "Error", "Report", "Service", "Shadow", "Stats", "compare"]
