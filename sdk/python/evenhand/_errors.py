"""What the calls for notebooks raise."""

from __future__ import annotations


class Error(Exception):
    """The service or the analyzer refused, or could not be reached. Only a refusal of the service has a `status`."""

    def __init__(self, message: str, status: int | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field


Error.__module__ = "evenhand"  # as a traceback is to name it
