"""Calling the kernel: for one run in full, or for the accounts of many."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from aita_obs.core import in_threads
from aita_obs.engine._kernel import advance
from aita_obs.engine._market import MarketArrays
from aita_obs.engine._marks import with_close_ranges
from aita_obs.engine._missed import missed_returns
from aita_obs.engine._rules import reads_ranges, without_costs
from aita_obs.engine._specialised import specialised_kernel
from aita_obs.engine._state import Logs, State, joined

_NO_STEPS = np.empty(0, np.int64)
# Logs are kept for as many runs at a time as this many orders allow.
_ORDERS_LOGGED = 200_000
_BATCHES_A_THREAD = 4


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
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `ACCOUNT` of each run of `rules`, and its equity at `marked_steps`.

    A run takes the orders that reach its `least_rank`. Without marked steps, the
    drawdown is not measured.
    """
    traded, limits = market.under(rules), bool(rules["limit_entries"].any())
    specialised = specialised_kernel(traded, rules)
    if specialised and marked_steps.size:
        traded = with_close_ranges(traded, orders, rules)

    def run(batch: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        own, found = _orders_of(batch, orders), []
        for some in _few_at_a_time(batch, own) if limits else [batch]:
            logs = Logs.empty(len(some), marked_steps, len(own), missed=limits)
            state = _run(traded, own, some, logs, specialised or advance)
            if limits:
                missed = missed_returns(market, own, some, state, logs)
                state.accounts["missed_return_sum"] = missed
            found.append((state.accounts, logs.equity))
        return found

    cuts = _BATCHES_A_THREAD * threads if threads > 1 else 1
    found = in_threads(run, _batches(rules, math.ceil(len(rules) / cuts)), threads)
    accounts, equity = zip(*chain(*found), strict=True)
    return joined(accounts), np.concatenate(equity)


def trades_of_many(
    market: MarketArrays, orders: np.ndarray, rules: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the `TRADE` records of each run of `rules`, holding a few at a time."""
    traded = market.under(rules)
    kernel = specialised_kernel(traded, rules) or advance
    for batch in _batches(rules, len(rules)):
        own = _orders_of(batch, orders)
        for some in _few_at_a_time(batch, own):
            logs = Logs.empty(len(some), _NO_STEPS, len(own), trades=True)
            counts = _run(traded, own, some, logs, kernel).accounts["trades"]
            for trades, count in zip(logs.trades, counts, strict=True):
                yield trades[:count]


def gross_accounts(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    net: np.ndarray,
    threads: int = 1,
) -> np.ndarray:
    """Return the accounts of the same runs with no costs, given those with costs.

    Most runs have kept their gross cash on the side. The others are traded again.
    """
    # NumPy copies bytes many times faster than records.
    gross = net.view(np.uint8).copy().view(net.dtype)
    gross["cash"] = net["gross_cash"]
    again = (net["gross_differs"] > 0) | (net["ruined"] > 0) | rules["follows_weights"]
    again |= market.under(rules).ticks is not None
    if again.any():
        free = without_costs(rules[again])
        # Neighbours that differ only in their costs share one run.
        new = np.append(True, free[1:] != free[:-1])
        accounts, _ = run_many(market, orders, free[new], threads=threads)
        gross[again] = accounts[np.cumsum(new) - 1]
    return gross


def _batches(rules: np.ndarray, longest: int) -> list[np.ndarray]:
    """Cut the runs into batches that share their orders, of up to `longest` runs."""
    changes = np.flatnonzero(np.diff(rules["least_rank"])) + 1
    return [
        rules[first : min(first + longest, end)]
        for start, end in pairwise([0, *changes.tolist(), len(rules)])
        for first in range(start, end, longest)
    ]


def _orders_of(batch: np.ndarray, orders: np.ndarray) -> np.ndarray:
    least = batch["least_rank"][0]
    return orders.compress(orders["rank"] >= least) if least else orders


def _few_at_a_time(rules: np.ndarray, orders: np.ndarray) -> list[np.ndarray]:
    return _batches(rules, max(1, _ORDERS_LOGGED // max(len(orders), 1)))


def _run(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    logs: Logs,
    kernel: Callable[..., None] = advance,
) -> State:
    # The kernel checks no bounds.
    assert market.high.size or not reads_ranges(rules)
    state = State.initial(rules, market.close.shape[1])
    kernel(market, orders, rules, state, logs, 0, len(market.time), 0)
    return state
