"""Opens sockets within a deadline, which socket.create_connection cannot promise."""

from __future__ import annotations

import contextlib
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from typing import Any


def remaining(deadline: float) -> float:
    """Returns the seconds left until a time.monotonic deadline, or raises if there are none."""
    left = deadline - time.monotonic()
    if left <= 0:
        raise socket.timeout("timed out")
    return left


class Dialer:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self._host, self._port, self._tls = host, port, tls
        self._addresses: Sequence[Any] = ()
        self._lookup: threading.Thread | None = None

    def dial(self, deadline: float) -> socket.socket:
        addresses = self._resolve(deadline)
        for tried, address in enumerate(addresses[:-1]):
            # A silent address gets only its share of the time.
            with contextlib.suppress(OSError):
                return self._connect(address, remaining(deadline) / (len(addresses) - tried), deadline)
        return self._connect(addresses[-1], remaining(deadline), deadline)

    def _connect(self, address: Any, patience: float, deadline: float) -> socket.socket:
        family, kind, protocol, _, target = address
        sock = socket.socket(family, kind, protocol)
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(patience)
            sock.connect(target)
            if self._tls is None:
                return sock
            sock.settimeout(remaining(deadline))
            return self._tls.wrap_socket(sock, server_hostname=self._host)
        except BaseException:
            sock.close()
            raise

    def _resolve(self, deadline: float) -> Sequence[Any]:
        """Looks up in a thread, as getaddrinfo has no timeout. The last answer stands in for a slow one."""
        lookup = self._lookup
        try:
            if lookup is None or not lookup.is_alive():
                lookup = threading.Thread(target=self._look_up, name="evenhand-lookup", daemon=True)
                lookup.start()
                self._lookup = lookup
        except RuntimeError:  # no thread can start while the interpreter exits
            self._look_up()
        else:
            lookup.join(remaining(deadline) / (2 if self._addresses else 1))
        if not self._addresses:
            raise OSError(f"cannot resolve {self._host}")
        return self._addresses

    def _look_up(self) -> None:
        with contextlib.suppress(OSError):
            self._addresses = socket.getaddrinfo(self._host.encode(), self._port, type=socket.SOCK_STREAM)
