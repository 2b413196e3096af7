"""Simulated inputs of one size, as objects and as files, each made on first use."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

import aita_obs as ao
from aita_obs.market import Universe
from aita_obs.market.ticks import Ticks

# Nothing was tuned on the markets of this seed.
SEED = 8_675
INSTRUMENTS = 4
EVENTS_A_BAR = 20


@dataclass
class Inputs:
    """A market of `bars` minutes with a five-level book, and what goes with it."""

    bars: int
    folder: Path

    @cached_property
    def simulation(self):
        return ao.simulation(self.bars, SEED)

    @property
    def market(self) -> pd.DataFrame:
        return self.simulation.bars

    @cached_property
    def market_file(self) -> Path:
        return self._saved("bars.parquet", self.market)

    @cached_property
    def csv_file(self) -> Path:
        self.market.to_csv(path := self.folder / "bars.csv")
        return path

    @cached_property
    def other_file(self) -> Path:
        return self._saved("other.parquet", self.simulation.other)

    @property
    def scores(self) -> pd.Series:
        return self.market["volume"].rename("score")

    @cached_property
    def scores_file(self) -> Path:
        return self._saved("scores.parquet", self.scores)

    @cached_property
    def trend(self) -> pd.Series:
        close = self.market["close"]
        return (0.5 * (close > close.rolling(240).mean())).rename("trend")

    @cached_property
    def trend_file(self) -> Path:
        return self._saved("trend.parquet", self.trend)

    @cached_property
    def funding(self) -> pd.Series:
        return pd.Series(1e-4, self.market.index[::480], name="funding_rate")

    @cached_property
    def funding_file(self) -> Path:
        return self._saved("funding.parquet", self.funding)

    @cached_property
    def events(self) -> pd.DataFrame:
        """When each planted shock of volatility began, on either listing."""
        shock = self.simulation.anomalies["volatility_shock"]
        starts = shock.index[shock & ~shock.shift(fill_value=False)]
        return pd.concat(
            pd.DataFrame({"instrument": name, "time": starts})
            for name in ("bars", "other")
        )

    @cached_property
    def events_file(self) -> Path:
        self.events.to_csv(path := self.folder / "events.csv", index=False)
        return path

    @cached_property
    def universe(self) -> Universe:
        return ao.simulate_universe(INSTRUMENTS, self.bars, SEED)

    @cached_property
    def universe_folder(self) -> Path:
        (folder := self.folder / "universe").mkdir()
        for name, table in self.universe.items():
            table.to_parquet(folder / f"{name}.parquet")
        return folder

    @cached_property
    def ticks(self) -> Ticks:
        """Book updates and trades, for as many bars of one second."""
        return ao.simulate_ticks(self.bars, SEED, rate=EVENTS_A_BAR).ticks

    @cached_property
    def tick_bars(self) -> pd.DataFrame:
        return ao.load(self.ticks)

    @cached_property
    def ticks_file(self) -> Path:
        return self.ticks.save(self.folder / "ticks.parquet")

    def _saved(self, name: str, table: pd.DataFrame | pd.Series) -> Path:
        pd.DataFrame(table).to_parquet(self.folder / name)
        return self.folder / name
