"""Calling the kernel: for one run in full, or for many that share their orders."""

from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np

from aita_obs.engine._kernel import advance
from aita_obs.engine._market import MarketArrays
from aita_obs.engine._missed import missed_returns
from aita_obs.engine._rules import reads_ranges, without_costs
from aita_obs.engine._simple import advance_if_simple
from aita_obs.engine._state import Logs, State, joined

_NO_STEPS = np.empty(0, np.int64)
# Fewer runs than this do not repay compiling the kernel for simple runs.
_WORTH_COMPILING = 8
# Logs are kept for as many runs at a time as this many orders allow.
_ORDERS_LOGGED = 200_000


@dataclass(frozen=True)
class Ledger:
    """What one run came to.

    Attributes
    ----------
    account : record of `ACCOUNT`
    positions : array of `POSITION`
    equity : array of shape (n_steps,), or empty if it was not asked for
        Marked at each close.
    fills, trades : arrays of `FILL` and `TRADE`
        In the order in which they were made, and in which they ended.
    """

    account: np.void
    positions: np.ndarray
    equity: np.ndarray
    fills: np.ndarray
    trades: np.ndarray

    @classmethod
    def of(
        cls,
        market: MarketArrays,
        orders: np.ndarray,
        rules: np.ndarray,
        state: State,
        logs: Logs,
    ) -> "Ledger":
        """Collect the first run of `state` and `logs`, which has reached its end."""
        account = state.accounts[0]
        account["missed_return_sum"] = missed_returns(
            market, orders, rules, state, logs
        )[0]
        # The rows that were never written take up no memory.
        fills = logs.fills[0, : account["fills"]]
        trades = logs.trades[0, : account["trades"]]
        return cls(account, state.positions[0], logs.equity[0], fills, trades)


def run_one(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    *,
    marked: bool = True,
    fills: bool = True,
) -> Ledger:
    """Trade `orders` under one record of `rules`, and keep its trades and `fills`.

    Unless `marked`, there is neither an equity curve nor a drawdown, and nothing costs
    time or memory for each step.
    """
    steps = np.arange(len(market.time)) if marked else _NO_STEPS
    traded = market.under(rules)
    room = len(orders) + partial_fills(traded)
    logs = Logs.empty(1, steps, room, fills=fills, trades=True, missed=True)
    return Ledger.of(market, orders, rules, _run(traded, orders, rules, logs), logs)


def partial_fills(market: MarketArrays) -> int:
    """Return the most fills that orders on ticks can have, beyond one each."""
    return 0 if market.ticks is None else len(market.ticks.fills)


def run_many(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    marked_steps: np.ndarray = _NO_STEPS,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `ACCOUNT` of each run of `rules`, and its equity at `marked_steps`.

    Without marked steps, the drawdown is not measured.
    """
    limits = bool(rules["limit_entries"].any())
    accounts, equity, traded = [], [], market.under(rules)
    for some in _few_at_a_time(rules, orders) if limits else [rules]:
        logs = Logs.empty(len(some), marked_steps, len(orders), missed=limits)
        state = _run(traded, orders, some, logs)
        if limits:
            missed = missed_returns(market, orders, some, state, logs)
            state.accounts["missed_return_sum"] = missed
        accounts.append(state.accounts)
        equity.append(logs.equity)
    return joined(accounts), np.concatenate(equity)


def trades_of_many(
    market: MarketArrays, orders: np.ndarray, rules: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the `TRADE` records of each run of `rules`, holding a few at a time."""
    traded = market.under(rules)
    for some in _few_at_a_time(rules, orders):
        logs = Logs.empty(len(some), _NO_STEPS, len(orders), trades=True)
        counts = _run(traded, orders, some, logs).accounts["trades"]
        yield from (row[:count] for row, count in zip(logs.trades, counts, strict=True))


def gross_accounts(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    net: np.ndarray,
) -> np.ndarray:
    """Return the accounts of the same runs with no costs, given those with costs.

    One instrument's signals make the same trades whatever they cost, unless the account
    is ruined, or fills on ticks. The net run has then compounded their returns already.
    """
    gross = net.copy()
    gross["cash"] = rules["cash"] * net["gross_growth"]
    again = np.ones(len(rules), np.bool_)
    alone = market.close.shape[1] == 1 and market.under(rules).ticks is None
    if alone and not rules["follows_weights"].any():
        low, high = market.lowest_close[0], market.highest_close[0]
        low, high = min(low, market.open.min()), max(high, market.open.max())
        # Unless one trade could lose half the account, the gross run is never ruined.
        again = (net["ruined"] > 0) | (rules["size"] * (high / low - 1) >= 0.5)
    if again.any():
        free = without_costs(rules[again])
        # Neighbours that differ only in their costs share one run.
        new = np.append(True, free[1:] != free[:-1])
        accounts, _ = run_many(market, orders, free[new])
        gross[again] = accounts[np.cumsum(new) - 1]
    return gross


def _few_at_a_time(rules: np.ndarray, orders: np.ndarray) -> list[np.ndarray]:
    step = max(1, _ORDERS_LOGGED // max(len(orders), 1))
    return [rules[first : first + step] for first in range(0, len(rules), step)]


def _run(
    market: MarketArrays, orders: np.ndarray, rules: np.ndarray, logs: Logs
) -> State:
    # The kernel checks no bounds.
    assert market.high.size or not reads_ranges(rules)
    state = State.initial(rules, market.close.shape[1])
    may_be_simple = (
        len(rules) >= _WORTH_COMPILING
        and market.close.shape[1] == 1
        and market.ticks is None
        and not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
    )
    if not (may_be_simple and advance_if_simple(market, orders, rules, state, logs)):
        advance(market, orders, rules, state, logs, 0, len(market.time), 0)
    return state
