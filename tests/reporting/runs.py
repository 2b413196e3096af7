"""Runs built without the engine, from plain arithmetic."""

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine._state import FILL, TRADE
from aita_obs.market import BarMetadata, Bars
from aita_obs.research import Result
from aita_obs.research._window import Window
from aita_obs.research.backtesting import EdgeTest, InstrumentData

CASH = 1500.0


def make_run(
    bars=3000,
    freq="min",
    every=20,
    index=None,
    summary=None,
    source="bars.csv",
    simulated=False,
    cash=CASH,
    **fields,
):
    """A random walk, with a one-bar trade after one bar in `every` (0: never)."""
    if index is None:
        index = pd.date_range("2024-01-01", periods=bars, freq=freq, tz="UTC")
    bars = len(index)
    random = np.random.default_rng(0)
    close = pd.Series(100 * np.exp(random.normal(0, 1e-3, bars).cumsum()), index)
    entries = np.arange(1, bars - 1, every) if every else np.array([], int)
    side = random.choice([-1, 1], len(entries))
    entry, exit_ = close.to_numpy()[entries], close.to_numpy()[entries + 1]
    gain = side * (exit_ / entry - 1)
    trades = pd.DataFrame(
        {
            "entry_time": index[entries],
            "exit_time": index[entries + 1],
            "side": side,
            "entry_price": entry,
            "exit_price": exit_,
            "units": 500 / entry,
            "return_bps": 1e4 * gain,
            "costs_paid": 0.8,  # 16 bps of the stake of 500
            "net_profit": 500 * gain - 0.8,
            "exit_reason": "hold",
            "instrument": source,
        }
    )

    def account(profits):
        steps = np.zeros(bars)
        steps[entries + 1] = profits
        return CASH + steps.cumsum()

    score = random.pareto(2, bars)
    score[: bars // 10] = np.nan
    curves = pd.DataFrame(
        {
            "close": close,
            "score": score,
            "normalised": score / np.nanmax(score),
            "threshold": np.nanquantile(score, 0.95) / np.nanmax(score),
            "signal": 0,
            "flagged": False,
            "equity": account(trades["net_profit"]),
            "gross_equity": account(500 * gain),
            "benchmark": CASH * close / close.iloc[0],
            "stake_benchmark": 1000 + 500 * close / close.iloc[0],
        }
    )
    returns = daily(curves["equity"])
    profit = curves.iloc[-1] - CASH
    figures = {
        "model": "EC",
        "protocol": "causal",
        "start": index[0],
        "end": index[-1],
        "bars": bars,
        "ruined": False,
        "simulated": simulated,
        "uses_future": False,
        "long_trades": int((side > 0).sum()),
        "short_trades": int((side < 0).sum()),
        "flagged_pct": 100 * len(trades) / bars,
        "exposure_pct": 100 * len(trades) / bars,
        "gross_profit": profit["gross_equity"],
        "net_profit": profit["equity"],
        "costs": 0.8 * len(trades),
        "edge_bps": trades["return_bps"].mean(),
        "edge_se_bps": trades["return_bps"].sem(),
        "break_even_bps": trades["return_bps"].mean() / 2,
        "net_return_pct": 100 * profit["equity"] / CASH,
        "annual_return_pct": -12.3,
        "win_rate_pct": 100 * (trades["net_profit"] > 0).mean(),
        "profit_factor": 0.5 if every else np.nan,
        "max_drawdown_pct": 100 * (1 - curves["equity"].min() / CASH),
        "buy_hold_profit": profit["benchmark"],
        "sharpe": returns.mean() / returns.std() * 365**0.5 if every else np.nan,
        "periods_per_year": 365,
        "annual_figures_reliable": (index[-1] - index[0]).days >= 90,
        "stop_overshoot_bps": 0.0,
        "funding": 0.0,
        "missed_edge_bps": np.nan,
        "skipped_entries": 0,
    }
    times = index.as_unit("ns").asi8
    metadata = BarMetadata(
        interval_ns=int(times[1] - times[0]), source=source, simulated=simulated
    )
    seen = Bars.from_arrays(times, {"close": close.to_numpy()}, metadata, Settings())
    instruments = [InstrumentData(Window(seen, name=source), curves, None)]
    curves["flagged"] = False
    records = np.zeros(len(entries), TRADE)
    records["entry_step"], records["exit_step"] = entries, entries + 1
    records["side"], records["entry_price"], records["return"] = side, entry, gain
    records["entry_moment"] = records["exit_moment"] = 1
    records["stake"], records["costs"] = 500, 0.8
    test = EdgeTest(instruments, Settings(), times, records, np.empty(0, FILL), None)
    given = {
        "edge_test": test,
        "summary": figures | (summary or {}),
        "curves": curves,
        "trades": trades,
        "returns": returns,
        "benchmark_returns": daily(curves["benchmark"]),
        "settings": Settings(cash=cash),
        "instruments": instruments,
        "metadata": metadata,
        "is_universe": False,
        "traded_names": [source],
        "fill_records": np.empty(0, FILL),
        "trade_records": records,
        "by_instrument": pd.DataFrame(),
        "recipe": {},
        "features": ["return", "volume"],
        "charged": "Charged 8 bps a fill; no quotes: spread not included.",
        "notes": ["2 bad bars were dropped."],
    }
    return Result(**given | fields)


def daily(equity):
    last = equity.groupby(equity.index.tz_localize(None).normalize()).last()
    return last / last.shift(fill_value=CASH) - 1


def with_returns(returns, benchmark, model, periods=365, **fields):
    """A run whose daily returns are the ones given."""
    freq = "D" if periods == 365 else "B"
    dates = pd.date_range("2024-01-01", periods=len(returns), freq=freq)
    days = pd.Series(returns, dtype=float)
    sharpe = days.mean() / days.std() * periods**0.5 if days.std() else np.nan
    return make_run(
        30,
        returns=pd.Series(returns, dates, float),
        benchmark_returns=pd.Series(benchmark, dates, float),
        summary={"model": model, "periods_per_year": periods, "sharpe": sharpe}
        | {"annual_figures_reliable": len(returns) >= 90}
        | fields.pop("summary", {}),
        **fields,
    )
