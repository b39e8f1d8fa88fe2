"""HTTP over kept-alive connections, with one deadline for a whole exchange."""

from __future__ import annotations

import contextlib
import io
import json
import socket
import ssl
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple, cast

from . import _process
from ._dial import Dialer, remaining
from ._endpoint import Endpoint

_MAX_IDLE = 32
# The largest reply is a snapshot, which has every payload and rule.
_MAX_REPLY_BYTES = 256 << 20
# So that a proxy's page cannot silence a client for long.
_LONGEST_WAIT = 30
_HUNG_UP = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


class Unavailable(Exception):
    """The service gave no usable answer."""

    retry_after = 0


class Refused(Exception):
    """The answer had a status other than 200."""

    def __init__(self, message: str, status: int, field: object, index: object, retry_after: int) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status, self.field, self.index, self.retry_after = status, field, index, retry_after


class _Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str


class _DeadlineReader(io.RawIOBase):
    """Stands in for the socket, whose own timeout starts again with every byte of a trickle."""

    def __init__(self, sock: socket.socket, deadline: float) -> None:
        self._sock, self._deadline = sock, deadline

    def makefile(self, mode: str) -> io.BufferedIOBase:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._sock.settimeout(remaining(self._deadline))
        return self._sock.recv_into(buffer)


class Transport:
    """Each request in flight has a connection to itself, so threads never wait for each other."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._dialer = Dialer(endpoint.host, endpoint.port, endpoint.tls)
        self._idle: list[socket.socket] = []
        self._busy: set[socket.socket] = set()
        self._closed = self._interrupted = False

    def post(self, path: str, content_type: str, body: bytes, deadline: float) -> dict[str, Any]:
        """Returns the JSON object of a 200, or raises Refused or Unavailable. The request may arrive twice."""
        return self._document(self._reply_to(self._endpoint.post(path, content_type, body), deadline))

    def get_unless(self, path: str, tag: str, deadline: float) -> dict[str, Any] | None:
        """Is like post, but returns None for what still has that entity tag."""
        reply = self._reply_to(self._endpoint.get_unless(path, tag), deadline)
        return None if reply.status == 304 else self._document(reply)

    def _reply_to(self, request: bytes, deadline: float) -> _Reply:
        try:
            return self._round_trip(request, deadline)
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(self._endpoint.redact(f"{type(error).__name__}: {error}")) from None

    def _document(self, reply: _Reply) -> dict[str, Any]:
        document = json_object(reply.body)
        if reply.status == 200:
            return document
        detail = document["error"] if isinstance(document.get("error"), dict) else {}
        message = self._endpoint.redact(str(detail.get("message", "no explanation")))
        wait = min(int(reply.retry_after[:9]), _LONGEST_WAIT) if reply.retry_after.isdecimal() else 0
        raise Refused(message, reply.status, detail.get("field"), detail.get("index"), wait)

    def close(self) -> None:
        self._closed = True
        while sock := self._take_idle():
            sock.close()

    def interrupt(self) -> None:
        """Closes, and fails the requests in flight and all later ones."""
        self._interrupted = True
        self.close()
        for sock in self._busy.copy():
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # that of TLS would pull its state from the reader

    def _take_idle(self) -> socket.socket | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _round_trip(self, request: bytes, deadline: float) -> _Reply:
        if kept := self._take_idle():
            with contextlib.suppress(*_HUNG_UP):  # it may have been closed while idle
                return self._exchange(kept, request, deadline)
        fresh = self._dialer.dial(deadline)
        _process.close_in_children(fresh)
        return self._exchange(fresh, request, deadline)

    def _exchange(self, sock: socket.socket, request: bytes, deadline: float) -> _Reply:
        reusable = False
        self._busy.add(sock)
        try:
            if self._interrupted:
                raise OSError("the client is closed")
            unsent = memoryview(request)
            while unsent:
                sock.settimeout(remaining(deadline))
                unsent = unsent[sock.send(unsent) :]
            with HTTPResponse(cast(socket.socket, _DeadlineReader(sock, deadline)), method="POST") as response:
                response.begin()
                body = _read_body(response)
                reusable = response.isclosed() and not response.will_close
                return _Reply(response.status, body, response.getheader("Retry-After", ""))
        finally:
            self._busy.discard(sock)
            if reusable and not self._closed and len(self._idle) < _MAX_IDLE:
                self._idle.append(sock)
            else:
                sock.close()


def _read_body(response: HTTPResponse) -> bytes:
    """Reads in pieces, since one read would set aside its whole limit where no length is given."""
    body = bytearray()
    while len(body) < _MAX_REPLY_BYTES and (piece := response.read(1 << 16)):
        body += piece
    return bytes(body)


def json_object(body: bytes) -> dict[str, Any]:
    """Returns an empty object for anything else, such as a proxy's HTML."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
