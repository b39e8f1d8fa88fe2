import array
import enum
import importlib.util
import json
import unittest
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

from evenhand import Decision, Stats

from .mock_service import DECISION, MockService
from .service import Case

ENROLLED = Decision("e", "u", "control", True, "assigned", 2)


class Values(Case):
    def setUp(self):
        self.server = MockService(self)
        self.sdk = self.client(self.server.url)

    def assertSent(self, **fields):
        self.assertTrue(self.sdk.flush())
        self.assertEqual({name: self.server.events[-1].get(name) for name in fields}, fields)

    def test_standard_library_types(self):
        name = enum.Enum("Name", {"BUY": "buy"}, type=str).BUY
        at = datetime(2026, 3, 1, 8, tzinfo=timezone(timedelta(hours=8)))
        self.sdk.track(name, UUID(int=1), Decimal("12.5"), request=2**64, item=Decimal("7.0"), id=0, time=at)
        self.assertSent(name="buy", unit=str(UUID(int=1)), value=12.5, request=str(2**64), item="7", id="0")
        self.assertSent(time="2026-03-01T00:00:00+00:00")
        self.sdk.predicted(ENROLLED, 0, 0, items=array.array("q", [3, 1]), positive=False, shadow="b", censored=True)
        self.assertSent(request="0", score=0, items=["3", "1"], positive=False, variant="b", shadow=True, censored=True)
        self.sdk.predicted(ENROLLED, "r", items=[])
        self.assertSent(items=[], score=None, phase=2, variant="control", shadow=None)

    def test_a_prediction_may_only_name_its_request(self):
        self.sdk.predicted(ENROLLED, "r", attributes={"topic": "billing"})
        self.assertSent(type="prediction", request="r", score=None, attributes={"topic": "billing"})

    def test_an_unknown_amount_is_sent_as_such(self):
        self.sdk.track("buy", "u", no_amount=True)
        self.assertSent(name="buy", no_amount=True)
        self.sdk.track("buy", "u", 5, no_amount=True)
        self.assertSent(value=5, no_amount=None)

    @unittest.skipUnless(importlib.util.find_spec("numpy"), "needs NumPy")
    def test_numpy(self):
        import numpy as np

        self.sdk.predicted(ENROLLED, np.int64(7), np.array([0.5], np.float32), positive=np.float32(1) > 0)
        self.assertSent(request="7", score=0.5, positive=True)
        self.sdk.predicted(ENROLLED, np.str_("r"), class_=np.array(["cat"]), items=np.arange(2))
        self.assertSent(request="r", items=["0", "1"], **{"class": "cat"})
        self.sdk.track("click", np.uint64(2**63), np.bool_(False))
        self.assertSent(unit=str(2**63), value=0)
        asked = []
        self.server.answer = lambda request: (asked.append(json.loads(request.body)), request.reply(DECISION))
        self.sdk.assign("e", 1, {"a": np.int8(1), "b": np.array([0.5, np.nan]), "c": np.longdouble(2)})
        self.assertEqual(asked[0]["attributes"], {"a": 1, "b": [0.5, None], "c": 2})

    def test_invalid_events_are_dropped_counted_and_logged(self):
        with self.assertLogs("evenhand") as logs:
            self.sdk.track("buy", "u", time=datetime(2026, 3, 1))
            for value in (float("nan"), float("inf"), Decimal("NaN"), 10**400, None, "1", [1, 2]):
                self.sdk.track("buy", "u", value)
            self.sdk.predicted(None, "r", 1)
            self.sdk.predicted(ENROLLED, None)
            for fields in ({"items": "abc"}, {"items": {1}}, {"items": range(1001)}, {"score": 1, "shadow": True}):
                self.sdk.predicted(ENROLLED, "r", **fields)
        self.assertIn("no time zone", logs.output[0])
        self.assertFalse(self.sdk.flush())
        self.assertEqual(self.sdk.stats(), Stats(queued=0, sent=0, dropped=14))
        self.assertEqual({event["type"] for event in self.server.events}, {"loss"})
        self.assertEqual(sum(event["value"] for event in self.server.events if "experiment" in event), 5)
        self.assertEqual(sum(event["value"] for event in self.server.events), 14)
        self.assertTrue(self.sdk.flush())

    def test_nothing_is_logged_for_a_unit_not_enrolled(self):
        self.sdk.predicted(Decision("e", "u", "control", False, "ineligible"), "r", 0.5)
        self.assertEqual(self.sdk.stats(), Stats(queued=0, sent=0, dropped=0))
