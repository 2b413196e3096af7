"""A sweep's second kind of work: trading some rows that share their scores."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from aita_obs.core import InputError, Settings, TooLittleData, in_threads
from aita_obs.engine import (
    MONEY_SETTINGS,
    Period,
    buy_and_hold,
    changed,
    daily_returns,
    gross_accounts,
    joined,
    measure,
    merge_orders,
    rules_of,
    run_many,
    signal_orders,
    trades_of_many,
    without_costs,
)
from aita_obs.research._market import Market
from aita_obs.research._notes import setting_notes
from aita_obs.research._strategy import orders_for, refuse_unknown_funding
from aita_obs.research._trade import summarise
from aita_obs.research.parallel import Incidental
from aita_obs.research.sweeping._grid import Block
from aita_obs.research.sweeping._ranks import RankedScores
from aita_obs.signals import sides, vetoed

Wanted: TypeAlias = Literal["summary", "net", "gross"] | np.ndarray
"""The summary, daily returns, or sums over the blocks that start at these times."""
_SIDES_KEPT = 16
_BATCHES_A_THREAD = 4


@dataclass(frozen=True)
class TradingInputs:
    """What all trading shares. `values` holds each axis, with NaN for None."""

    markets: list[Market]
    ranked: list[RankedScores | InputError]
    values: Mapping[str, np.ndarray]
    threads: Incidental

    @cached_property
    def sides(self) -> Callable[[int, str, str, int], list[np.ndarray]]:
        """Return a market's sides under a protocol, direction and `momentum_bars`."""

        @lru_cache(_SIDES_KEPT)
        def under(
            place: int, protocol: str, direction: str, bars: int
        ) -> list[np.ndarray]:
            rule = Settings(protocol=protocol, direction=direction, momentum_bars=bars)
            return [sides(w.bars, w.first, rule) for w in self.markets[place].windows]

        return under


@dataclass(frozen=True)
class TradingPart:
    """Some rows of one block, for one model on one market."""

    ranked: int
    block: Block
    runs: range | np.ndarray
    wanted: Wanted = "summary"

    @property
    def positions(self) -> np.ndarray:
        runs = self.runs
        return np.arange(runs.start, runs.stop) if isinstance(runs, range) else runs


class _Batch(NamedTuple):
    """Consecutive rows with one threshold, which therefore share their orders."""

    rank: int
    rules: np.ndarray


def trade_rows(tables: TradingInputs, part: TradingPart) -> dict[str, Any] | InputError:
    """Return the `dates`, with the rows' `summary` and `notes`, `returns` or `sums`."""
    ranked, settings = tables.ranked[part.ranked], part.block.settings
    if isinstance(ranked, InputError):
        return ranked
    market = tables.markets[ranked.market_place]
    market.refuse_unusable(settings)
    scored = ranked.scored(market)
    try:
        first_fills, notes = scored.first_fills(ranked.has_threshold, settings)
    except TooLittleData as error:
        return error.with_traceback(None)
    period, count = market.period(first_fills), len(part.runs)

    places = part.block.places_of(part.positions)
    varied = {name: tables.values[name][places[name]] for name in places}
    varied.setdefault("percentile", np.full(count, settings.percentile))
    ranks = np.searchsorted(ranked.percentiles, varied["percentile"]) + 1
    rules = rules_of(settings, varied, follows_weights=ranked.weights is not None)
    orders_at = _orders_by_rank(tables, ranked, settings, int(ranks.min()))
    threads = tables.threads.value

    def each_batch(compute: Callable[..., Any], rules: np.ndarray) -> list[Any]:
        batches = list(_batches(ranks, rules, threads))
        return in_threads(
            lambda batch: compute(orders_at(batch.rank), batch.rules), batches, threads
        )

    if isinstance(part.wanted, np.ndarray):
        sums = each_batch(partial(_block_sums, market, part.wanted), rules)
        return {"dates": period.dates, "sums": np.concatenate(sums, axis=1)}
    if part.wanted != "summary":
        traded = without_costs(rules) if part.wanted == "gross" else rules
        found = each_batch(
            partial(run_many, market.arrays, marked_steps=period.day_ends), traded
        )
        day_equity = np.concatenate([equity for _, equity in found])
        return {
            "dates": period.dates,
            "returns": daily_returns(day_equity, rules["cash"]),
        }

    found = each_batch(partial(_accounts, market, period), rules)
    gross, net = (joined([each[n] for each in found]) for n in (0, 1))
    if net["unknown_funding"].any():
        refuse_unknown_funding(market)
    day_equity = np.concatenate([each[2] for each in found])
    figures = measure(gross, net, day_equity, rules["cash"], period)
    summary = summarise(
        scored,
        settings,
        period,
        # A copy frees the records behind a column that is a view of them.
        {key: np.ascontiguousarray(values) for key, values in figures.items()},
        flagged_pct=ranked.flagged_pct[ranks],
        **_buy_and_hold(market, period, part.block, rules, varied),
    )
    if "fee_bps" in varied:
        settings = settings.updated(fee_bps=float(varied["fee_bps"].min()))
    notes = [*ranked.notes, *notes, *setting_notes(settings)]
    return {"dates": period.dates, "summary": summary, "notes": notes}


def _orders_by_rank(
    tables: TradingInputs, ranked: RankedScores, settings: Settings, least: int
) -> Callable[[int], np.ndarray]:
    """Return a function that gives the orders of the bars that reach a rank."""
    market = tables.markets[ranked.market_place]
    if (weights := ranked.weights) is not None:

        def after_veto(rank: int) -> np.ndarray:
            pairs = zip(weights, ranked.ranks, strict=True)
            wanted = [
                vetoed(w, ranks >= rank, settings.veto_bars) for w, ranks in pairs
            ]
            return orders_for(market, wanted, settings, weights=True)

        return after_veto

    every_side = ranked.signs or tables.sides(
        ranked.market_place,
        settings.protocol,
        settings.direction,
        settings.momentum_bars,
    )
    own = [
        signal_orders(window, side * (ranks >= least), settings, ranks)
        for window, side, ranks in zip(
            market.windows, every_side, ranked.ranks, strict=True
        )
    ]
    orders = merge_orders(market.arrays, market.windows, own)
    ranks = np.ascontiguousarray(orders["rank"])
    return lambda rank: orders.compress(ranks >= rank)


def _batches(ranks: np.ndarray, rules: np.ndarray, threads: int) -> Iterator[_Batch]:
    """Cut the rows where their threshold changes, and into enough for all threads."""
    cuts = _BATCHES_A_THREAD * threads if threads > 1 else 1
    longest = math.ceil(len(rules) / cuts)
    edges = [0, *(np.flatnonzero(np.diff(ranks)) + 1).tolist(), len(ranks)]
    for start, end in pairwise(edges):
        for first in range(start, end, longest):
            yield _Batch(int(ranks[first]), rules[first : min(first + longest, end)])


def _accounts(
    market: Market, period: Period, orders: np.ndarray, rules: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    net, day_equity = run_many(market.arrays, orders, rules, period.day_ends)
    return gross_accounts(market.arrays, orders, rules, net), net, day_equity


def _block_sums(
    market: Market, starts: np.ndarray, orders: np.ndarray, rules: np.ndarray
) -> np.ndarray:
    arrays, sums = market.arrays, np.zeros((4, len(rules), len(starts)))
    block_of = np.maximum(np.searchsorted(starts, arrays.time, "right") - 1, 0)
    for row, trades in enumerate(trades_of_many(arrays, orders, rules)):
        blocks, stakes = block_of[trades["entry_step"]], trades["stake"]
        # Fees can wear a stake down until it rounds to zero.
        net = trades["return"] - trades["costs"] / np.where(stakes > 0, stakes, np.inf)
        held = trades["side"] * trades["bars_held"]
        for total, values in zip(
            sums, (None, trades["return"], net, held), strict=True
        ):
            total[row] = np.bincount(blocks, values, len(starts))
    return sums


def _buy_and_hold(
    market: Market,
    period: Period,
    block: Block,
    rules: np.ndarray,
    varied: Mapping[str, np.ndarray],
) -> dict[str, np.ndarray]:
    # Money is on the block's last axes, so consecutive rows repeat it in a cycle.
    lengths = dict(zip(block.axes, block.shape, strict=True))
    cycle = rules[: math.prod(lengths.get(name, 1) for name in MONEY_SETTINGS)]
    size = np.broadcast_to(varied.get("size", block.settings.size), len(rules))
    both = joined([changed(cycle, size=1), changed(cycle, size=size[: len(cycle)])])
    final = buy_and_hold(market.arrays, market.windows, period, both, marked=False)
    profits = (final[:, 0] - both["cash"]).reshape(2, -1)
    of_whole, of_stake = profits[:, np.arange(len(rules)) % len(cycle)]
    return {"buy_hold_profit": of_whole, "buy_hold_stake_profit": of_stake}
