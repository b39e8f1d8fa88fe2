"""Writes the reference for the Bayesian readout.

The prior follows the manual's formulas. The posterior does not: it is the prior times the likelihood, summed
over a fine grid. Run it from the repository's root, with NumPy installed. Its output is committed.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np


def density(x: Any, sd: Any) -> Any:
    return np.exp(-0.5 * (x / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def posterior(scales: Any, weights: Any, lift: float, se: float) -> dict[str, object]:
    grid = np.linspace(-1.5, 1.5, 6_000_000)
    mass = sum(w * density(grid, scale) for scale, w in zip(scales, weights)) * density(lift - grid, se)
    mass /= mass.sum()
    return {
        "Mean": float(mass @ grid),
        "ChanceOfGain": float(mass[grid > 0].sum()),
        "ExpectedLoss": float(mass @ np.maximum(-grid, 0)),
        "Interval": np.interp([0.025, 0.975], np.cumsum(mass) - mass / 2, grid).tolist(),
    }


def main() -> None:
    random = np.random.default_rng(21)
    errors = np.round(0.01 * np.exp(0.4 * random.normal(size=30)), 5)
    lifts = np.round(0.01 * random.standard_t(3, size=30) + errors * random.normal(size=30), 5)
    scales, weights = np.median(errors) * 2.0 ** np.arange(-2, 6), np.full(8, 1 / 8)
    for _ in range(200):
        r = weights * density(lifts[:, None], np.hypot(errors[:, None], scales))
        weights = ((r / r.sum(axis=1, keepdims=True)).sum(axis=0) + 1 / 8) / (len(lifts) + 1)
    asked = [(0.03, 0.01), (-0.004, 0.012), (0.2, 0.03), (0.001, 0.002), (0.92, 0.048)]
    doublings = 2.0 ** np.arange(8)
    reference = {
        "Past": [{"Value": x, "SE": s} for x, s in zip(lifts.tolist(), errors.tolist())],
        "Prior": {"experiments": 30, "scales": scales.tolist(), "weights": weights.tolist()},
        "Cases": [
            {
                "Gain": {"Value": x, "SE": s},
                "Fitted": posterior(scales, weights, x, s),
                "Declared": posterior(0.05 * doublings / 2, 1 / doublings, x, s),
            }
            for x, s in asked
        ],
    }
    Path("internal/analysis/bayes/testdata/reference.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
