"""What `fetch` and `record` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.exchange._time import show_span

_GAPS_SHOWN = 5


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _Outcome:
    exchange: str
    symbol: str
    simulated: bool
    folder: Path
    gaps: pd.DataFrame

    @property
    def summary(self) -> dict[str, Any]:
        return vars(self) | {
            "folder": str(self.folder),
            "gaps": self.gaps.to_dict("records"),
        }

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def _market(self) -> str:
        return f"{self.exchange} {self.symbol}{' (simulated)' * self.simulated}"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Fetched(_Outcome):
    """What a folder holds of a range. `load` takes this in place of its path.

    Attributes
    ----------
    kind : {"candles", "trades"}
    start, end : Timestamp
        The range, cut to what had finished. `end` is exclusive.
    rows, added : int
        Rows in the range, and how many of them this call downloaded.
    gaps : DataFrame
        `start` and `end` of each stretch that the exchange did not serve and, for
        candles, how many `bars` it lacks.
    """

    kind: str
    start: pd.Timestamp
    end: pd.Timestamp
    rows: int
    added: int

    def __repr__(self) -> str:
        lines = [
            f"{self.folder} holds {self.rows:,} {self.kind} of {self._market} "
            f"from {_shown(self.start, self.end)}, "
            f"{self.added:,} of them new."
        ]
        if self.gaps.empty:
            return f"{lines[0]} No gaps."
        lines.append(f"Gaps, which {self.exchange} did not serve: {len(self.gaps):,}")
        length = self.gaps["end"] - self.gaps["start"]
        longest = self.gaps.loc[length.nlargest(_GAPS_SHOWN).index].sort_index()
        for gap in longest.to_dict("records"):
            bars = f" ({gap['bars']:,} missing)" if "bars" in gap else ""
            lines.append(f"  {_shown(gap['start'], gap['end'])}{bars}")
        if more := len(self.gaps) - len(longest):
            lines.append(f"  and {more:,} no longer than these")
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Recorded(_Outcome):
    """What a folder holds after `record`. `load` takes this in place of its path.

    Attributes
    ----------
    snapshots, trades : int
        Rows in the folder, from this run and earlier ones.
    gaps : DataFrame
        `table`, `start`, `end` and `reason` of each outage.
    """

    snapshots: int
    trades: int

    def __repr__(self) -> str:
        gaps = f"Gaps: {len(self.gaps):,}, listed in gaps.csv."
        return (
            f"{self.folder} holds {self.snapshots:,} snapshots and {self.trades:,} "
            f"trades of {self._market}. "
            f"{gaps if len(self.gaps) else 'No gaps.'}"
        )


def _shown(start: pd.Timestamp, end: pd.Timestamp) -> str:
    return show_span(start.value // 10**6, end.value // 10**6)
