"""The report as a notebook would make it: a pandas merge and scikit-learn's metrics, with no intervals.

Reads predictions.parquet and labels.parquet from the folder given, or one file that has both, and prints each
variant's metrics as JSON.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from sklearn import metrics


def measure(rows: pd.DataFrame) -> dict[str, float]:
    labels, scores = rows["label"], rows["score"]
    predicted = scores >= 0.5
    return {
        "accuracy": metrics.accuracy_score(labels, predicted),
        "precision": metrics.precision_score(labels, predicted),
        "recall": metrics.recall_score(labels, predicted),
        "f1": metrics.f1_score(labels, predicted),
        "auc": metrics.roc_auc_score(labels, scores),
        "average_precision": metrics.average_precision_score(labels, scores),
        "log_loss": metrics.log_loss(labels, scores),
        "brier": metrics.brier_score_loss(labels, scores),
    }


def read(path: Path) -> pd.DataFrame:
    if not path.is_dir():
        return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    return read(path / "predictions.parquet").merge(read(path / "labels.parquet"), on=["unit", "request"])


def main(path: Path) -> None:
    json.dump({variant: measure(rows) for variant, rows in read(path).groupby("variant")}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
