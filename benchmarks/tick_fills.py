"""Fills from bars beside fills from ticks, and the detectors on a day of order flow.

    python -m benchmarks.tick_fills

A buy and a sell at every bar are traded both ways, with no fees. If the bar rules
flattered, they would earn more for each order sent than the ticks do.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

import aita_obs as ao
from benchmarks._data import LOBSTER, required

TRADES, BOOK = "bitflyer_trades.parquet", "bitflyer_book.parquet"
RULES = {
    "Market orders": {},
    "Limit entry": {"entry": "limit"},
    "Limit entry, 2 bps away": {"entry": "limit", "limit_offset_bps": 2},
    "Limit entry and exit": {"entry": "limit", "exit_order": "limit"},
    "Stop of 3 bps": {"stop_loss_bps": 3},
    "Target of 3 bps": {"take_profit_bps": 3},
}
# A stake this small hardly compounds, so the cash only keeps it at about 1,000 dollars
# or yen. Signals are far enough apart that no trade meets the next.
FREE = {"fee_bps": 0, "cash": 1e6, "size": 1e-3, "direction": "sign", "threshold": 0.5}
EVERY = 4


def signals(bars: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield each run's signals. Over the runs, each bar gets one buy and one sell."""
    for side, first in product((1, -1), range(EVERY)):
        sides = np.zeros(len(bars))
        sides[first:-EVERY:EVERY] = side
        yield sides


def arrives_to_rest(bars: pd.DataFrame) -> np.ndarray:
    """Say of each signal whether the next open is no better than its close."""
    move = (bars["open"].shift(-1) - bars["close"]).to_numpy()
    return np.concatenate([(sides * move >= 0)[sides != 0] for sides in signals(bars)])


def outcome(bars: pd.DataFrame, **settings: object) -> tuple[float, np.ndarray]:
    """Return the share of orders filled, and each signal's net profit in bps."""
    filled, profits = [], []
    for sides in signals(bars):
        result = ao.backtest(bars, pd.Series(sides, bars.index), **FREE, **settings)
        filled.append(len(result.trades) / np.count_nonzero(sides))
        trades = result.trades
        signal = np.flatnonzero(sides)
        before = bars.index.searchsorted(trades["entry_time"]) - 1
        own = np.searchsorted(signal, before, "right") - 1
        profits.append(10 * np.bincount(own, trades["net_profit"], len(signal)))
    return float(np.mean(filled)), np.concatenate(profits)


def bars_beside_ticks() -> None:
    quoted = ao.load(trades=required(TRADES), book=required(BOOK))
    trades, lobster = ao.load_ticks(required(TRADES)), ao.load_ticks(required(LOBSTER))
    print("Market, rule, % filled on bars and on ticks, bps on each, error of the gap")
    for name, ticks, bars in (
        ("GOOG", lobster, ao.load(lobster, interval="10s")),
        ("bitFlyer with quotes", trades, quoted),
        ("bitFlyer without", trades, ao.load(trades=required(TRADES))),
    ):
        for rule, settings in RULES.items():
            (bar_share, on_bars), (tick_share, on_ticks) = (
                outcome(bars, **settings, **more) for more in ({}, {"ticks": ticks})
            )
            error = np.std(on_bars - on_ticks) / np.sqrt(len(on_bars))
            print(
                f"| {name} | {rule} | {100 * bar_share:.0f} | {100 * tick_share:.0f} | "
                f"{on_bars.mean():+.2f} | {on_ticks.mean():+.2f} | {error:.2f} |"
            )
            if rule == "Limit entry" and ticks is trades:
                gap, rested = on_bars - on_ticks, arrives_to_rest(bars)
                print(
                    f"The gap is {gap[rested].mean():+.3f} on the {rested.mean():.0%} "
                    f"that rest on bars, and {gap[~rested].mean():+.2f} on the others."
                )


def detectors() -> None:
    ticks = ao.load_ticks(required(LOBSTER))
    bars = ao.load(ticks)
    common = {"fee_bps": 0, "hold_bars": 10, "break_intervals": 120}
    filling = {"ticks": ticks, "latency_ms": 5}
    on_bars, taker, maker = (
        ao.compare(bars, "all", **common, **how).results
        for how in ({}, filling, {**filling, "entry": "limit", "limit_bars": 10})
    )
    print("Detector, trades, edge on bars and on ticks, as taker and maker, % filled")
    for name in sorted(on_bars):
        edges = [runs[name].summary["edge_bps"] for runs in (on_bars, taker)]
        edges += [after_spread(runs[name].trades) for runs in (taker, maker)]
        cells = " | ".join(f"{edge:+.2f}" for edge in edges)
        filled = maker[name].summary["fill_rate_pct"]
        print(f"| {name} | {len(on_bars[name].trades)} | {cells} | {filled:.0f}% |")


def after_spread(trades: pd.DataFrame) -> float:
    stakes = trades["units"] * trades["entry_price"]
    return 1e4 * (trades["net_profit"] / stakes).mean()


def martingale() -> None:
    """Print what EC earns on simulated ticks, and how often an edge is found there."""
    markets = [ao.simulate_ticks(7200, seed, rate=20).ticks for seed in range(20)]
    for rule in ("Market orders", "Limit entry", "Limit entry and exit"):
        how = {"fee_bps": 0, "hold_bars": 10, "limit_bars": 10, **RULES[rule]}
        results = [ao.backtest(ticks, "EC", **how) for ticks in markets]
        edges = pd.Series([result.summary["edge_bps"] for result in results])
        verdicts = Counter(result.verdict for result in results)
        print(f"{rule}: {edges.mean():+.2f} ± {edges.sem():.2f} bps", dict(verdicts))


if __name__ == "__main__":
    bars_beside_ticks()
    detectors()
    martingale()
