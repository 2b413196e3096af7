"""From a strategy and its ledger to a result."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine import (
    RELIABLE_DAYS,
    Ledger,
    Period,
    daily_returns,
    measure,
    run_one,
    without_costs,
)
from aita_obs.research._curves import Curves
from aita_obs.research._notes import charged, run_notes
from aita_obs.research._recipe import TICKS, python_only
from aita_obs.research._result import Result
from aita_obs.research._scored import Scored
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy, refuse_unknown_funding
from aita_obs.research.backtesting import (
    EdgeTest,
    InstrumentData,
    VetoEffect,
    by_instrument,
    trade_table,
)


def trade(
    scored: ScoredMarket, settings: Settings, ready: Sequence[int] | None = None
) -> Result:
    """Trade the scores, with no signal before each instrument's traded bar `ready`."""
    strategy = Strategy.of(scored, settings, ready)
    return result_from(strategy, strategy.run())


def result_from(strategy: Strategy, net: Ledger) -> Result:
    """Set the same run without costs, and buy-and-hold, beside a strategy's ledger."""
    scored, market, period = strategy.scored, strategy.market, strategy.period
    settings, day_ends = strategy.settings, period.day_ends
    cash = settings.cash
    if net.account["unknown_funding"]:
        refuse_unknown_funding(market)
    free = without_costs(strategy.rules)
    gross = run_one(market.arrays, strategy.orders, free, fills=False)
    benchmarks = {
        "benchmark": market.held(period, settings, 1.0),
        "stake_benchmark": market.held(period, settings, settings.size),
    }
    figures = measure(gross.account, net.account, net.equity[day_ends], cash, period)
    summary = summarise(
        scored,
        settings,
        period,
        {key: _plain(value) for key, value in figures.items()},
        flagged_pct=_flagged_pct(strategy),
        buy_hold_profit=float(benchmarks["benchmark"][-1] - cash),
        buy_hold_stake_profit=float(benchmarks["stake_benchmark"][-1] - cash),
    )
    equities = {"equity": net.equity, "gross_equity": gross.equity}
    curves: Mapping[str, pd.Series]
    if market.is_universe:
        curves = Curves(market.index, None, benchmarks, equities)
        instruments = _instruments(strategy, {}, {})
    else:
        instruments = _instruments(strategy, benchmarks, equities)
        curves = instruments[0].curves
    dates = pd.DatetimeIndex(period.dates.astype("M8[ns]"), name="date")
    held = benchmarks["benchmark"][day_ends]
    test = EdgeTest.of(instruments, settings, market.arrays.time, net, gross)
    notes = run_notes(strategy, net)
    if settings.causal and test.suspicion:
        # A function can pass every check of cutting the bars, and still hide a leak.
        summary["uses_future"] = None
        notes.append(f"Suspected look-ahead: {test.suspicion}.")
        warnings.warn(notes[-1], stacklevel=1)
    names = [window.name for window in market.windows]
    return Result(
        summary=summary,
        curves=curves,
        instruments=instruments,
        metadata=market.metadata,
        is_universe=market.is_universe,
        traded_names=market.traded_names,
        fill_records=net.fills,
        trade_records=net.trades,
        trades=partial(trade_table, net.trades, market.index, names),
        by_instrument=partial(
            by_instrument,
            market.windows,
            period.first_bars,
            gross.trades,
            net.trades,
            net.positions["funding"],
        ),
        returns=pd.Series(daily_returns(net.equity[day_ends], cash), dates),
        benchmark_returns=pd.Series(daily_returns(held, cash), dates),
        settings=settings,
        recipe=_recipe(strategy),
        features=scored.features,
        charged=charged(market, settings),
        notes=notes,
        edge_test=test,
        veto=VetoEffect.of(strategy, net) if scored.model.has_veto else None,
    )


def summarise(
    scored: ScoredMarket,
    settings: Settings,
    period: Period,
    figures: Mapping[str, Any],
    **more: Any,
) -> dict[str, Any]:
    """Return every summary key. The figures may be numbers, or arrays over runs."""
    market = scored.market
    time, zone = market.arrays.time, market.metadata.zone
    # None stands for "not verified".
    uses_future = False if scored.model.verified else None
    return {
        "model": scored.model.name,
        "protocol": settings.protocol,
        "uses_future": uses_future if settings.causal else True,
        "simulated": market.metadata.simulated,
        "start": pd.Timestamp(time[0], tz=zone),
        "end": pd.Timestamp(time[-1], tz=zone),
        "bars": len(time),
        **figures,
        **more,
        "periods_per_year": period.periods_per_year,
        "annual_figures_reliable": period.days >= RELIABLE_DAYS,
    }


def _plain(figure: np.ndarray) -> Any:
    # Two equal summaries compare equal only if their NaNs are one object.
    return np.nan if np.isnan(figure) else np.asarray(figure).item()


def _flagged_pct(strategy: Strategy) -> float:
    pairs = zip(strategy.decisions, strategy.ready, strict=True)
    judged = sum(np.count_nonzero(each.has_threshold[ready:]) for each, ready in pairs)
    flagged = sum(np.count_nonzero(each.flagged) for each in strategy.decisions)
    return float(100 * flagged / judged) if judged else np.nan


def _instruments(
    strategy: Strategy, shared: Mapping[str, np.ndarray], own: Mapping[str, np.ndarray]
) -> list[InstrumentData]:
    """Give each instrument its curves, with the account's too if it is the only one."""
    instruments = []
    for scored, decided in zip(
        strategy.scored.instruments, strategy.decisions, strict=True
    ):
        window, signals = scored.window, np.sign(decided.wanted).astype(np.int8)
        steps = {"flagged": decided.flagged, "signal": signals, **own}
        if strategy.follows_weights:
            steps["weight"] = decided.wanted.astype(np.float64)
        close = {"close": window.traded.close}
        # Instruments with a bar at every step share the clock's index.
        clock = strategy.market.index
        index = clock if len(window) == len(clock) else window.traded.index
        curves = Curves(index, decided.flags, close | dict(shared), steps)
        features = scored.model.features, _own_features(scored)
        instruments.append(InstrumentData(window, curves, *features))
    return instruments


def _own_features(scored: Scored) -> dict[str, np.ndarray] | None:
    model, window = scored.model, scored.window
    if not model.supplied:
        return None
    features = model.scorer.supplied_features(window.bars)
    return {name: values[window.first :] for name, values in features.items()}


def edge_test_of(strategy: Strategy, net: Ledger) -> EdgeTest:
    """Prepare a run for the test of an edge, without the rest of its result."""
    clock = strategy.market.arrays.time
    return EdgeTest.of(_instruments(strategy, {}, {}), strategy.settings, clock, net)


def _recipe(strategy: Strategy) -> dict[str, Any]:
    recipe = dict(strategy.scored.model.recipe)
    pairs = zip(strategy.decisions, strategy.ready, strict=True)
    if any(each.has_threshold[:ready].any() for each, ready in pairs):
        recipe = python_only(recipe, "the longer warm-up of a comparison")
    if strategy.market.ticks is not None:
        recipe = python_only(recipe, TICKS)
    return recipe
