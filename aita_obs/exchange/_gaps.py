"""A recording's list of its own outages."""

import csv
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from aita_obs.exchange._store import write_durably
from aita_obs.exchange._time import as_times
from aita_obs.market.stored import Span, spans_missing

GAPS_FILE = "gaps.csv"


class GapLog:
    """Keeps `gaps.csv` equal to the holes in what the tables cover, with a reason each.

    The tables are the authority, so a kill between the two writes loses only a reason.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / GAPS_FILE
        self._gaps: dict[str, list[Span]] = {}
        self._reasons: dict[tuple[str, int], str] = {}
        if self._path.exists():
            self._read_reasons()

    def explain(self, table: str, start: int, reason: str) -> None:
        """Give the reason for a gap that may turn out to begin at `start`."""
        self._reasons.setdefault((table, start), reason)

    def update(self, covered: dict[str, list[Span]]) -> None:
        """Rewrite the file if the tables' gaps have changed."""
        gaps = {
            name: spans_missing(spans, spans[0][0], spans[-1][1]) if spans else []
            for name, spans in covered.items()
        }
        if gaps != self._gaps:
            self._gaps = gaps
            text = self.table().to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%S.%fZ")
            write_durably(self._path, text.encode())

    def table(self) -> pd.DataFrame:
        found = sorted(
            (start, end, name)
            for name, spans in self._gaps.items()
            for start, end in spans
        )
        gaps = gap_table((start, end) for start, end, _ in found)
        gaps.insert(0, "table", [name for *_, name in found])
        reasons = [self._reasons.get((name, at), "Unknown") for at, _, name in found]
        return gaps.assign(reason=reasons)

    def _read_reasons(self) -> None:
        with self._path.open(encoding="utf-8", errors="replace", newline="") as file:
            for row in csv.DictReader(file):
                # The file is for people, who may have saved it from a spreadsheet.
                start = pd.to_datetime(row.get("start", ""), errors="coerce", utc=True)
                if not pd.isna(start) and row.get("reason") and row.get("table"):
                    self.explain(row["table"], start.value // 10**6, row["reason"])


def gap_table(spans: Iterable[Span]) -> pd.DataFrame:
    listed = list(spans)
    starts, ends = ([span[side] for span in listed] for side in (0, 1))
    return pd.DataFrame({"start": as_times(starts), "end": as_times(ends)})
