"""Writes small detection cases, and pycocotools' 12 numbers for each.

Run it from the repository's root, with pycocotools installed. Its output is
committed, so the tests need no Python.
"""

import contextlib
import io
import json
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

Row = list[float]
CATEGORIES = 4


@dataclass
class Case:
    name: str
    images: int
    truth: list[Row]  # image, category, x, y, width, height, area, crowd
    found: list[Row]  # image, category, x, y, width, height, score


def generated(name: str, seed: int, sides: list[int], crowds: float) -> Case:
    """Boxes lie on a coarse grid, so that overlaps tie and land on thresholds.

    Category 2 is never found and 3 is never true. Image 0 has no object, 1 has no detection, and 7 has neither.
    """
    random = Random(seed)
    case = Case(name, 8, [], [])

    def box() -> Row:
        return [8 * random.randrange(3), 8 * random.randrange(3), random.choice(sides), random.choice(sides)]

    def score() -> float:
        return random.randrange(1, 6) / 5

    for image in range(1, 7):
        for _ in range(random.randrange(1, 9)):
            category, (x, y, width, height) = random.choice([0, 0, 0, 1, 2]), box()
            area = width * height * random.choice([1, 1, 0.5])
            case.truth.append([image, category, x, y, width, height, area, int(random.random() < crowds)])
            for _ in range(random.randrange(3) if image > 1 and category < 2 else 0):
                moved = [x + random.choice([0, 0, 4]), y, width, height + random.choice([0, 0, 8])]
                case.found.append([image, category, *moved, score()])
    for _ in range(12):
        case.found.append([random.choice([0, 2, 3, 4]), random.choice([0, 1, 3]), *box(), score()])
    random.shuffle(case.found)
    return case


def cases() -> list[Case]:
    in_a_row: list[Row] = [[0, 0, 20 * i, 0, 10, 10] for i in range(120)]
    return [
        *(generated(f"mixed {seed}", seed, [16, 32, 40, 96, 120], 0.2) for seed in range(4)),
        *(generated(f"dense {seed}", seed, [24, 32, 40], 0.1) for seed in range(4, 7)),
        generated("small and empty boxes", 7, [0, 8, 16, 20], 0.2),
        generated("only crowds", 8, [32, 96], 1),
        Case("over 100 in an image", 1, [[*b, 100, 0] for b in in_a_row], [[*b, 0.5] for b in in_a_row]),
        Case("recall of 0.35", 1, [[*b, 100, 0] for b in in_a_row[:20]], [[*b, 0.5] for b in in_a_row[:7]]),
        Case(
            "equal overlaps",
            1,
            [[0, 0, 0, 0, 20, 20, 400, 0], [0, 0, 8, 0, 20, 20, 400, 0]],
            [[0, 0, 4, 0, 20, 20, 0.9], [0, 0, 0, 0, 20, 20, 0.8]],
        ),
    ]


def summary(case: Case) -> list[float]:
    def entry(row: Row) -> dict[str, Any]:
        return {"image_id": row[0], "category_id": row[1], "bbox": row[2:6]}

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(case.images)],
        "categories": [{"id": i} for i in range(CATEGORIES)],
        # pycocotools takes a match to id 0 for no match.
        "annotations": [entry(r) | {"id": i, "area": r[6], "iscrowd": r[7]} for i, r in enumerate(case.truth, 1)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes([entry(r) | {"score": r[6]} for r in case.found]), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [float(number) for number in evaluation.stats]


def main() -> None:
    lines = ",\n".join(json.dumps(asdict(c) | {"summary": summary(c)}, separators=(",", ":")) for c in cases())
    Path("metrics/testdata/detection.json").write_text(
        f'{{"pycocotools":"{version("pycocotools")}","cases":[\n{lines}\n]}}\n'
    )


if __name__ == "__main__":
    main()
