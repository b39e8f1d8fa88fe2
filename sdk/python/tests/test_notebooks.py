"""Service and compare, with the real service and analyzer."""

import datetime
import html
import os
import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import evenhand

from .service import ADMIN_TOKEN, SDK_TOKEN, Case, command, service_url

try:
    import numpy
    import pandas
    import polars
except ImportError:
    if os.environ.get("CI"):
        raise
    raise unittest.SkipTest("these tests need pandas, pyarrow and Polars") from None


def shoppers():
    random = numpy.random.default_rng(3)
    frame = pandas.DataFrame({"user": range(2000), "arm": pandas.Categorical(["control", "=<b>new"] * 1000)})
    frame["revenue"] = random.exponential(numpy.where(frame.arm == "control", 10, 14))
    frame["member"] = frame.user % 3 == 0
    frame["items"] = pandas.array([None if user % 10 < 2 else user % 7 for user in frame.user], dtype="Int64")
    frame["stay"] = pandas.to_timedelta(frame.user, unit="s")  # a type that compare does not read
    return frame


def own_values(report, metric):
    rows = report.to_pandas()
    return rows[rows.segment.isna() & (rows.metric == metric)].set_index("variant").value.to_dict()


class Compare(unittest.TestCase):
    def setUp(self):
        path = mock.patch.dict(os.environ, PATH=os.path.dirname(command("analyzer")))
        path.start()
        self.addCleanup(path.stop)

    def assert_means(self, report, frame, column):
        """The expected values are those of pandas."""
        for arm, mean in frame.groupby("arm", observed=True)[column].mean().items():
            self.assertAlmostEqual(own_values(report, column)[arm], mean, places=9)

    def test_every_form_of_the_same_rows_gives_the_same_figures(self):
        frame = shoppers()
        flags = {"unit": "user", "metric": ["revenue", "items"], "primary": "revenue", "segment": "member"}
        by_arm = {arm: rows.drop(columns="arm") for arm, rows in frame.groupby("arm", observed=True)}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "-rows.csv")
            frame.to_csv(path, index=False)
            forms = [frame, frame.set_index("user"), polars.from_pandas(frame), polars.from_pandas(frame).lazy(), path]
            reports = [evenhand.compare(form, variant="arm", **flags) for form in forms]
        for report in [*reports, evenhand.compare(by_arm, **flags)]:
            self.assertEqual((report.verdict, report.variant), ("ship", "=<b>new"))
            self.assert_means(report, frame, "revenue")
            self.assert_means(report, frame, "items")

    def test_a_report_has_every_form(self):
        report = evenhand.compare(
            shoppers(),
            variant="arm",
            metric=numpy.array(["revenue", "items"]),
            primary="revenue",
            weights={"control": 1, "=<b>new": 1},
            guardrail={"items": 0.5},
            higher_is_better="items",
            missing_is_zero=True,
            threshold=None,
        )
        self.assertIn(report.reason.split()[0], str(report))
        self.assertIn("(.full_text)", str(report))
        self.assertIn("In plain terms", report.full_text)
        page = re.fullmatch(r'<iframe [^<>]*sandbox [^<>]*srcdoc="([^<>"]*)"></iframe>', report._repr_html_())[1]
        self.assertEqual(html.unescape(page), report.html)
        self.assertNotIn("<b>new", report.html)
        table = report.to_polars()
        self.assertEqual(
            [table.schema[c] for c in ("segment", "units", "p")], [polars.String, polars.Int64, polars.Float64]
        )
        self.assertEqual(table["value"].to_list(), report.to_pandas().value.tolist())
        self.assertIn("holds", table["guardrail"].to_list())

    def test_labels_may_be_a_frame_of_their_own(self):
        scores = pandas.DataFrame({"id": [1, 2, 3, 4], "cat": [0.9, 0.2, 0.6, 0.7], "dog": [0.1, 0.8, 0.4, 0.3]})
        truth = polars.DataFrame({"id": [4, 3, 2, 1], "kind": ["cat", "dog", "dog", "cat"]})
        report = evenhand.compare(scores, truth=truth, request="id", label="kind", class_scores=["cat", "dog"])
        self.assertEqual(list(own_values(report, "accuracy").values()), [0.75])  # by hand: all but the third

    def test_columns_that_parquet_lacks_are_read_as_they_show(self):
        frame = shoppers()
        frame["month"] = pandas.PeriodIndex(["2026-01"] * 1000 + ["2026-02"] * 1000, freq="M")
        frame["band"] = pandas.cut(frame.user, [-1, 1499, 1999])
        frame["user"] = [user if user % 2 else f"guest-{user}" for user in frame.user]
        frame["notes"] = [{}] * len(frame)
        frame["rare"] = pandas.arrays.SparseArray(numpy.zeros(len(frame)))
        flags = {"variant": "arm", "unit": "user", "metric": "revenue"}
        report = evenhand.compare(frame, where='month == "2026-02"', segment="band", **flags)
        self.assert_means(report, frame[1000:], "revenue")
        self.assertEqual({group["value"] for group in report.data["segments"]}, {"(-1, 1499]", "(1499, 1999]"})
        with_objects = polars.from_pandas(shoppers()).with_columns(polars.Series("o", [object()] * 2000))
        self.assert_means(evenhand.compare(with_objects, **flags), frame, "revenue")

    def test_values_taken_from_a_frame_match_its_cells(self):
        for control, treatment in [(False, True), (0.0, 1.0)]:
            frame = shoppers().assign(arm=[control, treatment] * 1000)
            totals = frame.groupby(["user", "arm"]).agg({"revenue": ["sum", "max"]})
            flags = {"control": frame.arm[0], "weights": frame.arm.value_counts(), "primary": "revenue_sum"}
            self.assertEqual(evenhand.compare(totals, variant="arm", metric="revenue_sum", **flags).verdict, "ship")

    def test_a_mistake_is_named(self):
        frame = shoppers()
        for flags, words in [({"metric": "revenu"}, "revenu"), ({"metrics": "revenue"}, "--metrics")]:
            with self.assertRaisesRegex(evenhand.Error, words) as refusal:
                evenhand.compare(frame, variant="arm", **flags)
            self.assertNotIn(tempfile.gettempdir(), str(refusal.exception))
        self.assertRaisesRegex(TypeError, "DataFrame", evenhand.compare, {"arm": ["a", "b"]})
        self.assertRaisesRegex(ValueError, "cannot name an arm", evenhand.compare, {"../a": frame})
        with mock.patch.dict(os.environ, PATH=""):
            self.assertRaisesRegex(evenhand.Error, "needs the command analyzer", evenhand.compare, frame)


class RealService(Case):
    def setUp(self):
        self.lab = evenhand.Service(service_url(), ADMIN_TOKEN)

    def test_rows_keep_their_types(self):
        key, client = self.start(segments=["member", "zip"]), self.client()
        facts = {"member": True, "zip": "01234", "sku": 2**53 + 1, "price": 1.5, "said": "true", "change": -2}
        client.predicted(client.assign(key, "full", facts), "r", 0.5, attributes=facts)
        client.predicted(client.assign(key, "bare"), "r", 0.5)
        self.assertTrue(client.flush())
        for kind, names in [("units", ["member", "zip"]), ("predictions", list(facts))]:
            in_pandas = self.lab.rows(key, kind)
            self.assertEqual(list(in_pandas.columns[:2]), ["unit", "variant"])
            in_polars = self.lab.rows(key, kind, library="polars")
            for rows in (in_pandas.to_dict("records"), in_polars.to_dicts()):
                bare, full = sorted(rows, key=lambda row: row["unit"])
                self.assertEqual([repr(full[name]) for name in names], [repr(facts[name]) for name in names])
                self.assertTrue(all(pandas.isna(bare[name]) for name in names))

    def test_an_experiment_from_its_draft_to_its_rollout(self):
        lab, key = self.lab, "from-a-notebook"
        metrics = [{"name": "spent", "kind": "sum", "outcome": key}]
        variants = [{"key": "control", "weight": numpy.int64(1)}, {"key": "treatment"}]
        analysis = {"metrics": metrics, "segments": ["country"], "decision": {"primary": "spent"}}
        lab.apply({"key": key, "variants": variants, **analysis})
        lab.start(key, at=datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(hours=1))
        client = self.client()
        for unit in range(40):
            client.assign(key, unit, {"country": ["US", "CA"][unit % 2]})
            client.track(key, unit, 1 + unit % 2)
        self.assertTrue(client.flush())

        groups = lab.report(key, by="country").to_pandas().query("segment == 'country'")
        self.assertEqual(set(zip(groups.segment_value, groups.value)), {("US", 1), ("CA", 2)})
        report = lab.report(key)
        self.assertEqual(report.verdict, "continue")
        self.assertEqual(lab.stored_report(key).data, report.data)
        self.assertEqual(own_values(report, "spent"), lab.rows(key).groupby("variant").spent.mean().to_dict())

        lab.apply({**lab.experiment(key), "description": "Edited"})
        self.assertGreater(lab.reweight(key, {"control": 1, "treatment": 3}, dry_run=True)["moved"], 0)
        self.assertEqual(lab.pause(key)["status"], "paused")
        with self.assertWarnsRegex(UserWarning, "gives up the final look"):
            self.assertEqual(lab.restart(key, traffic=0.5)["phase"], 2)
        self.assertEqual(len(lab.rows(key, phase=1)), 40)
        with self.assertWarns(UserWarning):
            self.assertEqual(lab.stop(key, variant="treatment")["status"], "stopped")
        self.assertIn("Edited", [experiment.get("description") for experiment in lab.experiments()])

    def test_a_refusal_has_its_cause(self):
        for call, status, field in [
            (
                lambda: self.lab.apply({"key": "bad", "variants": [{"key": "a"}, {"key": "b"}], "traffic": 2}),
                400,
                "traffic",
            ),
            (lambda: self.lab.report("missing?x"), 404, None),
            (lambda: evenhand.Service(service_url(), SDK_TOKEN).experiments(), 403, None),
        ]:
            with self.assertRaises(evenhand.Error) as refusal:
                call()
            self.assertEqual((refusal.exception.status, refusal.exception.field), (status, field))
        self.assertNotIn(ADMIN_TOKEN, repr(self.lab))
