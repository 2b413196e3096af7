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
from benchmarks._timing import OKX, PAPER_WINDOW, show, time_call, time_python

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
import numpy as np, aita_obs as ao
table = ao.sweep(
    {str(OKX)!r}, percentile=np.linspace(90, 99.9, 100), hold_bars=range(1, 101),
    fee_bps=range(10), size=np.linspace(0.1, 1, 10), **{PAPER_WINDOW!r}
).table
assert len(table) == 1_000_000
"""


def positions(market: pd.DataFrame, scores: pd.Series, direction: str) -> np.ndarray:
    """Return the side held from each bar's open, with a column for each setting."""
    columns = []
    for percentile in PERCENTILES:
        result = ao.backtest(market, scores, percentile=percentile, direction=direction)
        filled = result.signals.shift().replace(0, np.nan)
        for hold in HOLDS:
            held = filled.ffill(limit=hold - 1) if hold > 1 else filled
            columns.append(held.fillna(0).to_numpy(np.int8))
    return np.array(columns).T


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
    show("A million settings, from the file", time_python(["-c", MILLION], 1, False))
    start, end = PAPER_WINDOW.values()
    market = ao.load(OKX).loc[start:end].iloc[:-1]
    scores = ao.backtest(market, "EC").scores
    for name, peer_of, direction in (
        ("vectorbt", with_vectorbt, "reversion"),
        ("raptorbt", with_raptorbt, "long"),
    ):
        ours = partial(ao.sweep, market, direction=direction, **GRID)
        run = peer_of(market, positions(market, scores, direction))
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
            show(f"1,000 settings, {direction}, {label}", timing, peer, name)
    for shape, grid in OTHER_SHAPES.items():
        timing = time_call(partial(ao.sweep, market, scores, **grid), 15)
        show(f"1,000 settings: {shape}", timing)


if __name__ == "__main__":
    main()
