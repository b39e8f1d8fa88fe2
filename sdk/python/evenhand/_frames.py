"""Moves DataFrames of pandas and Polars through Parquet, which keeps their types. Neither is imported until used."""

from __future__ import annotations

import contextlib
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
    """A column of a type that Parquet lacks, such as the bins of `pandas.cut`, is written as the text that it shows."""
    if hasattr(frame, "lazy") and not hasattr(frame, "index"):
        _write_polars(frame.lazy(), path)
    elif hasattr(frame, "to_parquet"):
        _write_pandas(frame, path)
    else:
        raise TypeError(f"a {type(frame).__name__} is neither a path nor a DataFrame of pandas or Polars")


def _write_polars(frame: Any, path: Path) -> None:
    import polars

    objects_as_text = polars.selectors.object().map_elements(str, return_dtype=polars.String)
    frame.with_columns(objects_as_text).sink_parquet(path, compression="snappy")


def _write_pandas(frame: Any, path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    # An index with a name, as groupby leaves, holds data. One without would make identical rows differ.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [(name, frame.index.get_level_values(name).to_series()) for name in levels] + list(frame.items())
    table = pyarrow.table([_as_arrow(cells) for _, cells in columns], names=[_column_name(name) for name, _ in columns])
    # A dictionary of values pays only for text.
    texts = [field.name for field in table.schema if not pyarrow.types.is_primitive(field.type)]
    pyarrow.parquet.write_table(table, path, use_dictionary=texts)


def _column_name(name: object) -> str:
    """Joins the levels that `agg` leaves, as in revenue_sum."""
    return "_".join(str(level) for level in name if level != "") if isinstance(name, tuple) else str(name)


def _as_arrow(cells: Any) -> Any:
    import pyarrow

    with contextlib.suppress(pyarrow.ArrowException, TypeError, OverflowError):
        array = pyarrow.array(cells, from_pandas=True)
        kind = array.type.value_type if pyarrow.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pyarrow.BaseExtensionType) and kind != pyarrow.struct([]):
            return array
    return pyarrow.array([str(cell) for cell in cells], pyarrow.string(), mask=cells.isna().to_numpy(bool))
