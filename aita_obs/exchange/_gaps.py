"""A recording's list of its own outages."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.exchange._store import write_durably
from aita_obs.exchange._time import as_times, milliseconds_of
from aita_obs.market.stored import Span, spans_missing

GAPS_FILE = "gaps.csv"


class GapLog:
    """Keeps `gaps.csv` equal to the holes in what the tables cover, with a reason each.

    The tables are the authority, so a kill between the two writes loses only a reason.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / GAPS_FILE
        self._gaps: list[tuple[int, int, str]] | None = None
        self._reasons: dict[tuple[str, int], str] = {}
        if self._path.exists():
            self._read_reasons()

    def explain(self, table: str, start: int, reason: str) -> None:
        """Give the reason for a gap that may turn out to begin at `start`."""
        self._reasons.setdefault((table, start), reason)

    def update(
        self, covered: dict[str, list[Span]], down_until: dict[str, int]
    ) -> list[tuple[str, int, int, str]]:
        """Rewrite the file if the gaps have changed, and return the new ones.

        `down_until` has the recording's end for the tables that ended in an outage.
        """
        holes: dict[str, list[Span]] = {name: [] for name in covered}
        for name, spans in covered.items():
            if spans:
                end = max(spans[-1][1], down_until.get(name, 0))
                holes[name] = spans_missing(spans, spans[0][0], end)
        # A gap in the book is one in its updates too, and is listed once.
        holes["updates"] = sorted(set(holes["updates"]) - set(holes["book"]))
        gaps = sorted((*span, name) for name in holes for span in holes[name])
        if gaps == self._gaps:
            return []
        new = sorted(set(gaps) - set(self._gaps or ()))
        self._gaps = gaps
        text = self.table().to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%S.%fZ")
        write_durably(self._path, text.encode())
        return [
            (name, start, end, self._reason(name, start)) for start, end, name in new
        ]

    def table(self) -> pd.DataFrame:
        found = self._gaps or []
        gaps = gap_table((start, end) for start, end, _ in found)
        gaps.insert(0, "table", [name for *_, name in found])
        return gaps.assign(reason=[self._reason(name, at) for at, _, name in found])

    def _reason(self, table: str, start: int) -> str:
        """Return the last reason given up to `start`, as a gap may be partly filled."""
        if (table, start) not in self._reasons:
            earlier = [
                at for name, at in self._reasons if name == table and 0 < at < start
            ]
            self._reasons[table, start] = (
                self._reasons[table, max(earlier)] if earlier else "Unknown"
            )
        return self._reasons[table, start]

    def _read_reasons(self) -> None:
        with self._path.open(encoding="utf-8", errors="replace", newline="") as file:
            for row in csv.DictReader(file):
                # The file is for people, who may have saved it from a spreadsheet.
                start = pd.to_datetime(row.get("start", ""), errors="coerce", utc=True)
                if not pd.isna(start) and row.get("reason") and row.get("table"):
                    self.explain(row["table"], milliseconds_of(start), row["reason"])


def gap_table(spans: Iterable[Span]) -> pd.DataFrame:
    starts, ends = np.array(list(spans), dtype=np.int64).reshape(-1, 2).T
    return pd.DataFrame({"start": as_times(starts), "end": as_times(ends)})
