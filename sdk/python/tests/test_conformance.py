"""The expected decisions are those of the Go decider, on random experiments and attributes."""

import json
import os
import subprocess
import unittest
from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from unittest import mock

from evenhand._experiment import _hash, bucket
from evenhand._local import LocalDecider

from .service import REPOSITORY

CASES = int(os.environ.get("EVENHAND_CONFORMANCE_CASES", "50000"))
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def worlds():
    command = ["go", "run", "./internal/testkit/conformance/write", "-cases", str(CASES)]
    with subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE) as writer:
        yield from map(json.loads, writer.stdout)


def as_go_logs_it(event):
    _, _, experiment, phase = event.get("name", "///").split("/")
    return {
        "experiment": event.get("experiment", experiment),
        "phase": int(event.get("phase", phase)),
        "variant": event.get("variant", ""),
        "period": event.get("period", 0),
        "cluster": event.get("cluster", ""),
        "segments": event.get("attributes", {}),
    }


def as_python_has_it(case):
    decision = {"unit": case["unit"], "threshold": None, "period": 0, "block": 0, **case["decision"]}
    decision["shadows"] = tuple({"threshold": None, **shadow} for shadow in decision.get("shadows", ()))
    return decision


class Conformance(unittest.TestCase):
    maxDiff = None

    def test_buckets(self):
        for vector in json.loads((REPOSITORY / "bucketing/testdata/vectors.json").read_text("utf-8")):
            for scope, expected in vector["buckets"].items():
                self.assertEqual(bucket(_hash(scope), _hash(vector["unit"])), expected)

    def test_decisions_and_their_events(self):
        checked = 0
        for world in worlds():
            with mock.patch("evenhand._local.time_ns", lambda world=world: world["now_us"] * 1000):
                checked += self.check(world)
        self.assertGreater(checked, 0.9 * CASES)

    def check(self, world):
        sent, last_logged, checked = [], {}, 0
        decider = LocalDecider(lambda members, _: not sent.append(json.loads("{" + members + "}")))
        decider.use(world["snapshot"])
        rules = {entry["key"]: entry.get("eligibility") for entry in world["snapshot"]["experiments"]}
        now = (EPOCH + timedelta(microseconds=world["now_us"])).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        for case in world["cases"]:
            sent.clear()
            decision = decider.decide(case["experiment"], case["unit"], case["attributes"], True)
            if decision is None and case.get("may_ask"):
                self.assertEqual(sent, [])
                continue
            about = (rules[case["experiment"]], case["attributes"])
            self.assertEqual(decision and asdict(decision), as_python_has_it(case), about)
            news = [log for log in case["logs"] if last_logged.get((log["experiment"], case["unit"])) != log["cluster"]]
            last_logged.update({(log["experiment"], case["unit"]): log["cluster"] for log in news})
            self.assertCountEqual(map(as_go_logs_it, sent), news, about)
            self.assertLessEqual({(event["unit"], event["time"]) for event in sent}, {(case["unit"], now)})
            checked += 1
        return checked
