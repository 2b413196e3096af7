"""What the recipes in `strategies/` give on real markets, as the manual's tables."""

import tomllib
from typing import Any

import aita_obs as ao
from benchmarks._data import required
from benchmarks._timing import ROOT
from strategies.own_labels import forecast
from strategies.trend_with_veto import trend


def recipe(name: str, market: Any, **changes: Any) -> ao.Result:
    keys = tomllib.loads((ROOT / "strategies" / f"{name}.toml").read_text())
    return ao.backtest(market, **keys | changes)


def row(label: str, result: ao.Result, *keys: str) -> None:
    figures = [f"{result.summary[key]:.2f}" for key in keys]
    cells = [label, f"{len(result.trades):,}", *figures, result.verdict]
    print(f"| {' | '.join(cells)} |", flush=True)


def as_taker_and_maker() -> None:
    keys = ("fill_rate_pct", "edge_bps", "edge_se_bps", "missed_edge_bps")
    orders = {
        "market": {"entry": "market", "exit_order": "market"},
        "limit entry": {"exit_order": "market"},
        "both limit": {},
    }
    for venue in ("okx", "binance"):
        bars = ao.load(required("two_venues") / f"{venue}_eth.parquet")
        for label, changes in orders.items():
            result = recipe("patient_maker", bars, **changes)
            row(f"{venue}, {label}", result, *keys, "net_return_pct")


def other_recipes() -> None:
    coins = ao.universe(required("perpetuals_1m"), funding=required("funding"))
    venues = [
        required("two_venues") / f"{name}_eth.parquet" for name in ("okx", "binance")
    ]
    minutes = ao.load(required("okx_btc.parquet"))
    hours = ao.load(required("perpetuals_1h") / "BTC_USDT_USDT-1h-futures.feather")
    against_the_move = -minutes["close"].pct_change(5)
    vetoed = ao.positions(trend, veto="EC")
    runs = {
        "universe.toml": recipe("universe", coins),
        "pair.toml": recipe("pair", ao.pair(*venues)),
        "signed_forecast.toml": recipe(
            "signed_forecast", minutes, model=against_the_move
        ),
        "own_labels.py": ao.backtest(
            minutes, forecast, direction="sign", hold_bars=3, fee_bps=5
        ),
        "trend_with_veto.py, no veto": ao.backtest(
            hours, ao.positions(trend), fee_bps=5
        ),
        "trend_with_veto.py": ao.backtest(
            hours, vetoed, percentile=99, veto_bars=24, fee_bps=5
        ),
    }
    for label, result in runs.items():
        row(
            label,
            result,
            "edge_bps",
            "edge_se_bps",
            "net_return_pct",
            "max_drawdown_pct",
        )


if __name__ == "__main__":
    as_taker_and_maker()
    print()
    other_recipes()
