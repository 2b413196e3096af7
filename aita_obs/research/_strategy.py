"""From scores to the orders and the rules that the engine trades."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.engine import (
    Instrument,
    Ledger,
    Period,
    merge_orders,
    rules_of,
    run_one,
    signal_orders,
    weight_orders,
)
from aita_obs.market import FUNDING_RATE, Bars
from aita_obs.research._curves import PackedFlags
from aita_obs.research._market import Market
from aita_obs.research._scored import Scored
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.signals import sides, vetoed


@dataclass(frozen=True)
class Decisions:
    """What a run wants of one instrument, with a value for each of its traded bars.

    Attributes
    ----------
    flags : PackedFlags
        The scores and thresholds.
    flagged : bool array
    wanted : array
        At each close, a signal (-1, 0 or +1) or, for `positions`, a share of equity.
    has_threshold : bool array
    """

    flags: PackedFlags
    flagged: np.ndarray
    wanted: np.ndarray
    has_threshold: np.ndarray

    @classmethod
    def of(cls, scored: Scored, settings: Settings, ready: int = 0) -> "Decisions":
        """Flag bars and choose sides, with no signal before traded bar `ready`."""
        window, flags, weights = scored.window, scored.flags(settings), scored.weights
        flagged, has_threshold = flags.flagged, ~np.isnan(flags.level)
        flagged[:ready] = False
        if weights is None:
            wanted = sides(window.bars, window.first, settings, flags.scores) * flagged
        else:
            wanted = vetoed(weights, flagged, settings.veto_bars)
            wanted[:ready] = 0
        return cls(PackedFlags(flags), flagged, wanted, has_threshold)


@dataclass(frozen=True)
class Strategy:
    """A model's decisions on a market, under one set of settings.

    Attributes
    ----------
    decisions : sequence of Decisions
        One for each of the market's windows.
    ready : sequence of int
        For each, the traded bar before which no signal is taken.
    period : Period
    notes : sequence of str
        A sentence for each instrument that has too few bars to trade.
    """

    scored: ScoredMarket
    settings: Settings
    decisions: Sequence[Decisions]
    ready: Sequence[int]
    period: Period
    notes: Sequence[str]

    @classmethod
    def of(
        cls,
        scored: ScoredMarket,
        settings: Settings,
        ready: Sequence[int] | None = None,
    ) -> "Strategy":
        scored.market.refuse_unusable(settings)
        ready = ready or [0] * len(scored.instruments)
        decisions = [
            Decisions.of(each, settings, wait)
            for each, wait in zip(scored.instruments, ready, strict=True)
        ]
        has_threshold = [each.has_threshold for each in decisions]
        first_fills, notes = scored.first_fills(has_threshold, settings, ready)
        period = scored.market.period(first_fills)
        return cls(scored, settings, decisions, ready, period, notes)

    @property
    def market(self) -> Market:
        return self.scored.market

    @cached_property
    def follows_weights(self) -> bool:
        """Whether the model sets its positions itself, and gives no signals."""
        return any(each.weights is not None for each in self.scored.instruments)

    @cached_property
    def orders(self) -> np.ndarray:
        return self.orders_under(self.settings)

    @cached_property
    def rules(self) -> np.ndarray:
        return rules_of(self.settings, follows_weights=self.follows_weights)

    def orders_under(self, settings: Settings) -> np.ndarray:
        """Return the orders of the same decisions under another delay or protocol."""
        wanted = [each.wanted for each in self.decisions]
        return orders_for(self.market, wanted, settings, self.follows_weights)

    def run(self, settings: Settings | None = None, *, marked: bool = True) -> Ledger:
        """Trade the decisions, by default under the strategy's own settings."""
        if settings is None:
            return run_one(self.market.arrays, self.orders, self.rules, marked=marked)
        rules = rules_of(settings, follows_weights=self.follows_weights)
        return run_one(
            self.market.arrays, self.orders_under(settings), rules, marked=marked
        )


def orders_for(
    market: Market, wanted: Sequence[np.ndarray], settings: Settings, weights: bool
) -> np.ndarray:
    """Return the orders for each window's signals, or for its `weights`."""
    if weights:
        refuse_excess_weights(market.windows, wanted, settings)
    make = weight_orders if weights else signal_orders
    orders = [
        make(window, each, settings)
        for window, each in zip(market.windows, wanted, strict=True)
    ]
    return merge_orders(market.arrays, market.windows, orders)


def refuse_excess_weights(
    instruments: Sequence[Instrument], weights: Sequence[np.ndarray], settings: Settings
) -> None:
    """Raise `InputError` if the weights at some close add up to more than `max_gross`.

    Each array covers the last bars of its instrument.
    """
    times, changes = [], []
    for instrument, each in zip(instruments, weights, strict=True):
        # The position is closed with an instrument's last bar, whatever is wanted.
        sizes = np.abs(each)
        sizes[-1:] *= not instrument.ended
        moved = np.diff(sizes, prepend=0)
        times.append(
            instrument.bars.time[len(instrument.bars) - len(each) :][moved != 0]
        )
        changes.append(moved[moved != 0])
    gross = (
        pd.Series(np.concatenate(changes)).groupby(np.concatenate(times)).sum().cumsum()
    )
    # Adding up many changes leaves some rounding.
    if len(gross) and gross.max() > settings.max_gross * (1 + 1e-9):
        when = pd.Timestamp(gross.idxmax(), tz=instruments[0].bars.metadata.zone)
        raise InputError(
            f"The positions wanted at {when} add up to {gross.max():.6g} times equity, "
            f"long and short together, which is more than max_gross="
            f"{settings.max_gross:g}. Weights are shares of equity, so 0.25 is a "
            "quarter: scale them down, or raise max_gross (--max-gross)."
        )


def refuse_unknown_funding(market: Market) -> None:
    """Raise the error for a run that held a position where no funding rate is known."""
    raise InputError(
        f"A position is held where the funding rate is not known. "
        f"{' '.join(funding_gaps(market))} Give funding rates for all the bars, or set "
        "start and end inside that range."
    )


def funding_gaps(market: Market) -> list[str]:
    """Name, in a sentence each, the range of every instrument that lacks some rates."""
    sentences = []
    traded: list[tuple[Bars, int]] = [
        (bars, window.first)
        for window in market.windows
        for bars in window.legs or [window.bars]
    ]
    for name, (bars, first) in zip(market.traded_names, traded, strict=True):
        rates = bars.columns.get(FUNDING_RATE)
        if rates is not None and np.isnan(rates[first:]).any():
            known = bars.index[~np.isnan(rates)].tz_convert(market.metadata.zone)
            covered = (
                f"only {known[0]} to {known[-1]}" if len(known) else "none of its bars"
            )
            sentences.append(f"The funding of {name} covers {covered}.")
    return sentences
