"""What a run trades: one instrument, a pair or a universe, cut to `start` and `end`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings, TooLittleData
from aita_obs.engine import (
    MarketArrays,
    Period,
    buy_and_hold,
    changed,
    clock_of,
    rules_of,
)
from aita_obs.engine import ticks as tick_engine
from aita_obs.market import (
    BarMetadata,
    Bars,
    Pair,
    TradingDays,
    Universe,
    load,
    trading_days,
    utc_index,
)
from aita_obs.market import ticks as tick_data
from aita_obs.research._window import Window
from aita_obs.signals import Model


@dataclass(frozen=True, eq=False)
class BarsWithTicks:
    """A bar table, and the ticks on which its orders fill."""

    table: pd.DataFrame
    ticks: "tick_data.Ticks"


Loaded: TypeAlias = pd.DataFrame | Universe | Pair | BarsWithTicks


def loaded(market: Any, ticks: Any = None) -> Loaded:
    """Check a bar table or read a file. Any other market is checked already.

    Ticks given as the market make their own bars, and orders fill on them.
    """
    if isinstance(market, dict):
        raise InputError(
            "A dict is not a market. To trade several instruments in one account, "
            "pass ao.universe(the_dict)."
        )
    if isinstance(market, tick_data.Ticks) and ticks is None:
        ticks = market
    if ticks is None:
        checked = isinstance(market, Universe | Pair | BarsWithTicks)
        return market if checked else load(market)
    if isinstance(market, Universe | Pair):
        refuse_ticks_of_several()
    table = market.table if isinstance(market, BarsWithTicks) else load(market)
    return BarsWithTicks(table, tick_data.load_ticks(ticks))


@dataclass(frozen=True)
class Market:
    """A window on each instrument. A single instrument is a universe of one.

    Attributes
    ----------
    windows : tuple of Window
        For a pair there is one, on its ratio.
    is_universe : bool
        Whether the user passed a universe, and so gets a column for each instrument.
    leg_names : tuple of str
        For a pair, the names of the two instruments that its orders fill on.
    ticks : Ticks, optional
        What one instrument's orders fill on, in place of its bars.
    ranges : bool
        Whether `arrays` holds highs and lows.
    """

    windows: tuple[Window, ...]
    metadata: BarMetadata
    calendar: str | None = None
    is_universe: bool = False
    leg_names: tuple[str, ...] = ()
    ticks: "tick_data.Ticks | None" = None
    ranges: bool = True

    @classmethod
    def of(cls, market: Any, settings: Settings, ticks: Any = None) -> "Market":
        """Take whatever `backtest` takes as its market and its ticks."""
        market = loaded(market, ticks)
        if isinstance(market, BarsWithTicks) and not settings.causal:
            raise InputError(
                f"protocol={settings.protocol!r} fills at the signal's own close, and "
                "has no use for ticks. Leave one of them out."
            )
        return cls.of_loaded(market, settings)

    @classmethod
    def of_loaded(cls, market: Loaded, settings: Settings) -> "Market":
        if isinstance(market, BarsWithTicks):
            return replace(cls.of_loaded(market.table, settings), ticks=market.ticks)
        if isinstance(market, pd.DataFrame):
            return cls.of_window(
                Window.over(Bars.of(market, settings), settings), settings
            )
        if isinstance(market, Universe):
            return cls._of_universe(market, settings)
        ratio, *legs = (
            Bars.of(table, settings) for table in (market.ratio, *market.legs)
        )
        name = " / ".join(market.names)
        window = Window.over(ratio, settings, (*legs,), hedge=market.hedge, name=name)
        return replace(cls.of_window(window, settings), leg_names=market.names)

    @classmethod
    def of_window(cls, window: Window, settings: Settings) -> "Market":
        return cls((window,), window.bars.metadata, settings.calendar)

    @classmethod
    def _of_universe(cls, universe: Universe, settings: Settings) -> "Market":
        # All instruments start at one moment, even if their own zones differ.
        settings = settings.in_zone(universe.metadata.zone)
        windows, left_out = [], {}
        for name, table in universe.items():
            try:
                windows.append(
                    Window.over(Bars.of(table, settings), settings, name=name)
                )
            except TooLittleData as error:
                left_out[name] = f"{name}: {error}"
        if not windows:
            raise TooLittleData(next(iter(left_out.values())))
        notes = (
            *universe.metadata.notes,
            *(f"Left out {n}" for n in left_out.values()),
        )
        metadata = replace(universe.metadata, notes=notes)
        return cls(tuple(windows), metadata, settings.calendar, is_universe=True)

    def within(self, settings: Settings) -> "Market":
        """Cut the same bars to a `start` and an `end` inside the present ones."""
        windows = [
            Window.over(w.bars, settings, w.legs, hedge=w.hedge, name=w.name)
            for w in self.windows
            if _trades_between(w, settings)
        ]
        return replace(self, windows=tuple(windows))

    def model_for(self, model: Model, window: Window) -> Model:
        """Return the model that scores one of the windows."""
        if self.is_universe:
            return model.for_instrument(window.name)
        return model.for_pair(*window.legs) if window.legs else model

    def refuse_unusable(self, settings: Settings) -> None:
        """Raise `InputError` for settings that this kind of market cannot honour."""
        if self.leg_names:
            refuse_limits_on_a_pair(settings)
        if self.ticks is None:
            refuse_latency(settings)

    @property
    def traded_names(self) -> Sequence[str]:
        """The name of each column of `arrays`."""
        return self.leg_names or [window.name for window in self.windows]

    @property
    def bars(self) -> Bars:
        """The first instrument's bars, described as the whole market is."""
        return replace(self.windows[0].bars, metadata=self.metadata)

    @cached_property
    def arrays(self) -> MarketArrays:
        if self.ticks is None:
            return MarketArrays.of(self.windows, self.ranges)
        return tick_engine.TickMarket.with_feed(self.windows[0], self.ticks)

    @cached_property
    def index(self) -> pd.DatetimeIndex:
        """The clock: each time at which some instrument has a traded bar."""
        return utc_index(self.arrays.time)

    @cached_property
    def days(self) -> TradingDays:
        if len(self.windows) == 1:
            return self.windows[0].bars.days
        time = clock_of([window.bars.time for window in self.windows])
        return trading_days(time, self.metadata, self.calendar)

    def period(self, first_fills: Sequence[int]) -> Period:
        """Describe the steps from each instrument's first possible fill."""
        return Period.of(self.arrays, self.windows, self.days, first_fills)

    def held(self, period: Period, settings: Settings, size: float) -> np.ndarray:
        """Return buy-and-hold's equity, which the runs of a comparison share."""
        rules = changed(rules_of(settings), size=size)
        key = (period.first_bars, rules[0].item())
        if key not in self._held:
            self._held[key] = buy_and_hold(self.arrays, self.windows, period, rules)[0]
        return self._held[key]

    @cached_property
    def _held(self) -> dict[Any, np.ndarray]:
        return {}


def refuse_limits_on_a_pair(settings: Settings) -> None:
    if settings.uses_limits:
        raise InputError(
            "A pair cannot trade with limit orders: one leg might fill without the "
            "other. Leave entry and exit_order at 'market'."
        )


def refuse_ticks_of_several() -> NoReturn:
    raise InputError(
        "Ticks are those of one instrument, so a universe or a pair cannot fill on "
        "them. Leave ticks out, or pass that instrument's bars."
    )


def refuse_latency(settings: Settings) -> None:
    if settings.latency_ms:
        raise InputError(
            "latency_ms needs ticks, since bars do not show the moments after a close. "
            "Pass ticks= (--ticks), or use delay_bars."
        )


def _trades_between(window: Window, settings: Settings) -> bool:
    index = window.bars.index
    return bool(index.searchsorted(settings.start) < index.searchsorted(settings.end))
