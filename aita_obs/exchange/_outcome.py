"""What `fetch` and `record` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd

from aita_obs.core import counted
from aita_obs.exchange._time import milliseconds_of, show_span

_GAPS_SHOWN = 5
_OneMarket = TypeVar("_OneMarket", "Fetched", "Recorded")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _Outcome:
    exchange: str
    symbol: str
    simulated: bool
    folder: Path
    size_unit: str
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
    funding_rates : int or None
        How many the folder holds, if they were asked for.
    """

    kind: str
    start: pd.Timestamp
    end: pd.Timestamp
    rows: int
    added: int
    funding_rates: int | None

    def __repr__(self) -> str:
        lines = [
            f"{self.folder} holds {self.rows:,} {self.kind} of {self._market} "
            f"from {_shown(self.start, self.end)}, "
            f"{self.added:,} of them new."
        ]
        if self.funding_rates is not None:
            lines[0] += f" It has {counted(self.funding_rates, 'funding rate')}."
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
    snapshots, updates, trades : int
        Rows in the folder, from this run and earlier ones.
    gaps : DataFrame
        `table`, `start`, `end` and `reason` of each outage.
    """

    snapshots: int
    updates: int
    trades: int

    def __repr__(self) -> str:
        gaps = f"Gaps: {len(self.gaps):,}, listed in gaps.csv."
        return (
            f"{self.folder} holds {self.snapshots:,} snapshots, {self.updates:,} book "
            f"updates and {self.trades:,} trades of {self._market}. "
            f"{gaps if len(self.gaps) else 'No gaps.'}"
        )


@dataclass(frozen=True, repr=False, eq=False)
class Several(Generic[_OneMarket]):
    """A folder with a subfolder for each market. `universe` takes this for its path.

    Attributes
    ----------
    markets : dict
        The outcome for each symbol.
    """

    folder: Path
    markets: dict[str, _OneMarket]

    @property
    def summary(self) -> dict[str, Any]:
        markets = [outcome.summary for outcome in self.markets.values()]
        return {"folder": str(self.folder), "markets": markets}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        advice = f"For all together, pass --universe {self.folder}"
        return "\n".join([*map(repr, self.markets.values()), advice])


def _shown(start: pd.Timestamp, end: pd.Timestamp) -> str:
    return show_span(milliseconds_of(start), milliseconds_of(end))
