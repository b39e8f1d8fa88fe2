"""A report, as a notebook shows it and as a program reads it."""

from __future__ import annotations

import html
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import polars


class Report:
    """The result of one analysis. `print` gives its text, and a notebook draws its page."""

    def __init__(self, bundle: bytes) -> None:
        parts = json.loads(bundle)
        #: Every field of the report, as the API's JSON has it.
        self.data: dict[str, Any] = parts["report"]
        #: A page that stands alone.
        self.html: str = parts["html"]
        #: The text with every metric and section.
        self.full_text: str = parts["full_text"]
        self._text: str = parts["text"]
        self._columns: list[dict[str, Any]] = parts["columns"]

    @property
    def verdict(self) -> str:
        """The decision, such as "ship", "rollback" or "continue"."""
        return str(self.data["verdict"]["decision"])

    @property
    def reason(self) -> str:
        return str(self.data["verdict"]["reason"])

    @property
    def variant(self) -> str | None:
        """The one that the verdict names, if it names one."""
        return self.data["verdict"].get("variant") or None

    def to_pandas(self) -> pandas.DataFrame:
        """Returns the rows of the CSV format: one for each metric and variant, and then for each group."""
        import pandas

        types = {"text": None, "count": "Int64", "number": "float64"}
        return pandas.DataFrame({c["name"]: pandas.Series(c["values"], dtype=types[c["type"]]) for c in self._columns})

    def to_polars(self) -> polars.DataFrame:
        """Returns the same rows as `to_pandas`."""
        import polars

        types = {"text": polars.String, "count": polars.Int64, "number": polars.Float64}
        return polars.DataFrame([polars.Series(c["name"], c["values"], types[c["type"]]) for c in self._columns])

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<evenhand.Report of {self.data['experiment']!r}: {self.verdict}. {self.reason}>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles from the notebook's.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
