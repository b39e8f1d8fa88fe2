"""Writes the vectors that pin the designs' draws, and the reference for the adjustment of clusters.

Both follow the manual's formulas, and share no code with the product. Run it from the repository's
root, with NumPy and xxhash installed. Its output is committed, so the tests need neither.
"""

import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

MASK = 2**64 - 1
STEP = 0x9E3779B97F4A7C15


def hashed(text: str) -> int:
    return int(xxhash.xxh64_intdigest(text.encode()))


def bucket(scope: str, drawn: int) -> int:
    z = (drawn & MASK) ^ hashed(scope)
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return (z ^ z >> 31) * 1_000_000 >> 64


def blend(scope: str, unit: str, request: str, lists: list[list[str]], length: int) -> dict[str, Any]:
    items: list[str] = []
    teams: list[str] = []
    number = 0
    while len(items) < length:
        number += 1
        best = [next((item for item in ranking if item not in items), None) for ranking in lists]
        offered = [item for item in best if item is not None]
        if not offered:
            break
        if len(set(offered)) == 1:
            items, teams = [*items, offered[0]], [*teams, ""]
            continue
        first = bucket(scope, hashed(unit) + STEP * (hashed(request) + number)) // 500_000
        items += [offered[first], offered[1 - first]]
        teams += [("control", "treatment")[first], ("treatment", "control")[first]]
    return {"items": items[:length], "teams": teams[:length]}


def vectors() -> dict[str, Any]:
    draws, scope = random.Random(1), "variant/fraud-v2/1"
    names = ["Paris", "São Paulo", "東京", "42", "a" * 256, "new york", "true"]
    blends = []
    for n in range(30):
        lists = [draws.sample("abcdefghijkl", draws.choice([0, 3, 8, 8, 12])) for _ in range(2)]
        unit, request, length = f"u{n % 7}", f"r{n}", draws.choice([1, 5, 10, 20])
        asked = {"unit": unit, "request": request, "control": lists[0], "treatment": lists[1], "length": length}
        blends.append(asked | blend(scope, unit, request, lists, length))
    return {
        "scope": scope,
        "clusters": [{"cluster": name, "bucket": bucket(scope, hashed(name))} for name in names],
        "blocks": [
            {"cluster": name, "block": block, "bucket": bucket(scope, hashed(name) + STEP * block)}
            for name in ["", *names[:4]]
            for block in [1, 2, 3, 168, 100_000]
        ],
        "blends": blends,
    }


def regression() -> dict[str, Any]:
    """Three regions' indicators, less one, and a number."""
    draws, count = np.random.default_rng(1), 60
    sizes = np.ceil(200 * np.exp(draws.normal(size=count)))
    places: Any = np.arange(count)
    treated, region, before = places % 2, places % 3, draws.normal(1e6, 1e3, count)
    values = 10 + 0.3 * treated + region + 8e-4 * (before - 1e6) + draws.normal(0, 0.6, count)
    x = np.column_stack([np.ones(count), treated, region == 1, region == 2, before - before.mean()])
    m = np.linalg.solve(x.T @ (sizes[:, None] * x), x.T * sizes)
    residuals, leverage, kept = values - x @ (m @ values), np.diag(x @ m), 1 - x.shape[1] / count
    return {
        "sizes": sizes.tolist(),
        "values": values.tolist(),
        "before": (before - before.mean()).tolist(),
        "difference": (m @ values)[1],
        "se": np.sqrt(kept * np.sum((m[1] * residuals / (1 - leverage)) ** 2)),
        "freedom": kept * sizes.sum() ** 2 / np.sum(sizes**2),
    }


for path, document in {
    "experiments/testdata/designs.json": vectors(),
    "internal/analysis/inference/testdata/regression.json": regression(),
}.items():
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(document, ensure_ascii=False).replace("}, {", "},\n{") + "\n")
