"""Compares from DataFrames by running `analyzer compare`, so that no statistics are written twice."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._errors import Error
from ._frames import write_parquet
from ._report import Report

# A release's wheel has it here.
_CARRIED = Path(__file__).parent / "bin" / "analyzer"
# These take one pair each time that they are given. Other flags take all their pairs at once.
_PAIR_BY_PAIR = ("guardrail", "absolute_guardrail")
_OF_PAIRS = (*_PAIR_BY_PAIR, "weights", "costs")
# These take a list with commas. Other flags are repeated.
_WITH_COMMAS = ("class_scores", "columns")


def compare(data: Any, **flags: Any) -> Report:
    """Compares variants or models, with no service.

    `data` is a DataFrame of pandas or Polars, a path, a list of paths, or a dict with a DataFrame for each arm. Each
    flag of `analyzer compare` is a keyword: `unit="user"`, `metric=["revenue"]`, `guardrail={"latency": 0.05}`,
    `missing_is_zero=True`. `truth` may be a DataFrame too.
    """
    if "format" in flags or "out" in flags:
        raise TypeError("format and out do not apply: the Report has the text, the page, the JSON and the table")
    analyzer = _find_analyzer()
    with tempfile.TemporaryDirectory(prefix="evenhand-") as folder:
        files = _files_of(data, Path(folder, "rows"))
        if flags.get("truth") is not None:
            flags["truth"] = _file_of(flags["truth"], Path(folder, "truth"), "truth")
        arguments = [f"--{name.replace('_', '-')}={text}" for name in flags for text in _texts(name, flags[name])]
        command = [analyzer, "compare", "--format=notebook", "--out=", *arguments, "--", *files]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode != 0:
        complaint = result.stderr.decode(errors="replace").strip()
        for scratch in (Path(folder, "rows"), Path(folder, "truth")):
            complaint = complaint.replace(f"{scratch}{os.sep}", "")
        raise Error(complaint or f"analyzer ended with the status {result.returncode}")
    return Report(result.stdout)


def _find_analyzer() -> str:
    found = str(_CARRIED) if _CARRIED.exists() else shutil.which("analyzer")
    if found is None:
        raise Error("compare needs the command analyzer: install a release's wheel, or put that command on PATH")
    return found


def _files_of(data: Any, folder: Path) -> list[str]:
    if isinstance(data, Mapping):
        # The analyzer names each arm after its file.
        if not all(hasattr(frame, "columns") for frame in data.values()):
            raise TypeError("a dict must have a DataFrame for each arm; make one of columns with DataFrame(...)")
        return [_file_of(frame, folder, _text(arm)) for arm, frame in data.items()]
    if isinstance(data, (list, tuple)):
        if any(hasattr(entry, "columns") for entry in data):
            raise TypeError('give several DataFrames as a dict that names their arms: {"control": old, "new": new}')
        return [os.fspath(path) for path in data]
    return [_file_of(data, folder, "frame")]


def _file_of(table: Any, folder: Path, name: str) -> str:
    if isinstance(table, (str, os.PathLike)):
        return str(os.fspath(table))
    path = folder / f"{name}.parquet"
    if path.parent != folder or path.exists():
        raise ValueError(
            f"{name!r} cannot name an arm, since it cannot name a file of its own; use a column, as variant"
        )
    folder.mkdir(exist_ok=True)
    write_parquet(table, path)
    return str(path)


def _texts(flag: str, value: Any) -> list[str]:
    """Returns what to give the flag, each time."""
    if value is None:
        return []
    if isinstance(value, Mapping) or hasattr(value, "to_dict") and flag in _OF_PAIRS:  # a Series may be a list too
        pairs = [f"{_text(name)}={amount}" for name, amount in value.items()]
        return pairs if flag in _PAIR_BY_PAIR else [",".join(pairs)]
    if not _is_list(value):
        return [_text(value)]
    entries = list(value)
    if flag in _WITH_COMMAS and not any(_is_list(entry) for entry in entries):
        entries = [entries]
    return [",".join(map(_text, entry)) if _is_list(entry) else _text(entry) for entry in entries]


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _text(value: object) -> str:
    """Spells a value as the analyzer spells a cell that holds it."""
    if hasattr(value, "item"):  # a scalar of NumPy
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
