"""Many instruments in one account: a sweep beside vectorbt, and time and memory.

Our time is the whole public call, from the tables and scores to every summary figure.
vectorbt is handed its entries and exits ready-made, outside the clock.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import aita_obs as ao
from benchmarks._data import optional
from benchmarks._timing import show, time_call, time_python
from benchmarks.sweep import changes, sides_held

PERCENTILES, HOLDS = np.linspace(90, 99.5, 10), range(1, 21)
YEAR = 525_600
EC_ON_MANY = """
import aita_obs as ao
result = ao.backtest(ao.simulate_universe({count}, bars={bars}), "EC", size=0.1)
assert len(result.by_instrument) == {count}
"""


def with_vectorbt(coins: Any, scores: pd.DataFrame) -> Callable[[], Any]:
    import vectorbt as vbt

    signals = [ao.backtest(coins, scores, percentile=p).signals for p in PERCENTILES]
    sides = np.hstack([sides_held(each, hold) for each in signals for hold in HOLDS])
    settings = len(PERCENTILES) * len(HOLDS)
    opens, close = (
        np.tile(np.column_stack([bars[name] for bars in coins.values()]), settings)
        for name in ("open", "close")
    )
    orders = (*changes(sides > 0), *changes(sides < 0))

    def run() -> Any:
        portfolio = vbt.Portfolio.from_signals(
            close,
            *orders,
            price=opens,
            size=500.0,
            size_type="value",
            fees=0.0008,
            init_cash=1e6,
            cash_sharing=True,
            group_by=np.repeat(np.arange(settings), len(coins)),
            freq="1min",
        )
        portfolio.total_return(), portfolio.max_drawdown(), portfolio.sharpe_ratio()
        return portfolio

    return run


def sweep_beside_vectorbt() -> None:
    real = optional("perpetuals_1m")
    coins = ao.universe(real) if real else ao.simulate_universe(8, bars=48_105)
    scores = ao.backtest(coins, "EC").scores
    # At this stake the limit on exposure never binds, so both make the same trades.
    ours = partial(ao.sweep, coins, percentile=PERCENTILES, hold_bars=HOLDS, size=0.1)
    run, table = with_vectorbt(coins, scores), ours(scores).table
    trades = table["long_trades"] + table["short_trades"]
    np.testing.assert_allclose(run().trades.count(), trades, atol=len(coins))
    peer = time_call(run, 1, warm=False)
    for model, label in ((scores, "scores given"), ("EC", "fitting EC too")):
        timing = time_call(partial(ours, model), 7)
        show(f"200 settings, 8 instruments, {label}", timing, peer, "vectorbt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["sweep", "growth"])
    only = parser.parse_args().only
    for count in (5, 50) if only != "sweep" else ():
        script = EC_ON_MANY.format(count=count, bars=YEAR)
        timing = time_python(["-c", script], 1, warm=count == 5)
        show(f"EC on {count} simulated instruments, a year of minutes each", timing)
    if only != "growth":
        sweep_beside_vectorbt()


if __name__ == "__main__":
    main()
