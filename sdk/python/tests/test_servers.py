"""Web servers that are shut down gracefully, as in a deployment."""

import importlib.util
import os
import socket
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path

from .service import PACKAGE, PATIENCE, SDK_TOKEN, Case, Report, service_url

# With the background send put off, only the shutdown can deliver. Requests are served from a thread, as FastAPI's plain
# functions are.
APP = """
import asyncio, os, sys
import evenhand

evenhand._sender._SEND_INTERVAL = 3600
evenhand._sender._EXIT_TIMEOUT = 60
client = evenhand.Client(os.environ["URL"], os.environ["TOKEN"], 60)

def serve(unit):
    client.predicted(client.assign(os.environ["KEY"], unit), "r", 0.5)

async def app(scope, receive, send):
    if scope["type"] == "http":
        await asyncio.to_thread(serve, scope["path"])
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

if __name__ == "__main__":
    import uvicorn
    client.track("warm-up", "u")  # so that the sender starts before the server
    uvicorn.run(app, fd=int(sys.argv[1]))
"""

GUNICORN = "-m gunicorn app:app --bind fd://{fd} --workers 2 --worker-class uvicorn.workers.UvicornWorker"
COMMANDS = [
    "app.py {fd}",
    "-m uvicorn app:app --fd {fd}",
    "-m uvicorn app:app --fd {fd} --workers 2",
    GUNICORN,
    GUNICORN + " --preload",
]
HAS_SERVERS = all(map(importlib.util.find_spec, ("uvicorn", "gunicorn")))


@unittest.skipUnless(HAS_SERVERS or os.environ.get("CI"), "needs uvicorn and gunicorn")
class GracefulShutdown(Case):
    def serve_and_terminate(self, command, key, requests):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
            Path(folder, "app.py").write_text(APP)
            settings = {
                "PYTHONPATH": str(PACKAGE),
                "URL": service_url(),
                "TOKEN": SDK_TOKEN,
                "KEY": key,
                "HOME": folder,
            }
            with subprocess.Popen(
                [sys.executable, *command.format(fd=listener.fileno()).split()],
                cwd=folder,
                env={**os.environ, **settings},
                pass_fds=[listener.fileno()],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as server:
                try:
                    for unit in range(requests):
                        opener.open(f"http://127.0.0.1:{listener.getsockname()[1]}/{unit}", timeout=PATIENCE).close()
                finally:
                    server.terminate()

    def test_nothing_is_lost(self):
        for command in COMMANDS:
            with self.subTest(command):
                key = self.start()
                self.serve_and_terminate(command, key, requests=200)
                report = Report(key)
                self.assertEqual((report.total("units"), report.total("predictions"), report.lost()), (200, 200, 0))
