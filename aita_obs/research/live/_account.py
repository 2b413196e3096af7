"""The engine's state between two updates, and its logs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from aita_obs.core import InputError
from aita_obs.engine import (
    Instrument,
    Ledger,
    Logs,
    MarketArrays,
    State,
    advance,
    joined,
    merge_orders,
    partial_fills,
)
from aita_obs.market import Growing

if TYPE_CHECKING:
    from aita_obs.research.live._ticks import LiveTicks


class Account:
    """Resumes the backtest's kernel on the newest bars alone.

    The latest step is provisional, and each update trades it again: only later may it
    turn out to have been the last of a session or of an instrument.

    Attributes
    ----------
    times, equity : Growing
        Each step's open, and the equity at its close.
    state : State
        After the latest step.
    ticks : LiveTicks, optional
        What orders fill on, in place of the bars.
    """

    def __init__(self, rules: np.ndarray) -> None:
        self.times, self.equity = Growing(np.int64), Growing(np.float64)
        self.state = self._settled = State.initial(rules, 0)
        self._rules = rules
        self.ticks: LiveTicks | None = None
        self._logs = Logs.empty(1, np.empty(0, np.int64), 0)

    @property
    def fills(self) -> np.ndarray:
        return np.asarray(self._logs.fills[0, : self.state.accounts["fills"][0]])

    @property
    def trades(self) -> np.ndarray:
        return np.asarray(self._logs.trades[0, : self.state.accounts["trades"][0]])

    @property
    def settled_fills(self) -> int:
        """How many of the fills came before the latest step."""
        return int(self._settled.accounts["fills"][0])

    @property
    def latest(self) -> int | None:
        """The time of the latest step, if any was traded yet."""
        return int(self.times.values[-1]) if len(self.times) else None

    @property
    def resumes_at(self) -> int | None:
        """The time from which `advance` needs the bars, if any were traded yet.

        It is a step before the latest, whose close a limit order may be set from.
        """
        return int(self.times.values[-2:][0]) if len(self.times) else None

    def advance(
        self, instruments: Sequence[Instrument], orders: Sequence[np.ndarray]
    ) -> tuple[MarketArrays, int]:
        """Trade each instrument's bars from `resumes_at`, given its orders since then.

        Return those bars, and how many steps came before them.
        """
        market, known = MarketArrays.of(instruments), min(len(self.times), 2)
        first, last = max(known - 1, 0), len(market.time)
        before = len(self.times) - known
        # An end that is known only now may lie before the first step.
        market = market._replace(scheduled=np.union1d(market.scheduled, [first]))
        merged = merge_orders(market, instruments, orders)
        if self.ticks is not None:
            market = self.ticks.under(market, instruments[0], known, before)
        self._make_room(market.close.shape[1], len(merged) + partial_fills(market))

        def trade(state: State, start: int, stop: int) -> np.ndarray:
            marked = np.arange(start, stop)
            logs = self._logs._replace(
                marked_steps=marked, equity=np.empty((1, len(marked)))
            )
            own = merged[slice(*np.searchsorted(merged["step"], [start, stop]))]
            advance(market, own, self._rules, state, logs, start, stop, before)
            return np.asarray(logs.equity[0])

        settled = trade(self._settled, first, last - 1)
        self.state = self._settled.copy()
        equity = np.append(settled, trade(self.state, last - 1, last))
        if known:
            self.equity.values[-1], equity = equity[0], equity[1:]
        self.times.extend(market.time[known:])
        self.equity.extend(equity)
        return market, before

    def ledger(
        self, market: MarketArrays, orders: np.ndarray, columns: np.ndarray
    ) -> Ledger:
        """Return the whole run, given all of its bars and orders.

        `columns` holds each instrument's place in `market`. This changes the logs, so
        it is for a copy of the account.
        """
        counts = self.state.accounts[["fills", "trades", "missed_entries"]][0].item()
        for log, count in zip(_records(self._logs), counts, strict=True):
            log["instrument"][0, :count] = columns[log["instrument"][0, :count]]
        positions = np.zeros((1, market.close.shape[1]), self.state.positions.dtype)
        positions[0, columns] = self.state.positions[0]
        state = State(self.state.accounts, positions)
        ledger = Ledger.of(market, orders, self._rules, state, self._logs)
        return replace(ledger, equity=self.equity.values)

    def fill_on(self, ticks: object) -> None:
        """Take more ticks. The first must come before any bar is traded."""
        from aita_obs.research.live._ticks import LiveTicks

        if self.ticks is None and len(self.times):
            raise InputError(
                "This trader has been filling on bars. Pass ticks from its first "
                "update on."
            )
        self.ticks = self.ticks or LiveTicks(self._rules)
        self.ticks.add(ticks)

    def _make_room(self, n_columns: int, n_orders: int) -> None:
        """Add positions for new instruments, and rows to the logs."""
        accounts, positions = self._settled
        if (new := n_columns - positions.shape[1]) > 0:
            added = State.initial(self._rules, new).positions
            self._settled = State(accounts, joined([positions[0], added[0]])[None])
        # Each open position and each resting order may still write what an order does.
        used = max(accounts["fills"][0], accounts["missed_entries"][0])
        needed = int(used) + n_orders + 2 * n_columns
        if needed > self._logs.trades.shape[1]:
            old, steps = self._logs, self._logs.marked_steps
            self._logs = Logs.empty(
                1, steps, 2 * needed, fills=True, trades=True, missed=True
            )
            for log, kept in zip(_records(self._logs), _records(old), strict=True):
                log[:, : kept.shape[1]] = kept


def _records(logs: Logs) -> tuple[np.ndarray, ...]:
    return logs.fills, logs.trades, logs.missed
