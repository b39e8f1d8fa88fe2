"""Moves DataFrames of pandas and Polars through Parquet, which keeps their types. Neither is imported until used."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Literal

Library = Literal["pandas", "polars"]


def parquet_reader(library: Library | None) -> Callable[[IO[bytes]], Any]:
    """It fails now, and not after a download, if the library is missing."""
    if library is None:
        library = "polars" if _is_installed("polars") and not _is_installed("pandas") else "pandas"
    if library == "polars":
        import polars

        return polars.read_parquet  # type: ignore[no-any-return]
    if library != "pandas":
        raise ValueError('library: must be "pandas" or "polars"')
    import pandas
    import pyarrow
    import pyarrow.parquet

    # NumPy's types cannot hold a missing value: an integer would turn into a float, and lose the digits of an id.
    nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
    return lambda file: pyarrow.parquet.read_table(file).to_pandas(types_mapper=nullable.get)


def _is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def write_parquet(frame: Any, path: Path) -> None:
    if hasattr(frame, "sink_parquet"):  # a LazyFrame
        frame.sink_parquet(path, compression="snappy")
    elif hasattr(frame, "write_parquet"):
        frame.write_parquet(path, compression="snappy")
    elif hasattr(frame, "to_parquet"):
        # An index with a name, as groupby leaves, holds data. One without would make identical rows differ.
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        columns = frame.reset_index(levels) if levels else frame
        columns.rename(columns=str).to_parquet(path, index=False)
    else:
        raise TypeError(f"a {type(frame).__name__} is neither a path nor a DataFrame of pandas or Polars")
