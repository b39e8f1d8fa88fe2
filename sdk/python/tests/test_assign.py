import shutil
import ssl
import subprocess
import tempfile
import threading
import time
import unittest
from decimal import Decimal
from unittest import mock

from evenhand import Blend, Client, Decision

from .mock_service import MockService, dead_url
from .service import SDK_TOKEN, Case, Report


class RealService(Case):
    def test_aliases_attributes_and_fallbacks(self):
        gifts = {"name": "gifts", "kind": "sum", "outcome": "gift sale", "where": "gift == true"}
        key, client = self.start(metrics=[gifts], model={"label": {"outcome": "by request"}}), self.client()
        client.profile("visitor", {"tier": "gold"})
        d = client.assign(key, "visitor")
        client.predicted(d, key, 0.9, fallback=True, attributes={"method": "ach"})
        client.track("by request", None, request=key)
        for gift in (True, False):
            client.track("gift sale", "account", 5, attributes={"gift": gift})
        client.alias("account", "account")
        client.alias("account", "visitor")
        self.assertTrue(client.flush())
        report = Report(key)
        self.assertEqual([report.value(m, d.variant) for m in ("gifts", "accuracy", "fallback_rate")], [5, 1, 1])

    def test_interleaving_gives_back_the_callers_own_ids(self):
        design = {"kind": "interleaving", "outcome": "blend click"}
        key, client = self.start(design=design, model=None, metrics=[]), self.client()
        blend = client.interleave(key, "u", 7, {"control": iter([1, 2, 3]), "treatment": (1, 3, 4)}, length=3)
        self.assertEqual(dict(zip(blend.items, blend.teams)), {1: None, 2: "control", 3: "treatment"})
        client.track("blend click", "u", request=7, item=3)
        self.assertTrue(client.flush())
        self.assertEqual(Report(key).value("preference", "treatment"), 1)
        refused = client.interleave(key, "u", 8, {"treatment": [5, 5], "control": [1, 2]}, length=1)
        self.assertEqual(refused, Blend([1], [None], False, "invalid_request"))
        with Client(dead_url(self)) as away:
            self.assertEqual(away.interleave(key, "u", 9, {"old": ["a"], "new": ["b"]}).items, ["a"])

    def test_class_scores_and_sampled_labels(self):
        model = {"task": "multiclass", "classes": ["0", "1"], "label": {"outcome": "sampled"}}
        key, client = self.start(model=model), self.client()
        d = client.assign(key, "u")
        for label, chance in ((0, 1), (1, 0.25)):
            client.predicted(d, label, scores={0: 0.8, 1: 0.2})
            client.track("sampled", "u", request=label, class_=label, probability=chance)
        self.assertTrue(client.flush())
        self.assertEqual(Report(key).value("accuracy", d.variant), 0.2)
        client.predicted(d, "bad", scores={0: 0.8})
        client.track("sampled", "u", probability=0)
        self.assertEqual(client.stats().dropped, 2)

    def test_decision_and_exposure(self):
        variants = [{"key": key, "payload": {"model": key}, "threshold": 0.4} for key in ("a", "b")]
        key, client = self.start(variants=variants, eligibility="user.age >= 18"), self.client()
        d = client.assign(key, 9007199254740993, {"user": {"age": Decimal("18.5")}})
        self.assertEqual(
            d, Decision(key, "9007199254740993", d.variant, True, "assigned", 1, {"model": d.variant}, 0.4)
        )
        self.assertEqual(d.period, 1)
        self.assertTrue(client.assign(key, "用户7", {"user": {"age": 30}}, log=False).enrolled)
        self.assertEqual(client.assign(key, "u", {"user": {"age": float("nan")}}).reason, "ineligible")
        self.assertTrue(client.flush())
        self.assertEqual(Report(key).total("units"), 1)

    def test_bad_calls_fall_back_and_cost_good_ones_nothing(self):
        key, client = self.start(), self.client()
        for reason, *arguments in [
            *[("unknown_experiment", "missing", "u")] * 4,
            *[("invalid_request", key, unit) for unit in ("", None, 1.0, True, "x" * 257, "\ud800")],
            ("invalid_request", key, "u", {"a": object()}),
            ("invalid_request", key, "u", ["a"]),
            ("invalid_request", key, "u", {f"a{i}": i for i in range(201)}),
        ]:
            d = client.assign(*arguments, fallback="old")
            self.assertEqual((d.variant, d.enrolled, d.reason), ("old", False, reason), arguments)
        self.assertTrue(client.assign(key, "u").enrolled)
        client.close()
        self.assertEqual(client.assign(key, "u").reason, "closed")


class Connections(Case):
    def setUp(self):
        self.server = MockService(self)

    def assertUnavailable(self, decision):
        self.assertEqual((decision.variant, decision.enrolled, decision.reason), ("control", False, "unavailable"))

    def test_connection_is_kept_alive(self):
        client = self.client(self.server.url + "/prefix/")
        for unit in range(5):
            self.assertTrue(client.assign("e", unit).enrolled)
        self.assertEqual(self.server.seen, [("/prefix/v1/assign", mock.ANY, f"Bearer {SDK_TOKEN}")] * 5)
        self.assertEqual(self.server.connections(), 1)

    def test_stale_connection_is_retried_once(self):
        self.server.answer = lambda request: (self.server.behave(request), request.hang_up())
        client = self.client(self.server.url)
        for unit in range(5):
            self.assertTrue(client.assign("e", unit).enrolled)
        self.server.answer = lambda request: request.hang_up()
        self.assertUnavailable(client.assign("e", "u"))
        self.assertEqual(len(self.server.seen), 6)

    def test_service_away(self):
        self.assertUnavailable(self.client(dead_url(self)).assign("e", "u"))

    def test_silent_server_times_out(self):
        self.server.answer = self.server.stall
        self.assertUnavailable(self.client(self.server.url, timeout=0.05).assign("e", "u"))

    def test_a_blend_that_never_came_is_voided(self):
        server = self.server
        server.answer = lambda request: request.hang_up() if "interleave" in request.path else server.behave(request)
        client = self.client(server.url)
        self.assertEqual(client.interleave("e", "u", 7, {"control": [1], "treatment": [2]}).items, [1])
        self.assertTrue(client.flush())
        self.assertEqual([(e["type"], e["request"], e["fallback"]) for e in server.events], [("prediction", "7", True)])

    def test_trickling_server_times_out(self):
        trickled = threading.Event()

        def trickle(request):
            request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 3000\r\n\r\n")
            for _ in range(3000):
                self.server.ended.wait(0.01)
                request.wfile.write(b" ")
            trickled.set()

        self.server.answer = trickle
        self.assertUnavailable(self.client(self.server.url, timeout=0.2).assign("e", "u"))
        self.assertFalse(trickled.wait(0.1))

    def test_stuck_name_lookup_times_out(self):
        with mock.patch("socket.getaddrinfo", lambda *_, **__: self.server.ended.wait() and []):
            self.assertUnavailable(self.client(self.server.url, timeout=0.05).assign("e", "u"))

    def test_reply_that_is_no_decision(self):
        for body, status in [(b"<html>", 200), ([], 200), ({"variant": 1}, 200), (b"", 302), ({"error": "x"}, 404)]:
            self.server.answer = lambda request, body=body, status=status: request.reply(body, status)
            self.assertUnavailable(self.client(self.server.url).assign("e", "u"))

    def test_failing_service_is_left_alone_and_then_tried_again(self):
        self.server.answer = lambda request: request.reply({}, 503)
        client = self.client(self.server.url)
        for unit in range(50):
            self.assertUnavailable(client.assign("e", unit))
        self.assertEqual(len(self.server.seen), 3)
        self.server.answer = self.server.behave
        with mock.patch("evenhand._breaker.monotonic", return_value=time.monotonic() + 3600):
            self.assertTrue(client.assign("e", "u").enrolled)
        self.assertTrue(client.assign("e", "u").enrolled)

    def test_token_is_never_shown(self):
        self.server.answer = lambda r: r.reply({"error": {"message": r.headers["Authorization"]}}, 401)
        client = self.client(self.server.url)
        with self.assertLogs("evenhand") as logs:
            self.assertEqual(client.assign("e", "u").reason, "unauthorized")
            client.track("click", "u")
            self.assertFalse(client.flush(0.1))
        self.assertNotIn(SDK_TOKEN, f"{logs.output} {client!r} {vars(client)}")

    def test_bad_settings_are_refused(self):
        url = self.server.url
        for arguments in [("127.0.0.1:1",), (url.replace("//", "//u:secret@"),), (url, "secret\nb"), (url, None, 0)]:
            with self.assertRaises(ValueError) as raised:
                Client(*arguments)
            self.assertNotIn("secret", str(raised.exception))

    @unittest.skipUnless(shutil.which("openssl"), "needs openssl to make a certificate")
    def test_https(self):
        with tempfile.TemporaryDirectory() as folder:
            command = (
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
                " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
            )
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
            serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            serving.load_cert_chain(f"{folder}/cert", f"{folder}/key")
            trusting = ssl.create_default_context(cafile=f"{folder}/cert")
        server = MockService(self, serving)
        self.assertUnavailable(self.client(server.url).assign("e", "u"))
        server.answer = lambda request: (server.behave(request), request.hang_up())
        client = self.client(server.url, ssl_context=trusting)
        for unit in range(3):
            self.assertTrue(client.assign("e", unit).enrolled)
            client.track("click", unit)
        self.assertTrue(client.flush())
