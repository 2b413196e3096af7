"""Where analyses put their rows, and their reasons for having none."""

from collections import defaultdict
from typing import Any

import pandas as pd


class Tables:
    """Rows by table. The table "unsupported" says what could not be done, and why."""

    def __init__(self) -> None:
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._declined: set[tuple[str, str]] = set()

    def add(self, table: str, /, **row: Any) -> None:
        self._rows[table].append(row)

    def extend(self, table: str, rows: pd.DataFrame, /, **keys: Any) -> None:
        self._rows[table] += [keys | row for row in rows.to_dict("records")]

    def unsupported(self, analysis: str, instrument: str, reason: object) -> None:
        """Keep the first reason for which an instrument has no such analysis."""
        row = {"analysis": analysis, "instrument": instrument, "reason": str(reason)}
        if (analysis, instrument) not in self._declined:
            self._declined.add((analysis, instrument))
            self.add("unsupported", **row)

    def lacks_columns(self, analysis: str, instrument: str, *columns: str) -> None:
        named = [_OR.get(column, column) for column in columns]
        plural = "s" * (len(named) > 1)
        self.unsupported(
            analysis, instrument, f"Lacks the column{plural} {', '.join(named)}."
        )

    def merge(self, other: "Tables") -> None:
        for row in other._rows.pop("unsupported", []):
            self.unsupported(**row)
        for table, rows in other._rows.items():
            self._rows[table] += rows

    def frames(self) -> dict[str, pd.DataFrame]:
        """Return the tables that have rows."""
        return {name: pd.DataFrame(rows) for name, rows in self._rows.items() if rows}


_OR = {"effective_spread": "effective_spread (or bid and ask)"}
