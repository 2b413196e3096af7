"""Put a backtest to the one test of an edge."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.inference import (
    Evidence,
    Holdings,
    estimate_spread,
    find_foresight,
    states_spread,
    weigh,
)
from aita_obs.market import Bars

_BPS = 1e-4
_AT_A_LEVEL = ("stop-loss", "take-profit")
_AFTER_THE_OPEN = (*_AT_A_LEVEL, "end-of-data", "session-end", "ruin")


@dataclass(frozen=True, eq=False)
class Traded:
    """One instrument's part in a run.

    Attributes
    ----------
    bars : Bars
        Those that were traded.
    trades : DataFrame
        Its rows of `Result.trades`.
    signals : array of shape (n_bars,)
    supplied : mapping of name to array of shape (n_bars,)
        All that came from the user: empty for a built-in model on built-in features.
    """

    name: str
    bars: Bars
    settings: Settings
    trades: pd.DataFrame
    signals: np.ndarray
    supplied: Mapping[str, np.ndarray]

    @cached_property
    def estimated_spread(self) -> float:
        """As a fraction of the price; NaN if the data states one or is too short."""
        if states_spread(self.bars):
            return math.nan
        return estimate_spread(self.bars, self.signals != 0)

    @cached_property
    def holdings(self) -> Holdings:
        trades, opens = self.trades, self.bars.columns.get("open")
        entry_bar, exit_bar = (
            np.searchsorted(self.bars.time, trades[end].array.as_unit("ns").asi8)
            for end in ("entry_time", "exit_time")
        )
        entry_price, exit_price = trades[["entry_price", "exit_price"]].to_numpy().T
        if opens is None or not self.settings.causal:
            entry, exit = 2 * entry_bar + 1, 2 * exit_bar + 1
        else:
            late = trades["exit_reason"].isin(_AFTER_THE_OPEN).to_numpy()
            entry = 2 * entry_bar
            exit = 2 * exit_bar + (late & (exit_price != opens[exit_bar]))
        return Holdings(
            bars=self.bars,
            entry=entry,
            exit=exit,
            entry_price=entry_price,
            exit_price=exit_price,
            weight=trades["side"].to_numpy(np.float64),
            cost=(trades["costs_paid"] / trades["units"].abs()).to_numpy()
            / entry_price,
            unstated_cost=np.full(len(trades), 2 * self._unstated_cost_a_fill()),
            left_at_level=trades["exit_reason"].isin(_AT_A_LEVEL).to_numpy(),
        )

    def _unstated_cost_a_fill(self) -> float:
        if not self.settings.book_costs or not self.estimated_spread > 0:
            return 0.0
        # Slippage is how users allow for a spread that their data lacks.
        return max(0.0, self.estimated_spread / 2 - self.settings.slippage_bps * _BPS)

    @property
    def longest_hold(self) -> int:
        """The bars that a trade may last, as set or as repeated signals made it."""
        lasted = (self.holdings.exit - self.holdings.entry) / 2
        usual = math.ceil(np.percentile(lasted, 90)) if len(lasted) else 1
        return max(self.settings.hold_bars, usual)


def evidence_of(parts: Sequence[Traded], settings: Settings) -> Evidence:
    """Test the trades of all instruments together."""
    return weigh(
        [part.holdings for part in parts],
        settings.seed,
        takes_profits=settings.take_profit_bps is not None,
    )


def suspicion_of(parts: Sequence[Traded], settings: Settings) -> str | None:
    """Return a clause on why the run seems to know the future, or None."""
    if not settings.causal:
        return "this protocol uses the future, so nobody could have traded it"
    if settings.trust_scores:
        return None
    for part in parts:
        found = part.supplied and find_foresight(
            part.bars,
            part.supplied,
            part.signals,
            delay_bars=settings.delay_bars,
            longest_hold=part.longest_hold,
            spread=_usual_spread(part),
            instruments=len(parts),
        )
        if found:
            where = f"on {part.name} " if len(parts) > 1 else ""
            return (
                f"{where}{found}; if every value was known at its bar's close and no "
                "fit saw later bars, pass trust_scores=True (--trust-scores)"
            )
    return None


def _usual_spread(part: Traded) -> float:
    columns = part.bars.columns
    if not states_spread(part.bars):
        return float(np.nan_to_num(part.estimated_spread))
    if "bid" in columns and "ask" in columns:
        return float(np.nanmedian(columns["ask"] / columns["bid"] - 1))
    return float(np.nanmedian(columns["effective_spread"]))
