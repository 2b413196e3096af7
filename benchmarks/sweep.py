"""A thousand settings on the paper window beside two peers, and a million alone.

Our time is the whole public call, from the bar table and the scores to every summary
figure. The peers are handed their entries and exits ready-made, outside the clock, and
are asked only for return, drawdown and Sharpe.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import aita_obs as ao
from benchmarks._data import PAPER_WINDOW, minutes_file
from benchmarks._timing import show, time_call, time_python

PERCENTILES, HOLDS = np.linspace(90, 99.5, 20), range(1, 51)
GRID = {"percentile": PERCENTILES, "hold_bars": HOLDS}
OTHER_SHAPES = {
    "100 percentiles by 10 holds": {
        "percentile": np.linspace(90, 99.9, 100),
        "hold_bars": range(1, 11),
    },
    "fees": {"fee_bps": np.linspace(0, 10, 1000)},
    "stops, targets and holds": {
        "stop_loss_bps": range(5, 55, 5),
        "take_profit_bps": range(5, 55, 5),
        "hold_bars": range(3, 33, 3),
    },
    "five settings": {
        "percentile": range(90, 100, 2),
        "hold_bars": range(1, 11),
        "momentum_bars": range(1, 6),
        "direction": ["reversion", "momentum"],
        "delay_bars": [0, 1],
    },
}
MILLION = f"""
import sys, numpy as np, aita_obs as ao
table = ao.sweep(
    sys.argv[1], percentile=np.linspace(90, 99.9, 100), hold_bars=range(1, 101),
    fee_bps=range(10), size=np.linspace(0.1, 1, 10), **{PAPER_WINDOW!r}
).table
assert len(table) == 1_000_000
"""


def sides_held(signals: pd.Series | pd.DataFrame, hold: int) -> np.ndarray:
    """Return the side held from each bar's open, with a column for each instrument."""
    filled = pd.DataFrame(signals).shift().replace(0, np.nan)
    held = filled.ffill(limit=hold - 1) if hold > 1 else filled
    return held.fillna(0).to_numpy(np.int8)


def positions(market: pd.DataFrame, scores: pd.Series, **rule: str) -> np.ndarray:
    """Return the side held from each bar's open, with a column for each setting."""
    sweep = ao.sweep(market, scores, **GRID, **rule)
    if "entry" in rule:
        # The peer is told which limit orders filled, and need not find that out.
        held = (sweep.result(row).positions for row in sweep.table.index)
        return np.sign(np.column_stack(list(held))).astype(np.int8)
    signals = (sweep.result(row).signals for row in sweep.table.index[:: len(HOLDS)])
    return np.hstack([sides_held(each, hold) for each in signals for hold in HOLDS])


def changes(held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    before = np.vstack([np.zeros_like(held[:1]), held[:-1]])
    return held & ~before, before & ~held


def with_vectorbt(market: pd.DataFrame, sides: np.ndarray) -> Callable[[], Any]:
    import vectorbt as vbt

    signals = (*changes(sides > 0), *changes(sides < 0))

    def run() -> Any:
        portfolio = vbt.Portfolio.from_signals(
            market["close"],
            *signals,
            price=market["open"],
            size=500.0,
            size_type="value",
            fees=0.0008,
            init_cash=1e6,
            freq="1min",
        )
        portfolio.total_return(), portfolio.max_drawdown(), portfolio.sharpe_ratio()
        return portfolio

    return run


def with_raptorbt(market: pd.DataFrame, sides: np.ndarray) -> Callable[[], list[tuple]]:
    os.environ["RAPTORBT_NO_VERSION_CHECK"] = "1"
    import raptorbt

    names = ("open", "high", "low", "close", "volume")
    bars = [market.index.as_unit("ns").asi8, *(market[n].to_numpy() for n in names)]
    config = raptorbt.BacktestConfig(initial_capital=1e6, fees=0.0008)
    entries, exits = (np.ascontiguousarray(each.T) for each in changes(sides > 0))
    items = [
        raptorbt.BatchSingleItem(str(n), entries[n], exits[n], direction=1)
        for n in range(len(entries))
    ]

    def run() -> list[tuple]:
        results = raptorbt.batch_single_backtest(*bars, items, config)
        return [
            (m.total_return_pct, m.max_drawdown_pct, m.sharpe_ratio, m.total_trades)
            for m in (result.metrics for _, result in results)
        ]

    return run


def main() -> None:
    million = time_python(["-c", MILLION, minutes_file()], 1, False)
    show("A million settings, from the file", million)
    start, end = PAPER_WINDOW.values()
    market = ao.load(minutes_file()).loc[start:end].iloc[:-1]
    scores = ao.backtest(market, "EC").scores
    for name, peer_of, rule in (
        ("vectorbt", with_vectorbt, {"direction": "reversion"}),
        ("raptorbt", with_raptorbt, {"direction": "long"}),
        # raptorbt rests orders only from a Python callback on each bar. Its batch of
        # market orders is far quicker, so the race is against that.
        ("raptorbt", with_raptorbt, {"direction": "long", "entry": "limit"}),
    ):
        ours = partial(ao.sweep, market, **rule, **GRID)
        run = peer_of(market, positions(market, scores, **rule))
        table, made = ours(scores).table, run()
        # The race is fair only if both make the same trades.
        trades = table["long_trades"] + table["short_trades"]
        theirs = (
            [row[-1] for row in made] if name == "raptorbt" else made.trades.count()
        )
        np.testing.assert_allclose(theirs, trades, atol=1)
        del made
        peer = time_call(run, 2, warm=False)
        for model, label in ((scores, "scores given"), ("EC", "fitting EC too")):
            timing = time_call(lambda: ours(model).table, 15)  # noqa: B023
            show(
                f"1,000 settings, {', '.join(rule.values())}, {label}",
                timing,
                peer,
                name,
            )
    for shape, grid in OTHER_SHAPES.items():
        timing = time_call(partial(ao.sweep, market, scores, **grid), 15)
        show(f"1,000 settings: {shape}", timing)


if __name__ == "__main__":
    main()
