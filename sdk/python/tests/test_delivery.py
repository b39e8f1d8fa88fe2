import re
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from evenhand import Shadow, Stats

from .mock_service import MockService, dead_url
from .service import PATIENCE, REPOSITORY, Case, Report, call, service_url


class RealService(Case):
    def test_example_in_the_docs(self):
        key = self.start("fraud-v2", metrics=[{"name": "revenue", "kind": "sum", "outcome": "purchase"}])
        example = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text("utf-8"), re.S)[1]
        self.run_python(example.replace("http://127.0.0.1:8080", service_url()))
        report = Report(key)
        self.assertEqual([report.total(field) for field in ("units", "predictions", "labelled")], [1, 1, 1])
        self.assertEqual(report.value("revenue", "treatment"), 12.5)  # user-42's bucket is 645,720

    def test_example_on_the_page_about_prompts(self):
        variants = [{"key": key, "payload": {"prompt": key}} for key in ("control", "stepwise")]
        cost = {"name": "cost", "kind": "mean", "outcome": "llm_call", "value": "usd"}
        rated = {"name": "helpful", "kind": "mean", "outcome": "rated", "by": "request"}
        key, client = self.start("support-prompt", variants=variants, model=None, metrics=[cost, rated]), self.client()
        page = {"call_the_model": lambda prompt, _: SimpleNamespace(cost=0.25, tokens=9, milliseconds=9, text=prompt)}
        exec(re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/llm.md").read_text("utf-8"), re.S)[1], page)
        variant = page["answer"](client, "u", key, "Why?", "billing")
        page["on_judged"](client, key, 0.5)
        page["on_rated"](client, key, True)
        self.assertTrue(client.flush(PATIENCE))
        report = Report(key)
        self.assertEqual([report.value(metric, variant) for metric in ("cost", "helpful")], [0.25, 1])

    def test_threads(self):
        key, client = self.start(), self.client()

        def serve(unit):
            client.predicted(client.assign(key, unit), f"r{unit}", 0.5)
            client.track("chargeback", unit, unit % 2, request=f"r{unit}")
            return unit % 50 != 0 or client.flush(PATIENCE)

        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(all(pool.map(serve, range(400))))
        self.assertTrue(client.close(PATIENCE))
        self.assertEqual((client.stats().queued, client.stats().dropped), (0, 0))
        report = Report(key)
        self.assertEqual([report.total(field) for field in ("units", "predictions", "labelled")], [400] * 3)

    def test_lost_reply_counts_once(self):
        key, proxy = self.start(), MockService(self)
        decision = self.client().assign(key, "u")

        def forward(request):
            reply = call("POST", request.path, request.body)
            request.hang_up() if len(proxy.seen) <= 2 else request.reply(reply)

        proxy.answer = forward
        client = self.client(proxy.url)
        client.track(key, "u", 5)
        client.track(key, "u", 5)
        self.assertTrue(client.flush(PATIENCE))
        self.assertGreaterEqual(len(proxy.seen), 3)
        self.assertEqual(Report(key).value("spent", decision.variant), 10)

    def test_refused_event_is_dropped_alone_and_reported(self):
        key, client = self.start(), self.client()
        decision = client.assign(key, "u")
        for request in range(60):
            client.predicted(decision, request, 0.5, shadow="no-such-variant" if request in (0, 30, 59) else None)
        self.assertFalse(client.flush(PATIENCE))
        self.assertEqual(client.stats(), Stats(queued=0, sent=57, dropped=3))
        report = Report(key)
        self.assertEqual((report.total("predictions"), report.lost()), (57, 3))

    def test_every_variants_answer_is_logged_in_one_call(self):
        variants = [{"key": "control"}, {"key": "treatment", "payload": {"model": "new"}}]
        key, client = self.start(design={"kind": "shadow"}, variants=variants), self.client()
        decision = client.assign(key, "u")
        self.assertEqual(decision.shadows, (Shadow("treatment", {"model": "new"}, 0.5),))
        client.predicted_all(decision, "a", {"control": 0.1, "treatment": 0.9}, attributes={"amount": 3})
        client.predicted_all(decision, "b", {"control": 0.1, "treatment": {"score": 0.1, "fallback": True}})
        self.assertTrue(client.flush(PATIENCE))
        report = Report(key)
        self.assertEqual(report.value("positive_rate", "treatment"), 0.5)
        self.assertEqual(report.value("fallback_rate", "treatment"), 0.5)
        self.assertEqual(report.value("positive_rate", "control"), 0)

        client.predicted_all(decision, "c", [0.1, 0.9])
        self.assertFalse(client.flush(PATIENCE))

    def test_service_accepts_every_field(self):
        key, client = self.start(), self.client()
        decision = client.assign(key, "u")
        client.predicted(decision, "a", 0.5, item=1, positive=True, shadow="treatment", censored=True)
        client.predicted(decision, "b", class_="cat")
        client.predicted(decision, None, items=[1, "é"])
        client.track("label", "u", True, request="b", item=1, class_="cat", id=1)
        self.assertTrue(client.flush(PATIENCE))


class Faults(Case):
    def setUp(self):
        self.server = MockService(self)

    def test_sends_without_a_flush(self):
        arrived = threading.Semaphore(0)
        self.server.answer = lambda request: (self.server.behave(request), arrived.release())
        client = self.client(self.server.url)
        for _ in range(2):
            client.track("click", "u")
            self.assertTrue(arrived.acquire(timeout=PATIENCE))

    def test_close_says_when_events_are_undelivered(self):
        self.server.answer = self.server.stall
        for url in (dead_url(self), self.server.url):
            client = self.client(url)
            client.track("click", "u")
            self.assertFalse(client.close(0.1))
            client.track("click", "u")
            self.assertEqual(client.stats(), Stats(queued=1, sent=0, dropped=1))

    def test_only_a_matching_acknowledgement_delivers(self):
        for body, status in [(b"<html>", 200), ({"accepted": 0}, 200), ({"error": {"index": 5}}, 400), ({}, 401)]:
            self.server.answer = lambda request, body=body, status=status: request.reply(body, status)
            client = self.client(self.server.url)
            client.track("click", "u")
            self.assertFalse(client.flush(0.1))
            self.server.answer = self.server.behave
            self.assertTrue(client.close(PATIENCE))
            self.assertEqual(client.stats(), Stats(queued=0, sent=1, dropped=0))

    def test_full_queue_keeps_the_oldest_and_reports_the_rest(self):
        self.server.answer = lambda request: request.reply({}, 503)
        client = self.client(self.server.url, queue_size=10)
        for unit in range(25):
            client.track("click", unit)
        self.server.answer = self.server.behave
        self.assertFalse(client.flush(PATIENCE))
        self.assertEqual(client.stats(), Stats(queued=0, sent=10, dropped=15))
        *kept, loss = self.server.events
        self.assertEqual([event["unit"] for event in kept], [str(unit) for unit in range(10)])
        self.assertEqual((loss["type"], loss["value"]), ("loss", 15))

    def test_the_next_client_reports_what_one_closed_with(self):
        self.server.answer = lambda request: request.reply({}, 503)
        client = self.client(self.server.url)
        client.track("click", "u")
        client.track("click", "u", float("nan"))
        client.predicted(client.assign("e", "u"), "r", 0.5)
        self.assertFalse(client.close(0.1))
        self.assertEqual(client.stats(), Stats(queued=1, sent=0, dropped=2))
        self.server.answer = self.server.behave
        for _ in range(2):
            with self.client(self.server.url) as later:
                later.track("buy", "u")
        losses = [(e.get("experiment"), e.get("outcome"), e["cause"]) for e in self.server.events if "cause" in e]
        expected = [
            (None, "click", "they had an invalid value"),
            ("e", None, "they were predictions with no decision (unavailable)"),
            (None, "click", "it was closed while the service was away"),
        ]
        self.assertEqual(losses, expected)

    def test_retry_after_is_obeyed(self):
        def busy(request):
            request.send_response(503)
            request.send_header("Retry-After", "20")
            request.send_header("Content-Length", "0")
            request.end_headers()

        self.server.answer = busy
        client = self.client(self.server.url)
        client.track("click", "u")
        self.assertFalse(client.flush(10))
        self.assertLessEqual(len(self.server.seen), 2)  # the flush, and perhaps the background thread

    def test_batch_too_large_for_a_proxy_is_split(self):
        self.server.answer = lambda r: r.reply(b"", 413) if len(r.body) > 350 else self.server.behave(r)
        client = self.client(self.server.url)
        for unit in [*range(10), "x" * 256, *range(10)]:
            client.track("click", unit)
        self.assertFalse(client.flush(PATIENCE))
        self.assertEqual(client.stats(), Stats(queued=0, sent=20, dropped=1))
