import asyncio
import gc
import os
import threading
import time
import unittest
import warnings
from unittest import mock

from evenhand import Client

from .mock_service import MockService
from .service import ADMIN_TOKEN, PATIENCE, Case, Report, call, service_url, wait_until
from .test_processes import PRELUDE

WITH_PAYLOADS = [{"key": key, "payload": {"model": key}} for key in ("control", "treatment")]


def warmed(client, key):
    """Returns the client once it decides in process."""
    client.assign(key, "warm-up", log=False)
    wait_until(lambda: key in client._parts.get().local._experiments)
    return client


class RealService(Case):
    def test_the_report_is_that_of_asking_the_service(self):
        definition = {"segments": ["tier"], "eligibility": 'user.age >= 18 and tier in [1, "é"]', "traffic": 0.8}
        key = self.start(**definition)
        client = warmed(self.client(), key)
        people = [(unit, {"user": {"age": unit % 40}, "tier": [1.0, "é", "staff"][unit % 3]}) for unit in range(600)]
        decisions = [client.assign(key, *person) for person in people * 2]
        self.assertTrue(client.flush(PATIENCE))
        self.assertEqual(client.stats().sent, sum(d.enrolled for d in decisions) / 2, "a returning unit is not logged")
        local = call("POST", f"/v1/experiments/{key}/reports", {})

        requests = [{"experiment": key, "unit": unit, "attributes": attributes} for unit, attributes in people]
        asked = call("POST", "/v1/assignments", {"requests": requests})["decisions"]
        self.assertEqual([(d["variant"], d["reason"]) for d in asked], [(d.variant, d.reason) for d in decisions[:600]])
        after = call("POST", f"/v1/experiments/{key}/reports", {})
        self.assertEqual({segment["value"] for segment in local["segments"]}, {"1", "é"})
        for part in ("variants", "segments"):
            self.assertEqual(local[part], after[part])

    def test_changes_are_followed_and_a_unit_is_logged_again_in_a_new_phase(self):
        key = self.start()
        client = warmed(self.client(), key)
        client.assign(key, "u")
        call("POST", f"/v1/experiments/{key}/pause", {})
        wait_until(lambda: client.assign(key, "u").reason == "not_running")
        call("POST", f"/v1/experiments/{key}/restart", {})
        wait_until(lambda: client.assign(key, "u").phase == 2)
        self.assertTrue(client.flush(PATIENCE))
        self.assertEqual(Report(key).total("units"), 1)

    def test_what_needs_the_service_is_asked_of_it(self):
        sticky, patterned = self.start(sticky=True), self.start(eligibility='os == "web" or os matches "^ios"')
        client = warmed(self.client(), patterned)
        reasons = [client.assign(patterned, "u", {"os": os}).reason for os in ("web", "ios 17", "tv")]
        self.assertEqual(reasons, ["assigned", "assigned", "ineligible"])
        self.assertEqual([client.assign(sticky, "u").reason for _ in range(2)], ["assigned", "sticky"])
        for unit, attributes in [
            ("", None),
            (1.5, None),
            ("\ud800", None),
            ("u", {"a": object()}),
            ("u", ["a"]),
            ("u", {b"os": 1}),
        ]:
            self.assertEqual(client.assign(patterned, unit, attributes).reason, "invalid_request")
        client.close()
        self.assertEqual(client.assign(patterned, "u", {"os": "web"}).reason, "closed")

    def test_a_unit_of_a_dropped_arm_is_accepted_as_turned_away(self):
        key = self.start(variants=[{"key": "control"}, {"key": "a"}, {"key": "b"}])
        call("POST", f"/v1/experiments/{key}/reweight", {"weights": {"b": 0}})
        client = warmed(self.client(), key)
        self.assertEqual({client.assign(key, unit).reason for unit in range(60)}, {"assigned", "dropped"})
        self.assertTrue(client.flush(PATIENCE))
        self.assertEqual(client.stats().sent, 60)

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_a_forked_child_follows_changes_and_sends_only_its_own_events(self):
        program = """
import json, signal, time, urllib.request

def wait_until(condition):
    while not condition():
        time.sleep(0.01)

def decides_locally():
    client.assign(key, "warm-up", log=False)
    return key in client._parts.get().local._experiments

wait_until(decides_locally)
client.assign(key, "parent")
if os.fork() == 0:
    signal.alarm(50)
    wait_until(decides_locally)
    client.assign(key, "child")
    assert client.stats().queued == 1
    pause = urllib.request.Request(f"{url}/v1/experiments/{key}/pause", b"{}", {"X-API-Key": options[0]})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(pause).close()
    wait_until(lambda: client.assign(key, "child").reason == "not_running")
    sys.exit()
assert os.wait()[1] == 0
wait_until(lambda: client.assign(key, "parent").reason == "not_running")
"""
        key = self.start()
        self.run_python(PRELUDE + program, service_url(), key, ADMIN_TOKEN)
        self.assertEqual(Report(key).total("units"), 2)


class BehindAProxy(Case):
    def setUp(self):
        self.key, self.proxy = self.start(variants=WITH_PAYLOADS), MockService(self)
        self.snapshot, self.polls = call("GET", "/v1/snapshot"), threading.Semaphore(0)
        self.proxy.answer_get = lambda request: (request.reply(self.snapshot), self.polls.release())
        self.sdk = warmed(self.client(self.proxy.url), self.key)

    def wait_for_a_poll(self):
        while self.polls.acquire(blocking=False):
            pass
        for _ in range(3):  # by the third, the client has read an answer that began after this call
            self.assertTrue(self.polls.acquire(timeout=PATIENCE))

    def test_it_keeps_deciding_while_the_service_is_away_or_behind(self):
        expected = self.sdk.assign(self.key, "u")
        self.proxy.answer = lambda request: request.hang_up()
        older = {**self.snapshot, "revision": self.snapshot["revision"] - 1, "experiments": []}
        for self.snapshot in (b"<html>", {"epoch": "a\r\nb", "revision": 1, "experiments": []}, older):
            self.wait_for_a_poll()
            self.assertEqual(self.sdk.assign(self.key, "u"), expected)
        self.assertTrue(self.sdk.assign(self.key, "new").enrolled)
        self.proxy.answer = self.proxy.behave
        self.assertTrue(self.sdk.flush(PATIENCE))
        self.assertEqual([event["unit"] for event in self.proxy.events], ["u", "new"])

    def test_a_child_that_is_forked_while_the_service_is_away_has_its_parents_snapshot(self):
        expected = self.sdk.assign(self.key, "u")
        self.proxy.answer = self.proxy.answer_get = lambda request: request.hang_up()
        self.addCleanup(self.sdk._parts.get().follower.stop)
        with mock.patch("os.getpid", return_value=-1):
            self.assertEqual(self.sdk.assign(self.key, "u"), expected)
            self.sdk.close(0)

    def test_a_payload_that_only_changes_its_type_is_followed(self):
        for revision, payload in enumerate((0, False)):
            entry = next(e for e in self.snapshot["experiments"] if e["key"] == self.key)
            variants = [{**variant, "payload": payload} for variant in entry["variants"]]
            self.snapshot = {"epoch": "other", "revision": revision, "experiments": [{**entry, "variants": variants}]}
            self.wait_for_a_poll()
            self.assertIs(self.sdk.assign(self.key, "u").payload, payload)

    def test_a_feature_or_a_service_that_it_does_not_know_is_left_to_the_service(self):
        entry = next(e for e in self.snapshot["experiments"] if e["key"] == self.key)
        lacking = {name: value for name, value in entry.items() if name != "portable"}
        for epoch, unknown in enumerate(({**entry, "requires": ["telepathy"]}, lacking)):
            self.snapshot = {"epoch": str(epoch), "revision": 1, "experiments": [unknown]}
            self.wait_for_a_poll()
            self.assertIsNone(self.sdk.assign(self.key, "u").payload, "the mock's answer has none")

    def test_a_unit_is_logged_again_in_the_next_hour(self):
        self.sdk.assign(self.key, "u")
        with mock.patch("evenhand._local.time_ns", return_value=time.time_ns() + 3600 * 10**9):
            self.sdk.assign(self.key, "u")
        self.assertTrue(self.sdk.flush(PATIENCE))
        self.assertEqual(len(self.proxy.events), 2)

    def test_each_decision_has_a_payload_of_its_own(self):
        self.sdk.assign(self.key, "u").payload.clear()
        self.assertIn("model", self.sdk.assign(self.key, "u").payload)

    def test_awaiting_the_service_leaves_the_loop_free(self):
        async def both():
            asked = asyncio.ensure_future(self.sdk.assign_async("unknown here", "u"))
            await asyncio.sleep(0)
            local = await self.sdk.assign_async(self.key, "u")
            released.set()
            return local.reason, (await asked).reason

        released = threading.Event()
        self.proxy.answer = lambda request: released.wait(PATIENCE / 2) and self.proxy.behave(request)
        self.assertEqual(asyncio.run(both()), ("assigned", "assigned"))

    def test_no_thread_outlives_a_client_that_is_closed_or_abandoned(self):
        def followers():
            return {thread for thread in threading.enumerate() if thread.name == "evenhand-follower"}

        earlier = followers()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ResourceWarning)  # for its open connection
            warmed(Client(self.proxy.url), self.key)
            gc.collect()
        wait_until(lambda: followers() <= earlier)
        self.proxy.answer_get = self.proxy.stall
        with Client(self.proxy.url) as client:
            client.assign(self.key, "u")
        wait_until(lambda: followers() <= earlier)
