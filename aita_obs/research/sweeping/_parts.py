"""A sweep's second kind of work: trading some rows that share their scores."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from aita_obs.core import InputError, Settings, TooLittleData, in_parts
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
from aita_obs.research.sweeping._ranks import MarketKey, RankedScores
from aita_obs.signals import sides, vetoed

Wanted: TypeAlias = Literal["summary", "net", "gross"] | np.ndarray
"""The summary, daily returns, or sums over the blocks that start at these times."""
_ROWS_SUMMED_TOGETHER = 32


@dataclass(frozen=True)
class TradingInputs:
    """What all trading shares. `values` holds each axis, with NaN for None."""

    markets: Mapping[MarketKey, Market]
    ranked: list[RankedScores | InputError]
    values: Mapping[str, np.ndarray]
    threads: Incidental


@dataclass(frozen=True)
class TradingPart:
    """Some rows of one block, for one model on one market."""

    market: MarketKey
    ranked: int
    block: Block
    runs: range | np.ndarray
    wanted: Wanted = "summary"

    @property
    def positions(self) -> np.ndarray:
        runs = self.runs
        return np.arange(runs.start, runs.stop) if isinstance(runs, range) else runs


def trade_rows(inputs: TradingInputs, part: TradingPart) -> dict[str, Any] | InputError:
    """Return the `dates`, with the rows' `summary` and `notes`, `returns` or `sums`."""
    ranked, settings = inputs.ranked[part.ranked], part.block.settings
    if isinstance(ranked, InputError):
        return ranked
    market = inputs.markets[part.market]
    market.refuse_unusable(settings)
    scored = ranked.scored(market)
    try:
        first_fills, notes = scored.first_fills(ranked.has_threshold, settings)
    except TooLittleData as error:
        return error.with_traceback(None)
    period, count = market.period(first_fills), len(part.runs)

    places = part.block.places_of(part.positions)
    varied = {name: inputs.values[name][places[name]] for name in places}
    varied.setdefault("percentile", np.full(count, settings.percentile))
    ranks = np.searchsorted(ranked.percentiles, varied["percentile"]) + 1
    rules = rules_of(settings, varied, follows_weights=ranked.weights is not None)
    rules["least_rank"] = ranks
    arrays, threads = market.arrays, inputs.threads.value
    groups = _with_orders(market, ranked, settings, rules)

    if isinstance(part.wanted, np.ndarray):
        sums = [_block_sums(market, part.wanted, *group) for group in groups]
        return {"dates": period.dates, "sums": np.concatenate(sums, axis=1)}
    nets, grosses, equities = [], [], []
    for orders, own in groups:
        own = without_costs(own) if part.wanted == "gross" else own
        accounts, equity = run_many(arrays, orders, own, period.day_ends, threads)
        nets.append(accounts)
        equities.append(equity)
        if part.wanted == "summary":
            grosses.append(gross_accounts(arrays, orders, own, accounts, threads))
    day_equity = np.concatenate(equities)
    if part.wanted != "summary":
        returns = daily_returns(day_equity, rules["cash"])
        return {"dates": period.dates, "returns": returns}

    gross, net = joined(grosses), joined(nets)
    if net["unknown_funding"].any():
        refuse_unknown_funding(market)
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


def _with_orders(
    market: Market, ranked: RankedScores, settings: Settings, rules: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield orders, and the consecutive `rules` that choose among them by rank."""
    thresholds = rules["least_rank"]
    if ranked.weights is not None:
        # A veto changes the orders around it, so each threshold needs its own.
        for own in np.split(rules, np.flatnonzero(np.diff(thresholds)) + 1):
            wanted = [
                vetoed(weights, ranks >= own["least_rank"][0], settings.veto_bars)
                for weights, ranks in zip(ranked.weights, ranked.ranks, strict=True)
            ]
            orders = orders_for(market, wanted, settings, weights=True)
            yield orders, changed(own, least_rank=0)
        return

    every_side = ranked.signs or [
        sides(w.bars, w.first, settings) for w in market.windows
    ]
    least = thresholds.min()
    each = [
        signal_orders(window, side * (ranks >= least), settings, ranks)
        for window, side, ranks in zip(
            market.windows, every_side, ranked.ranks, strict=True
        )
    ]
    yield merge_orders(market.arrays, market.windows, each), rules


def _block_sums(
    market: Market,
    starts: np.ndarray,
    orders: np.ndarray,
    rules: np.ndarray,
) -> np.ndarray:
    """Return what `Sweep.block_sums` yields, for the runs of `rules`."""
    arrays, sums = market.arrays, np.zeros((4, len(rules), len(starts)))
    block_of = np.maximum(np.searchsorted(starts, arrays.time, "right") - 1, 0)

    def add_up(first: int, last: int) -> None:
        each = trades_of_many(arrays, orders, rules[first:last])
        for row, trades in enumerate(each, first):
            blocks, stakes = block_of[trades["entry_step"]], trades["stake"]
            # Fees can wear a stake down until it rounds to zero.
            costs = trades["costs"] / np.where(stakes > 0, stakes, np.inf)
            gross, held = trades["return"], trades["side"] * trades["bars_held"]
            for place, values in enumerate((None, gross, gross - costs, held)):
                sums[place, row] = np.bincount(blocks, values, len(starts))

    in_parts(add_up, len(rules), _ROWS_SUMMED_TOGETHER)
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
