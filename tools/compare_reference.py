"""Writes made-up files for the tests of compare, with the values that other programs give for them.

Run it from the repository's root, with scikit-learn, pandas and openpyxl installed,
and trec_eval on the path. Its output is committed, so the tests need none of them.
"""

import datetime
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn import metrics as sk

Array = Any
Values = dict[str, float]
FOLDER = Path("internal/files/compare/testdata")
random = np.random.default_rng(19)


def operating_points(y: Array, score: Array, amount: Array, w: Array) -> Values:
    """Reads each point off scikit-learn's ROC curve, along which all counts are linear."""
    fpr, recall, _ = sk.roc_curve(y, score, sample_weight=w, drop_intermediate=False)
    _, by_value, _ = sk.roc_curve(y, score, sample_weight=w * np.where(y == 1, amount, 1), drop_intermediate=False)
    share: float = np.average(y, weights=w)
    budget = share * recall + (1 - share) * fpr
    flagged, c = score >= 0.5, 0.107
    standardised = sk.roc_auc_score(y, score, sample_weight=w, max_fpr=c)
    (tn, fp), (fn, tp) = sk.confusion_matrix(y, flagged, sample_weight=w)
    values = {
        "recall_at_fpr@0.107": np.interp(c, fpr, recall),
        "recall_at_budget@0.107": np.interp(c, budget, recall),
        "precision_at_budget@0.107": np.interp(c, budget, recall) * share / c,
        "precision_at_recall@0.707": 0.707 * share / np.interp(0.707, recall, budget),
        "partial_auc@0.107": c / 2 + (2 * standardised - 1) * (1 - c / 2),
        "value_recall": sk.recall_score(y, flagged, sample_weight=w * amount),
        "value_recall_at_fpr@0.107": np.interp(c, fpr, by_value),
        "value_recall_at_budget@0.107": np.interp(c, budget, by_value),
        "cost": (5 * fp + 100 * fn + tp) / (tn + fp + fn + tp),
        "auc": sk.roc_auc_score(y, score, sample_weight=w),
    }
    return {name: float(value) for name, value in values.items()}


def corrected(rows: Any, measure: Any) -> Values:
    """Prediction-powered inference, with each unit's influence from nudging its weight."""
    labelled = rows.sampled.notna().to_numpy()

    def three(nudge: Array) -> Array:
        sampled = nudge * labelled / rows.chance
        both: Array = np.repeat([1, 0], len(rows))
        scores: Array = np.tile(rows.score, 2)
        by_judge = [measure(both, scores, np.r_[w * rows.judge, w * (1 - rows.judge)]) for w in (nudge, sampled)]
        return np.array([measure(rows.sampled.fillna(0), rows.score, sampled), *by_judge])

    step, units = 1e-5, [(rows.user == user).to_numpy() for user in rows.user.unique()]
    a, b, c = np.array([(three(1 + step * u) - three(1 - step * u)) / (2 * step) for u in units]).T
    trust = float(np.clip(-(a @ (b - c)) / ((b - c) @ (b - c)), 0, 1))
    labels, judge, judge_on_labelled = three(np.ones(len(rows)))
    return {"value": labels + trust * (judge - judge_on_labelled), "raw": judge, "labels": labels, "trust": trust}


def fraud() -> dict[str, Any]:
    y = (random.random(300) < 0.3).astype(int)
    rows = pd.DataFrame({"user": np.arange(300) // 3, "fraud": y, "amount": random.lognormal(3, 1, 300).round(2)})
    rows["score"] = (1 / (1 + np.exp(1 - 1.5 * y - random.normal(size=300)))).round(2)
    rows["judge"] = (1 / (1 + np.exp(1 - 3 * y - random.normal(size=300)))).round(2)
    rows["chance"] = np.where(rows.score > 0.5, 0.8, 0.4)
    rows["sampled"] = rows.fraud.where(random.random(300) < rows.chance).astype("Int64")
    rows.to_csv(FOLDER / "fraud.csv", index=False)
    rows["sampled"] = rows.sampled.astype(float)
    some = rows.dropna()
    return {
        "all": operating_points(rows.fraud, rows.score, rows.amount, np.ones(300)),
        "sampled": operating_points(some.sampled, some.score, some.amount, 1 / some.chance),
        "judged auc": corrected(rows, lambda y, score, w: sk.roc_auc_score(y, score, sample_weight=w)),
        "judged recall": corrected(rows, lambda y, score, w: sk.recall_score(y, score >= 0.5, sample_weight=w)),
        "judged sampled": corrected(rows, lambda y, _, w: np.average(y, weights=w)),
    }


def classes() -> Values:
    names, y = np.array(["bird", "cat", "dog", "fox"]), random.integers(4, size=120)
    scores = np.exp(random.normal(size=(120, 4)) + np.eye(4)[y])
    scores /= scores.sum(axis=1, keepdims=True)
    pd.DataFrame(scores, columns=names).assign(label=names[y]).to_csv(FOLDER / "classes.csv", index=False)
    return {
        "accuracy": sk.accuracy_score(y, scores.argmax(axis=1)),
        "accuracy@2": sk.top_k_accuracy_score(y, scores, k=2),
        "macro_auc": sk.roc_auc_score(y, scores, multi_class="ovr"),
        "log_loss": sk.log_loss(y, scores),
    }


def minutes() -> Values:
    took = random.integers(10, 60, size=80)
    said = took + random.integers(-12, 8, size=80)
    pd.DataFrame({"took": took, "said": said}).to_csv(FOLDER / "minutes.csv", index=False)
    return {
        "bias": np.mean(said - took),
        "pinball@0.9": sk.mean_pinball_loss(took, said, alpha=0.9),
        "under_rate@5": np.mean(took - said > 5),
        "over_rate@0": np.mean(said > took),
    }


def trec() -> Values:
    """It has ties, some only within 32 bits, negative grades, a query with nothing relevant, and one never judged."""
    run, qrels = "", ""
    for query in range(1, 9):
        for rank, document in enumerate(random.permutation(14)[:10]):
            run += f"{query} Q0 d{document} {rank} {random.integers(1, 5) + rank * 1e-9:.9f} mine\n"
        for document in random.permutation(14)[: 8 * (query < 8)]:
            qrels += f"{query} 0 d{document} {random.integers(-2, 4 if query > 1 else 1)}\n"
    (FOLDER / "mine.run").write_text(run)
    (FOLDER / "qrels.txt").write_text(qrels)
    ours = {"map": "map", "recip_rank": "mrr", "P.5": "precision@5", "recall.5": "recall@5"}
    ours |= {"ndcg_cut.5": "ndcg@5", "success.5": "hit_rate@5"}
    files = [str(FOLDER / "qrels.txt"), str(FOLDER / "mine.run")]
    return {ours[m]: float(subprocess.check_output(["trec_eval", "-m", m, *files]).split()[2]) for m in ours}


def workbook() -> None:
    """Its cells are shown rounded, and its dates are dates."""
    with pd.ExcelWriter(FOLDER / "arms.xlsx") as book:
        pd.DataFrame({"About": ["Two arms"]}).to_excel(book, sheet_name="cover", index=False)
        for arm, spent in {"control": [1.005, 2.25, None], "new": [3.125, 0, 7]}.items():
            days = [datetime.date(2026, 3, day) for day in (1, 2, 3)]
            pd.DataFrame({"day": days, "spent": spent}).to_excel(book, sheet_name=arm, index=False, startrow=2)
            book.sheets[arm]["A1"], book.sheets[arm]["E5"] = "Spending by day", "check this"
            for cell in book.sheets[arm]["B"]:
                cell.number_format = "0"


def main() -> None:
    values = fraud() | {"classes": classes(), "minutes": minutes(), "trec": trec()}
    workbook()
    versions = {"scikit-learn": sklearn.__version__, "trec_eval": "9.0.8"}
    (FOLDER / "reference.json").write_text(json.dumps({"versions": versions, "values": values}, indent=1) + "\n")


if __name__ == "__main__":
    main()
