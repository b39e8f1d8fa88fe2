"""A server on loopback that misbehaves as a test tells it to."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DECISION = {"experiment": "e", "phase": 1, "variant": "treatment", "enrolled": True, "reason": "assigned"}


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, self.client_address, self.headers["Authorization"]))
        with contextlib.suppress(OSError):
            self.server.answer(self)

    def do_GET(self):
        with contextlib.suppress(OSError):
            self.server.answer_get(self)

    def events(self):
        return [json.loads(line) for line in self.body.splitlines()]

    def reply(self, document, status=200):
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self):
        self.close_connection = True

    def log_message(self, *arguments):
        pass


class MockService(ThreadingHTTPServer):
    """Behaves well until `answer` is replaced."""

    def __init__(self, test, tls=None):
        super().__init__(("127.0.0.1", 0), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen, self.events, self.answer = [], [], self.behave
        self.answer_get = lambda request: request.reply({}, 404)
        self.ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        for cleanup in (self.server_close, self.shutdown, self.ended.set):
            test.addCleanup(cleanup)

    def behave(self, request):
        if request.path.endswith("/v1/assign"):
            request.reply(DECISION)
        else:
            self.events += request.events()
            request.reply({"accepted": len(request.events())})

    def stall(self, request):
        self.ended.wait()
        request.hang_up()

    def connections(self):
        return len({address for _, address, _ in self.seen})

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


def dead_url(test):
    """Holds a port without listening, so that nothing else can answer on it."""
    sock = socket.socket()
    test.addCleanup(sock.close)
    sock.bind(("127.0.0.1", 0))
    return f"http://127.0.0.1:{sock.getsockname()[1]}"
