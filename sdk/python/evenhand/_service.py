"""Manages experiments and reads their results, for notebooks and scripts."""

from __future__ import annotations

import contextlib
import io
import json
import ssl
import warnings
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Literal
from urllib.parse import quote, urlencode

from . import _frames, _values
from ._endpoint import Endpoint
from ._errors import Error
from ._report import Report
from ._transport import json_object


class Service:
    """A running `assign serve`. Unlike a Client's, its calls wait for their answer, and raise Error if refused."""

    def __init__(
        self, url: str, token: str | None = None, *, timeout: float = 3600, ssl_context: ssl.SSLContext | None = None
    ) -> None:
        """`timeout` is the seconds of silence after which a call fails. A large report is silent until it is made."""
        self._endpoint = Endpoint(url, token, ssl_context)
        self._timeout = timeout

    def __repr__(self) -> str:
        return f"evenhand.Service({self._endpoint.url!r})"

    def experiments(self) -> list[dict[str, Any]]:
        return list(json.loads(self._call("GET", "/v1/experiments"))["experiments"])

    def experiment(self, key: str) -> dict[str, Any]:
        """Returns its definition and state, which can be edited and applied."""
        return json_object(self._call("GET", _path(key)))

    def apply(self, definition: Mapping[str, object]) -> dict[str, Any]:
        """Creates the experiment with that definition's `key`, or replaces its definition."""
        key = definition.get("key") if isinstance(definition, Mapping) else None
        if not isinstance(key, str):
            raise ValueError('definition: must be a dict with a "key"')
        return self._change("PUT", _path(key), definition)

    def start(self, key: str, *, at: datetime | None = None) -> dict[str, Any]:
        """Starts a draft, or resumes a paused experiment."""
        return self._change("POST", _path(key, "start"), _given(at=at))

    def pause(self, key: str) -> dict[str, Any]:
        return self._change("POST", _path(key, "pause"), {})

    def stop(
        self,
        key: str,
        variant: str | None = None,
        *,
        at: datetime | None = None,
        watch: Mapping[str, object] | None = None,
    ) -> dict[str, Any]:
        """Ends the experiment, and rolls out `variant` if one is given."""
        return self._change("POST", _path(key, "stop"), _given(variant=variant, at=at, watch=watch))

    def restart(self, key: str, **changes: object) -> dict[str, Any]:
        """Opens a new phase, with any fields of the definition changed."""
        return self._change("POST", _path(key, "restart"), changes)

    def reweight(self, key: str, weights: Mapping[str, float], **options: object) -> dict[str, Any]:
        """Changes the split within the phase. The options are the route's: `add`, `at` and `dry_run`."""
        return self._change("POST", _path(key, "reweight"), {"weights": dict(weights), **options})

    def archive(self, key: str) -> dict[str, Any]:
        return self._change("POST", _path(key, "archive"), {})

    def report(
        self,
        key: str,
        by: str | Iterable[str] | None = None,
        *,
        as_of: str | date | None = None,
        phase: int | None = None,
    ) -> Report:
        """Analyses now. With `by`, the metrics are broken down by those attributes, or with "*" by all."""
        attributes = None if by is None else [by] if isinstance(by, str) else list(by)
        request = _given(by=attributes, as_of=as_of, phase=phase)
        return Report(self._call("POST", _path(key, "reports") + "?format=notebook", request))

    def stored_report(self, key: str, day: str | date = "latest", *, phase: int | None = None) -> Report:
        """Returns one that was made earlier. Unlike `report`, it needs only the role viewer."""
        query = urlencode(_given(format="notebook", phase=phase))
        return Report(self._call("GET", f"{_path(key, 'reports', str(day))}?{query}"))

    def rows(
        self,
        key: str,
        kind: Literal["units", "predictions", "outcomes", "errors"] = "units",
        *,
        as_of: str | date | None = None,
        phase: int | None = None,
        library: _frames.Library | None = None,
    ) -> Any:
        """Returns the rows that a report is made of, as a DataFrame of pandas or, if that is missing, of Polars."""
        read = _frames.parquet_reader(library)
        when = _as_json(as_of) if isinstance(as_of, date) else as_of
        query = urlencode(_given(rows=kind, format="parquet", as_of=when, phase=phase))
        return read(io.BytesIO(self._call("GET", f"{_path(key, 'export')}?{query}")))

    def _change(self, method: str, path: str, request: Mapping[str, object]) -> dict[str, Any]:
        experiment = json_object(self._call(method, path, request))
        if warning := experiment.pop("warning", None):
            warnings.warn(warning, stacklevel=3)
        return experiment

    def _call(self, method: str, path: str, request: Mapping[str, object] | None = None) -> bytes:
        """Has a connection of its own, so that no change is ever sent twice."""
        body = None if request is None else json.dumps(dict(request), default=_as_json, allow_nan=False).encode()
        endpoint = self._endpoint
        connection = HTTPConnection(endpoint.host, endpoint.port, timeout=self._timeout)
        if endpoint.tls:
            connection = HTTPSConnection(endpoint.host, endpoint.port, timeout=self._timeout, context=endpoint.tls)
        try:
            with contextlib.closing(connection):
                headers = {**endpoint.headers, "Content-Type": "application/json"}
                connection.request(method, endpoint.prefix + path, body, headers)
                response = connection.getresponse()
                reply = response.read()
        except ConnectionRefusedError:
            raise Error(endpoint.redact(f"nothing listens at {endpoint.url}; is `assign serve` running?")) from None
        except (OSError, HTTPException) as error:
            raise Error(endpoint.redact(f"no whole answer from {endpoint.url}: {error!r}")) from None
        if 200 <= response.status < 300 and "html" not in response.getheader("Content-Type", ""):
            return reply
        detail = json_object(reply).get("error")
        if not isinstance(detail, dict):
            raise Error(f"{endpoint.url} answered {response.status}, not as an Evenhand service", response.status)
        raise Error(endpoint.redact(str(detail.get("message"))), response.status, detail.get("field"))


def _path(*parts: str) -> str:
    if not all(parts):
        raise ValueError("key: cannot be empty")
    return "/v1/experiments/" + "/".join(quote(part, safe="") for part in parts)


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _as_json(value: Any) -> object:
    """Takes what `json` does not: times, dates, other mappings, and the values of NumPy."""
    if isinstance(value, datetime):
        return _values.timestamp(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
