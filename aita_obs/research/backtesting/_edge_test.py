"""One run, put to the test of an edge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aita_obs.core import BPS, Settings
from aita_obs.engine import Ledger
from aita_obs.inference import (
    Evidence,
    Holdings,
    estimate_spread,
    evidence_of,
    find_foresight,
    mean_return_interval,
    stated_spread,
)
from aita_obs.research.backtesting._holdings import (
    holdings_of_positions,
    holdings_of_trades,
)
from aita_obs.research.backtesting._ledgers import InstrumentData


@dataclass(frozen=True, eq=False)
class EdgeTest:
    """A run's records, and what they show. Nothing is computed until it is asked for.

    Attributes
    ----------
    clock : int array
        The time of each of the engine's steps.
    trades, fills : arrays of the engine's records
    equity : array or None
        For supplied positions, the account's equity at the close before each fill.
    """

    instruments: Sequence[InstrumentData]
    settings: Settings
    clock: np.ndarray
    trades: np.ndarray
    fills: np.ndarray
    equity: np.ndarray | None

    @classmethod
    def of(
        cls,
        instruments: Sequence[InstrumentData],
        settings: Settings,
        clock: np.ndarray,
        net: Ledger,
        gross: Ledger | None = None,
    ) -> "EdgeTest":
        """For supplied positions, `net` must have its equity curve."""
        trades, fills, equity = net.trades, net.fills, None
        if instruments[0].follows_weights:
            equity = np.append(settings.cash, net.equity)[fills["step"]]
        elif gross and net.account["ruined"] and len(trades):
            # Costs that ruin the account must not hide the trades that would follow.
            rate = trades["costs"].sum() / trades["stake"].sum()
            trades = gross.trades.copy()
            trades["costs"] = rate * trades["stake"]
        return cls(instruments, settings, clock, trades, fills, equity)

    @cached_property
    def evidence(self) -> Evidence:
        settings = self.settings
        return evidence_of(
            self.holdings(),
            settings.seed,
            timing=self.equity is not None,
            takes_profits=bool(settings.take_profit_bps)
            or settings.exit_order == "limit",
        )

    def edge(self) -> dict[str, float]:
        """Return the trades, their mean gross return and its 95% interval."""
        holdings = self.holdings(with_spread=False)
        returns = np.concatenate([each.returns for each in holdings]) / BPS
        low, high = mean_return_interval(holdings, self.settings.seed).tolist()
        mean = returns.mean() if len(returns) else math.nan
        return {
            "trades": len(returns),
            "edge_bps": mean,
            "low_bps": low,
            "high_bps": high,
        }

    def holdings(
        self, *, with_spread: bool = True, by_trade: bool = False
    ) -> list[Holdings]:
        """Return each instrument's.

        Parameters
        ----------
        with_spread : bool
            Estimate a spread where the data states none, which takes some time.
        by_trade : bool
            Count even supplied positions in whole trades, as the summary's edge does.
        """
        fills, settings = self.fills, self.settings
        unstated = np.zeros(len(fills))
        if with_spread and settings.book_costs:
            # Slippage is how users allow for a spread that their data lacks.
            halves = np.fmax(
                self.estimated_spreads / 2 - settings.slippage_bps * BPS, 0
            )
            unstated = halves[fills["instrument"]] * (fills["maker"] == 0)
        found = []
        for place, each in enumerate(self.instruments):
            own = (fills["instrument"] == place) | bool(each.window.legs)
            if self.equity is None or by_trade:
                trades = self.trades[self.trades["instrument"] == place]
                held = holdings_of_trades(
                    each.window, self.clock, trades, fills[own], unstated[own]
                )
            else:
                held = holdings_of_positions(
                    each.window, self.clock, fills[own], self.equity[own], unstated[own]
                )
            found.append(held)
        return found

    @cached_property
    def estimated_spreads(self) -> np.ndarray:
        """For each instrument or leg; NaN if its data states one or is too short."""
        return np.array(
            [
                math.nan
                if stated_spread(bars)
                else estimate_spread(bars, each.curves["flagged"].to_numpy())
                for each in self.instruments
                for bars in each.window.traded_legs
            ]
        )

    @cached_property
    def suspicion(self) -> str | None:
        """A clause on why the run seems to know the future, or None."""
        if not self.settings.causal:
            return "this protocol uses the future, so nobody could have traded it"
        if self.settings.trust_scores:
            return None
        for place, each in enumerate(self.instruments):
            if each.own_features is not None and (found := self._foresight(place)):
                where = f"on {each.name} " if len(self.instruments) > 1 else ""
                return (
                    f"{where}{found}; if every value was known at its bar's close and "
                    "no fit saw later bars, pass trust_scores=True (--trust-scores)"
                )
        return None

    def _foresight(self, place: int) -> str:
        each, settings = self.instruments[place], self.settings
        supplied = {"the score": each.curves["score"].to_numpy()}
        if self.equity is not None:
            weight = each.curves["weight"]
            supplied["the position"] = weight.to_numpy()
            # A slow strategy that peeks gains only just after each of its few changes.
            changes = weight.diff().replace(0, np.nan)
            supplied["each change of position"] = changes.to_numpy()
        for name, values in (each.own_features or {}).items():
            supplied[f"the feature {name}"] = values
        # Repeated signals prolong a trade, so it can earn more than hold_bars.
        held = self.trades["bars_held"][self.trades["instrument"] == place]
        lasts = math.ceil(np.percentile(held, 90)) if len(held) else 1
        # Among many brief trades, a few long ones may hold most of the time.
        lasts = max(lasts, int(np.sum(held**2.0) / max(held.sum(), 1)))
        legs = each.window.traded_legs
        found = find_foresight(
            each.window.traded,
            supplied,
            each.curves["signal"].to_numpy(),
            delay_bars=settings.delay_bars,
            longest_hold=max(lasts, settings.hold_bars),
            spread=lambda: (
                sum(map(stated_spread, legs))
                + np.nansum(self.estimated_spreads[place : place + len(legs)])
            ),
            instruments=len(self.instruments),
        )
        return str(found or "")
