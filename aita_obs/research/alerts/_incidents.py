"""Flags that lie close together are one incident."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aita_obs.core import Rule

MERGE_MINUTES = 30.0
MERGE = Rule(float, "The longest pause within an incident.", least=0, most=10**7)
LONE_MARKET = ""
"""The name of a market that was passed by itself."""
_KEY = "aita_obs_alerts"
_TIMES = ("time", "end", "peak_time")
_TYPES = {"score": "float64", "kind": "str", "reason": "str"}


@dataclass
class Incident:
    """A run of flags. Times are the opens of bars, in nanoseconds since 1970 UTC.

    Attributes
    ----------
    time, end, peak_time : int
        The first flagged bar, the last so far, and the one with the highest score.
    score : float
        That highest score.
    kind, reason : str
        What was unusual about the first bar. They never change afterwards.
    """

    time: int
    end: int
    peak_time: int
    score: float
    kind: str
    reason: str

    def extend(self, time: int, score: float) -> None:
        self.end = time
        if score > self.score:
            self.peak_time, self.score = time, score


@dataclass(frozen=True)
class Coverage:
    """What was watched, which travels with a table of incidents in its `attrs`.

    Attributes
    ----------
    periods : mapping of str to (int, int)
        Each instrument's first open and last close, in nanoseconds since 1970 UTC.
    """

    periods: Mapping[str, tuple[int, int]]
    interval_ns: int = 0
    source: str = ""

    @classmethod
    def of(cls, table: Any) -> "Coverage":
        return cls(**getattr(table, "attrs", {}).get(_KEY, {"periods": {}}))

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        table.attrs[_KEY] = asdict(self)
        return table


class Findings(NamedTuple):
    """What came of watching one instrument."""

    incidents: Sequence[Incident]
    coverage: Coverage
    notes: Sequence[str]


def merge_span_ns(merge_minutes: float, interval_ns: int) -> int:
    """Return how far apart the flags of one incident may be. Neighbours always may."""
    return max(round(merge_minutes * 60e9), interval_ns)


def incident_starts(flag_times: np.ndarray, merge_ns: int) -> np.ndarray:
    """Return those of the sorted stamps of flags that begin an incident."""
    begins = np.ones(len(flag_times), dtype=bool)
    begins[1:] = np.diff(flag_times) > merge_ns
    return flag_times[begins]


def incident_table(found: Mapping[str, Findings]) -> pd.DataFrame:
    """List incidents by time. Those of a lone market name no instrument."""
    rows: list[dict[str, Any]] = [
        {"instrument": name, **asdict(incident)}
        for name, findings in found.items()
        for incident in findings.incidents
    ]
    table = pd.DataFrame(rows, columns=[*_TIMES, *_TYPES, "instrument"])
    table = table.astype({**_TYPES, "instrument": "str"})
    for name in _TIMES:
        table[name] = pd.to_datetime(table[name].astype("int64"), unit="ns", utc=True)
    table = table.sort_values(["time", "instrument"], ignore_index=True)
    if LONE_MARKET in found:
        table = table.drop(columns="instrument")
    table.attrs["notes"] = [
        f"{name}: {note}" if name else note
        for name, findings in found.items()
        for note in findings.notes
    ]
    periods = {
        name: period
        for name, findings in found.items()
        for period in findings.coverage.periods.values()
    }
    return replace(next(iter(found.values())).coverage, periods=periods).attach(table)
