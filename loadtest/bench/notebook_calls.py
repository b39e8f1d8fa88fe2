"""Prints the seconds that one of a notebook's calls takes. Its arguments name the call, and a file or a service."""

import sys
import time
from collections.abc import Callable

import evenhand
import pandas
import polars


def prepared(call: str, source: str) -> Callable[[], object]:
    if call.startswith("compare"):
        frame = (pandas if call == "compare-pandas" else polars).read_parquet(source)
        return lambda: evenhand.compare(frame, unit="unit", variant="variant", score="score", label="label")
    lab = evenhand.Service(source)
    if call == "report":
        return lambda: lab.report("fraud").to_pandas()
    return lambda: lab.rows("fraud", "predictions", library="pandas" if call == "rows-pandas" else "polars")


if __name__ == "__main__":
    work = prepared(*sys.argv[1:])
    began = time.perf_counter()
    work()
    print(time.perf_counter() - began)
