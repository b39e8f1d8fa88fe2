"""Runs the real service, once for all tests."""

import atexit
import functools
import itertools
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import urllib.request
from pathlib import Path

import evenhand

PACKAGE = Path(__file__).resolve().parents[1]
REPOSITORY = PACKAGE.parents[1]
# Only a test that hangs waits this long.
PATIENCE = 60
ADMIN_TOKEN, SDK_TOKEN = "admin-token-for-the-tests", "sdk-token-for-the-tests"

logging.getLogger("evenhand").addHandler(logging.NullHandler())
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_numbers = itertools.count()


@functools.cache
def scratch_folder():
    folder = tempfile.mkdtemp(prefix="evenhand-test-")
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def command(name):
    """Returns the path of assign or analyzer. EVENHAND_ASSIGN may name an assign, with analyzer beside it."""
    if built := os.environ.get("EVENHAND_ASSIGN"):
        return built if name == "assign" else os.path.join(os.path.dirname(built), name)
    path = os.path.join(scratch_folder(), name)
    subprocess.run(["go", "build", "-o", path, f"./cmd/{name}"], cwd=REPOSITORY, check=True)
    return path


@functools.cache
def service_url():
    # The developer's own settings must not point the tests at real stores.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("EVENHAND_CLICKHOUSE", "EVENHAND_REDIS"))}
    environment.update(EVENHAND_ADMIN_TOKEN=ADMIN_TOKEN, EVENHAND_SDK_TOKEN=SDK_TOKEN)
    serve = [command("assign"), "serve", "--listen", "127.0.0.1:0", "--data", os.path.join(scratch_folder(), "data")]
    process = subprocess.Popen(serve, env=environment, stderr=subprocess.PIPE, text=True)
    atexit.register(process.wait, PATIENCE)
    atexit.register(process.terminate)
    log = ""
    for line in process.stderr:
        log += line
        if serving := re.search(r"url=(http://\S+)", line):
            threading.Thread(target=_drain, args=(process.stderr,), daemon=True).start()
            return serving[1]
    raise RuntimeError(f"the service did not start:\n{log}")


def _drain(stream):
    with stream:
        while os.read(stream.fileno(), 4096):
            pass


def call(method, path, body=None):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": "application/json"}
    with _opener.open(urllib.request.Request(service_url() + path, data, headers, method=method)) as response:
        return json.load(response)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.01)


class Report:
    def __init__(self, key):
        self._report = call("POST", f"/v1/experiments/{key}/reports", {})

    def total(self, field):
        return sum(variant.get(field, 0) for variant in self._report["variants"])

    def value(self, metric, variant):
        return next(m for m in self._report["metrics"] if m["name"] == metric)["values"][variant]["value"]

    def lost(self):
        return next(c for c in self._report["health"] if c["check"] == "lost_events").get("count", 0)


class Case(unittest.TestCase):
    def run(self, result=None):
        with tempfile.TemporaryDirectory() as os.environ["EVENHAND_STATE_DIR"]:
            return super().run(result)

    def client(self, url=None, token=SDK_TOKEN, timeout=PATIENCE, **options):
        client = evenhand.Client(url or service_url(), token, timeout, **options)
        self.addCleanup(client.close, 0)
        return client

    def start(self, key=None, **definition):
        """Starts an experiment whose metric `spent` sums the outcome named like the experiment."""
        key = key or f"test-{next(_numbers)}"
        defaults = {
            "variants": [{"key": "control"}, {"key": "treatment"}],
            "model": {"task": "binary", "label": {"outcome": "chargeback", "by": "request"}},
            "metrics": [{"name": "spent", "kind": "sum", "outcome": key}],
        }
        call("PUT", f"/v1/experiments/{key}", {**defaults, **definition})
        call("POST", f"/v1/experiments/{key}/start", {})
        return key

    def run_python(self, source, *arguments):
        environment = {**os.environ, "PYTHONPATH": str(PACKAGE), "EVENHAND_SDK_TOKEN": SDK_TOKEN}
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "program.py")
            script.write_text(source)
            command = [sys.executable, "-W", "ignore::DeprecationWarning", str(script), *arguments]
            result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
