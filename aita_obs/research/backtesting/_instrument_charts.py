"""The charts of one instrument in a run: its price, fills, position and score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aita_obs.core import BPS
from aita_obs.market import FUNDING_RATE, PRICES
from aita_obs.market import Bars as MarketBars
from aita_obs.reporting.document import (
    BLUE,
    GREEN,
    INK,
    PINK,
    RED,
    SILVER,
    SKY,
    SLATE,
    Bars,
    Candles,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)
from aita_obs.research.backtesting._data import BacktestData
from aita_obs.research.backtesting._ledgers import InstrumentData


def instrument_charts(run: BacktestData) -> dict[str, "InstrumentCharts"]:
    """Return the charts of each instrument, by name. Each is made when first used."""
    return {each.name: InstrumentCharts(run, each) for each in run.instruments}


@dataclass(frozen=True)
class InstrumentCharts:
    """Its charts share their panels, which lets a page hold their data once."""

    run: BacktestData
    instrument: InstrumentData

    @cached_property
    def panels(self) -> list[Panel]:
        """The price with its trades, and what the trades were made on."""
        return [*self._shared, *self._funding()]

    @cached_property
    def close_up(self) -> Chart:
        """The price and its signals, with a pair's legs or else the volume."""
        price, *others = self._shared
        return Chart([price, *self._legs(), *others, *self._volume()])

    @cached_property
    def _shared(self) -> list[Panel]:
        return [self._price_panel(), *self._weight(), *self._score()]

    def _price_panel(self) -> Panel:
        instrument = self.instrument
        if instrument.window.legs:
            title, fills = f"Ratio {instrument.name}, and trades", self._trades()
        else:
            title = f"{instrument.name}: price" if self.run.is_universe else "Price"
            title += " and trades"
            # Supplied positions grow and shrink between their entries and exits.
            resized = instrument.follows_weights
            fills = self._fills(instrument.name) if resized else self._trades()
        return Panel(title, [self._price(instrument.bars), *fills], height=2.8)

    def _legs(self) -> Iterator[Panel]:
        legs = self.instrument.window.legs
        for name, bars in zip(self.run.traded_names, legs, strict=False):
            marks = [self._price(bars), *self._fills(name)]
            yield Panel(f"{name}: price and fills", marks, height=2)

    def _price(self, bars: MarketBars) -> Mark:
        if all(name in bars.columns for name in PRICES):
            return Candles("Price", self._traded(bars, PRICES))
        return Line("Close", self._traded(bars, ["close"])["close"], SLATE, width=1)

    def _trades(self) -> list[Points]:
        trades = self.run.trades
        trades = trades[trades["instrument"] == self.instrument.name]
        longs, shorts = trades[trades["side"] > 0], trades[trades["side"] < 0]
        kinds = [
            ("Exit", trades, "exit_", INK, "circle-open"),
            ("Long entry", longs, "entry_", GREEN, "triangle-up"),
            ("Short entry", shorts, "entry_", RED, "triangle-down"),
        ]
        return [self._markers(*kind) for kind in kinds if len(kind[1])]

    def _fills(self, name: str) -> list[Points]:
        fills = self.run.fills
        fills = fills[fills["instrument"] == name]
        kinds = [
            ("Bought", fills[fills["side"] > 0], "", GREEN, "triangle-up"),
            ("Sold", fills[fills["side"] < 0], "", RED, "triangle-down"),
        ]
        return [self._markers(*kind) for kind in kinds if len(kind[1])]

    def _markers(
        self, name: str, rows: pd.DataFrame, prefix: str, colour: str, shape: str
    ) -> Points:
        prices = rows.set_index(f"{prefix}time")[f"{prefix}price"]
        return Points(name, prices.tz_convert(self.run.zone), colour, shape=shape)

    def _weight(self) -> Iterator[Panel]:
        if self.instrument.follows_weights:
            wanted = Line("", 100 * self._curve("weight"), BLUE, filled=True)
            title = "Position wanted at each close, % of equity"
            yield Panel(title, [wanted], height=1.4)

    def _score(self) -> Iterator[Panel]:
        scores, threshold = self._curve("normalised"), self._curve("threshold")
        if scores.isna().all():
            return
        whose = (
            "The veto's normalised" if self.instrument.follows_weights else "Normalised"
        )
        marks = [Line("Score", scores, SKY, width=1), Line("Threshold", threshold, RED)]
        # One huge outlier would otherwise press the threshold flat against the axis.
        level = threshold[threshold > 0].median()
        if level < scores[np.isfinite(scores)].max() / 10:
            title = f"{whose} score, log scale"
            yield Panel(title, marks, height=1.8, log_values=True, lowest=level / 30)
        else:
            yield Panel(f"{whose} score", marks, height=1.8)

    def _funding(self) -> Iterator[Panel]:
        if FUNDING_RATE in self.instrument.bars.columns:
            rates = self._traded(self.instrument.bars, [FUNDING_RATE])[FUNDING_RATE]
            settled = Points("", rates[rates.abs() > 0] / BPS, PINK)
            title = "Funding rate, bps: a long pays it, and a short receives it"
            yield Panel(title, [Rule("", 0), settled], height=1.3)

    def _volume(self) -> Iterator[Panel]:
        if "volume" in self.instrument.bars.columns and not self.instrument.window.legs:
            volume = self._traded(self.instrument.bars, ["volume"])["volume"]
            yield Panel("Volume", [Bars("", volume, SILVER)], height=1.1)

    def _curve(self, name: str) -> pd.Series:
        return self.instrument.curves[name].tz_convert(self.run.zone)

    def _traded(self, bars: MarketBars, names: Sequence[str]) -> pd.DataFrame:
        index = self._curve("close").index
        columns = {name: bars.columns[name][-len(index) :] for name in names}
        return pd.DataFrame(columns, index, copy=False)
