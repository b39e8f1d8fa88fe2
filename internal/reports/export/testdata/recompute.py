"""Works the exported rows out from raw events, and the report's values from those rows, by the manual's rules.

It takes a folder with events.json, units.csv, predictions.csv and report.json, from TestExportedRows.
Times are whole minutes, so the few seconds that are allowed for clocks play no part.
"""

import csv
import json
import math
import statistics
import sys
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

folder = Path(sys.argv[1])
DAY = 86400
checked = 0


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def same(what, got, want):
    global checked
    checked += 1
    close = isinstance(want, (int, float)) and got not in ("", None) and math.isclose(float(got), want, rel_tol=1e-9)
    assert close or got == want or (got, want) == ("", None), f"{what}: {got!r}, not {want!r}"


report = json.loads((folder / "report.json").read_text())
now = seconds(report["as_of"])
events = defaultdict(list)
for e in {json.dumps(e, sort_keys=True): e for e in json.loads((folder / "events.json").read_text())}.values():
    e["time"] = seconds(e["time"])
    e["attributes"] = e.get("attributes") or {}
    if e["time"] < now:
        events[e["type"]].append(e)
for of_type in events.values():
    of_type.sort(key=lambda e: e["time"])

exposures = {e["unit"]: e for e in reversed(events["exposure"])}
links, askers, outcomes = defaultdict(dict), defaultdict(set), defaultdict(list)
for e in reversed(events["alias"]):
    links[e["unit"]][e["alias"]] = links[e["alias"]][e["unit"]] = e["time"]
for e in events["prediction"]:
    askers[e["request"]].add(e["unit"])


def owner_of(unit):
    """Returns the nearest exposed id, and since when it has been linked. No group here is large."""
    since, ring = {unit: 0}, [unit]
    while ring:
        steps = sorted((max(since[u], at), other) for u in ring for other, at in links[u].items() if other not in since)
        since |= {other: at for at, other in reversed(steps)}
        ring = [other for _, other in steps]
        if exposed := [u for u in ring if u in exposures]:
            owner = min(exposed, key=lambda u: exposures[u]["time"])
            return owner, since[owner]
    return unit, 0


ownerless = Counter()
for e in events["outcome"]:
    unit, e["linked"] = e.get("unit"), 0
    if unit is None and len(askers[e["request"]]) != 1:
        ownerless["several_units" if askers[e["request"]] else "no_prediction"] += 1
        continue
    if unit is None:
        (unit,) = askers[e["request"]]
    elif unit not in exposures:
        unit, e["linked"] = owner_of(unit)
    outcomes[unit, e["name"]].append(e)
for fate in ("several_units", "no_prediction"):
    same(fate, report["ownership"][fate], ownerless[fate])


def unit_row(unit, exposure):
    t = exposure["time"]

    def between(name, start, end=math.inf):
        return [e for e in outcomes[unit, name] if start <= e["time"] < end]

    purchases, carts = between("purchase", t), [e for e in between("cart", t, t + 3 * DAY) if e["value"]]
    ratings = [e["value"] for e in between("rated", t)]
    requests = {e["request"] for e in events["prediction"] if e["unit"] == unit}
    profiles = [e for e in events["profile"] if e["unit"] == unit and e["time"] <= t and "tier" in e["attributes"]]
    history = [e for e in between("purchase", t - 6 * DAY, t - DAY) if e["linked"] < t]
    row = {
        "variant": exposure["variant"],
        "tier": exposure["attributes"].get("tier") or (profiles[-1]["attributes"]["tier"] if profiles else ""),
        "revenue": sum(e["value"] for e in purchases),
        "revenue.before": sum(e["value"] for e in history),
        "revenue.sum_5d": sum(e["value"] for e in history),
        "revenue.count_5d": len(history),
        "orders": sum(e["value"] != 0 for e in purchases),
        "shoes": sum(e["value"] for e in purchases if e["attributes"].get("category") == "shoes" and e["value"] > 10),
        "gifts": sum(e["value"] != 0 and e["attributes"].get("gift") is True for e in purchases),
        "rating": sum(ratings) / len(ratings) if ratings else None,
        "rating.count": len(ratings),
        "p90_basket": [e["value"] for e in purchases],
        "fees": sum(e["value"] for e in outcomes[unit, "fee"] if e["request"] in requests),
        "day2": None,
        "checkout": None,
    }
    row["basket.numerator"], row["basket.denominator"] = row["revenue"], len(purchases)
    if t + 3 * DAY <= now:
        row["day2"] = any(e["value"] for e in between("purchase", t + 2 * DAY, t + 3 * DAY))
        if carts:
            row["checkout"] = any(e["value"] for e in between("purchase", carts[0]["time"], t + 3 * DAY))
    return row


def prediction_row(e):
    labels = [label for label in outcomes[e["unit"], "label"] if label["request"] == e["request"]]
    in_window = [label["value"] for label in labels if -DAY <= label["time"] - e["time"] < DAY]
    states = [
        ("pending", e["time"] + DAY > now),
        ("labelled", in_window),
        ("late", labels),
        ("censored", e.get("censored")),
        ("unlabelled", True),
    ]
    state = next(state for state, fits in states if fits)
    return {
        "variant": exposures[e["unit"]]["variant"],
        "score": e["score"],
        "state": state,
        "label": in_window[-1] if state == "labelled" else None,
        "fallback": e.get("fallback", False),
        **e["attributes"],
    }


def read(name):
    with open(folder / name, newline="") as file:
        return list(csv.DictReader(file))


units, predictions = read("units.csv"), read("predictions.csv")
same("units", sorted(row["unit"] for row in units), sorted(exposures))
for row in units:
    for name, want in unit_row(row["unit"], exposures[row["unit"]]).items():
        same(f"{row['unit']} {name}", json.loads(row[name]) if isinstance(want, list) else row[name], want)
raw = {(e["unit"], e["request"]): e for e in events["prediction"]}
same("predictions", sorted((row["unit"], row["request"]) for row in predictions), sorted(raw))
for row in predictions:
    for name, want in prediction_row(raw[row["unit"], row["request"]]).items():
        same(f"{row['request']} {name}", row[name], want)


def column(rows, name):
    return [float(row[name]) for row in rows if row[name] != ""]


def mean(values):
    return sum(values) / len(values)


def quantile(values, q):
    return statistics.quantiles(values, n=100, method="inclusive")[round(100 * q) - 1]


def business(rows, cap):
    values = {name: mean(column(rows, name)) for name in ("orders", "shoes", "gifts", "fees", "day2", "checkout")}
    rated = [row for row in rows if row["rating"]]
    return values | {
        "revenue": mean([min(x, cap) for x in column(rows, "revenue")]),
        "basket": sum(column(rows, "basket.numerator")) / sum(column(rows, "basket.denominator")),
        "rating": sum(float(r["rating"]) * float(r["rating.count"]) for r in rated)
        / sum(column(rated, "rating.count")),
        "p90_basket": quantile([x for row in rows for x in json.loads(row["p90_basket"])], 0.9),
    }


def model(rows):
    labelled = [row for row in rows if row["label"]]
    positives, negatives = (column([r for r in labelled if r["label"] == label], "score") for label in "10")
    return {
        "auc": mean([(p > n) + (p == n) / 2 for p in positives for n in negatives]),
        "accuracy": mean([row["positive"] == row["label"] for row in labelled]),
    }


def compare(metrics, variant, values):
    for name, want in values.items():
        same(f"{name} in {variant}", next(m for m in metrics if m["name"] == name)["values"][variant]["value"], want)


cap = next(m["cap"] for m in report["metrics"] if m["name"] == "revenue")
for variant in report["variants"]:
    key = variant["key"]
    own_units, own = ([row for row in rows if row["variant"] == key] for rows in (units, predictions))
    same("states", variant["states"], dict(Counter(row["state"] for row in own)))
    fallbacks = mean(column(own, "fallback"))
    compare(report["metrics"], key, business(own_units, cap) | model(own) | {"fallback_rate": fallbacks})
    for s in report["segments"]:
        name = s["attribute"]
        if not s.get("of_predictions"):
            compare(s["metrics"], key, business([row for row in own_units if row[name] == s["value"]], cap))
            continue
        first = {row["unit"]: row[name] for row in sorted(own, key=lambda row: row["time"], reverse=True)}
        rows = [row for row in own_units if first.get(row["unit"], "") == s["value"]]
        compare(s["metrics"], key, {"orders": mean(column(rows, "orders"))})
        if s["value"]:
            compare(s["metrics"], key, model([row for row in own if row[name] == s["value"]]))
print(checked, "values agree")
