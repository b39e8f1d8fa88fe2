"""Where the service is, and how to address it."""

from __future__ import annotations

import re
import ssl
from urllib.parse import quote, urlsplit


class Endpoint:
    def __init__(self, url: str, token: str | None, ssl_context: ssl.SSLContext | None) -> None:
        # These errors quote neither the URL nor the token, since either may hold a secret.
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or " " in parts.netloc:
            raise ValueError("url: must look like http://HOST:PORT or https://HOST")
        if parts.username is not None or parts.query or parts.fragment:
            raise ValueError("url: cannot hold credentials, a query or a fragment")
        secure = parts.scheme == "https"
        if ssl_context is not None and not secure:
            raise ValueError("ssl_context: needs an https URL")
        self._token = (token or "").strip()
        if not re.fullmatch(r"[ -~]*", self._token):
            raise ValueError("token: must be printable ASCII")

        self.host = parts.hostname.encode("idna").decode()
        self.port = parts.port or (443 if secure else 80)
        self.tls = (ssl_context or ssl.create_default_context()) if secure else None
        name = f"[{self.host}]" if ":" in self.host else self.host
        self._authority = f"{name}:{parts.port}" if parts.port else name
        self.prefix = quote(parts.path.rstrip("/"), safe="/%")
        self.url = f"{parts.scheme}://{self._authority}{self.prefix}"
        self.headers = {"Host": self._authority, "User-Agent": "evenhand-python"}
        if self._token:
            self.headers["Authorization"] = f"Bearer {self._token}"

    def post(self, path: str, content_type: str, body: bytes) -> bytes:
        """Returns a whole request, so that it can leave in one write."""
        return self._head("POST", path, f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n") + body

    def get_unless(self, path: str, tag: str) -> bytes:
        """Returns a request for what no longer has an entity tag, which may be empty."""
        return self._head("GET", path, f'If-None-Match: "{tag}"\r\n' if tag else "")

    def _head(self, method: str, path: str, headers: str) -> bytes:
        own = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        return f"{method} {self.prefix}{path} HTTP/1.1\r\n{own}{headers}\r\n".encode()

    def redact(self, text: str) -> str:
        """Makes the other side's words fit for a log: a proxy may echo the request."""
        return (text.replace(self._token, "[token]") if self._token else text)[:500]
