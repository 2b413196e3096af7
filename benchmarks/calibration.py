"""How often the verdict finds an edge where there is none, and where one is planted.

`python -m benchmarks.calibration` runs every part on 200 markets, which takes a while.
Name parts to run only those, and a number for fewer markets: `... spreads leaks 20`.
Every figure is seeded, and none depends on the machine's load.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.inference import AFTER_COSTS, LEVEL, SUSPECTED
from benchmarks._data import required
from tests.research.auditing import nulls

BARS = 26_204
FREE = {"fee_bps": 0, "book_costs": False}
TRADING: dict[str, dict[str, Any]] = {
    "defaults": {},
    "hold 10": {"hold_bars": 10},
    "hold 60": {"hold_bars": 60},
    "until the next signal": {"exit": "next-signal"},
    "stop 5 bps, hold 100": {"stop_loss_bps": 5, "hold_bars": 100},
    "target 5 bps, hold 100": {"take_profit_bps": 5, "hold_bars": 100},
    "limit entry, hold 5": {"entry": "limit", "hold_bars": 5},
    "limits 5 bps away, hold 5": {
        "entry": "limit",
        "exit_order": "limit",
        "limit_offset_bps": 5,
        "limit_bars": 3,
        "hold_bars": 5,
    },
}
# A part yields, for one seed, the name and the figures of each thing that it tries.
Rows = Iterator[tuple[str, Mapping[str, Any]]]


@cache
def okx() -> pd.DataFrame:
    return ao.load(required("okx_btc.parquet"))


@cache
def coins() -> dict[str, pd.DataFrame]:
    files = sorted(required("perpetuals_1m").iterdir())
    return {file.name.split("_")[0]: ao.load(file) for file in files}


def noise(seed: int) -> pd.DataFrame:
    return nulls.flipped(okx().iloc[seed % 10 * BARS :][:BARS], seed)


def noisy_coins(seed: int) -> dict[str, pd.DataFrame]:
    first = seed % 2 * 20_000
    return {
        n: nulls.flipped(bars.iloc[first:][:BARS], seed) for n, bars in coins().items()
    }


def judged(market: Any, model: Any = "EC", **settings: Any) -> dict[str, Any]:
    """A backtest carries the audit's own verdict, and is quicker without its tables."""
    result = ao.backtest(market, model, **settings)
    judgement, (low, high) = result.judgement, result.edge_interval
    return {
        "p < 0.05": judgement.p_value < LEVEL,
        "after costs": judgement.verdict == AFTER_COSTS,
        "suspected": judgement.verdict == SUSPECTED,
        "interval holds 0": low < 0 < high,
        "edge": judgement.evidence.edge_bps,
        "detectable": judgement.detectable_edge_bps,
    }


def no_edge(seed: int) -> Rows:
    markets = {
        "simulated": ao.simulate(BARS, seed),
        "OKX": noise(seed),
        "other coins": nulls.flipped([*coins().values()][seed % 8][:BARS], seed),
    }
    for name, market in markets.items():
        for trading, settings in TRADING.items():
            yield f"{name}: {trading}", judged(market, fee_bps=0, **settings)


def drift(seed: int) -> Rows:
    for direction, bps in (("long", 0.5), ("short", -0.5)):
        market = nulls.drifting(noise(seed), bps)
        yield direction, judged(market, direction=direction, hold_bars=10, fee_bps=0)


def spreads(seed: int) -> Rows:
    copied = nulls.bouncing(BARS, seed, 70, copied_opens=True)
    sticky = nulls.bouncing(BARS, seed, 50, repeats=0.77)
    yield "70 bps, stated", judged(copied.assign(effective_spread=0.007))
    yield "70 bps, not stated", judged(copied)
    yield "50 bps, stated", judged(sticky.assign(effective_spread=0.005), fee_bps=1)
    yield "50 bps, not stated", judged(sticky, fee_bps=1)
    yield "bid bars", judged(nulls.bid_bars(BARS, seed), fee_bps=0)


def leaks(seed: int) -> Rows:
    for name, arguments in nulls.leaks(noise(seed)).items():
        yield name, judged(**arguments)


def honest(seed: int) -> Rows:
    markets = {
        "OKX as it is": okx().iloc[seed % 10 * BARS :][:BARS],
        "other coins as they are": [*coins().values()][seed % 8],
        "noise": noise(seed),
        "bounce": nulls.bouncing(BARS, seed, 50, 0.77, copied_opens=seed % 2 == 0),
    }
    settings = {"hold_bars": (1, 10, 60)[seed % 3], "direction": "long"}
    for name, market in markets.items():
        for score in nulls.honest_scores(market).values():
            found = ao.backtest(market, score, **settings).judgement
            yield name, {"look-ahead suspected": found.suspicion is not None}


def planted(seed: int) -> Rows:
    for bps in (0.5, 1, 1.5, 2, 20, 25, 30):
        yield f"{bps} bps", judged(ao.simulate(BARS, seed, edge_bps=bps))


def searches(seed: int) -> Rows:
    grids: dict[str, dict[str, Any]] = {
        "160 rows": {
            "percentile": [90, 95, 97, 99],
            "hold_bars": [1, 2, 3, 5, 7, 10, 15, 20, 30, 60],
            "direction": ["reversion", "momentum", "long", "short"],
        },
        "stops of 1 to 20 bps": {"stop_loss_bps": range(1, 21), "hold_bars": 20},
    }
    for name, grid in grids.items():
        sweep = ao.sweep(noise(seed), "EC", **FREE, **grid)
        summary = ao.audit(sweep).summary
        walked = sweep.walk_forward().returns["walk_forward"]
        best = sweep.result(sweep.best).judgement
        yield (
            name,
            {
                "p < 0.05 alone": summary["p_value_alone"] < LEVEL,
                "p < 0.05": summary["p_value"] < LEVEL,
                "best row after costs": best.verdict == AFTER_COSTS,
                "SPA < 0.05": summary["spa_p_value"] < LEVEL,
                "deflated Sharpe > 0.95": summary["deflated_sharpe"] > 1 - LEVEL,
                "overfitting": summary["overfitting_probability"],
                "walk-forward profits": walked.add(1).prod() > 1,
            },
        )


def searched_edges(seed: int) -> Rows:
    market, score = noise(seed), nulls.random_score(noise(seed), seed)
    slow = nulls.planted(market, score, 10, over_bars=20)
    grid: dict[str, Any] = {"percentile": [90, 95, 97, 99], "hold_bars": [1, 5, 20]}
    grid |= {"direction": "long", **FREE}
    small = ao.simulate(BARS, seed, edge_bps=1)
    sweeps = {
        "10 bps, 12 rows": ao.sweep(slow, score, **grid),
        "10 bps, 48 rows with stops": ao.sweep(
            slow, score, stop_loss_bps=[None, 2, 5, 10], **grid
        ),
        "1 bps, alone": ao.sweep(small),
        "1 bps, size by fee": ao.sweep(small, size=[0.1, 0.5, 1], fee_bps=range(10)),
        "1 bps, percentile by hold": ao.sweep(
            small, percentile=range(85, 100), hold_bars=[1, 2, 3, 4]
        ),
    }
    for name, sweep in sweeps.items():
        yield name, {"p < 0.05": ao.audit(sweep).p_value < LEVEL}


def universes(seed: int) -> Rows:
    markets = noisy_coins(seed)
    for trading in ("defaults", "hold 60"):
        yield f"no edge, {trading}", judged(ao.universe(markets), **TRADING[trading])
    scores = {
        name: nulls.random_score(bars, 8 * seed + place)
        for place, (name, bars) in enumerate(markets.items())
    }
    edged = {n: nulls.planted(bars, scores[n], 0.3, 95) for n, bars in markets.items()}
    settings = {"direction": "long", "size": 0.1}
    everywhere = judged(ao.universe(edged), pd.DataFrame(scores), **settings)
    yield "0.3 bps planted, all eight", everywhere
    for name, bars in edged.items():
        yield "0.3 bps planted, one alone", judged(bars, scores[name], **settings)


def positions(seed: int) -> Rows:
    market = nulls.drifting(noise(seed), 0.1)
    close, score = market["close"], nulls.random_score(market, seed)
    weights = {
        "trend, long or flat": (close > close.rolling(200).mean()) * 1.0,
        "buying dips": np.clip(100 * (1 - close / close.rolling(2000).mean()), -1, 1),
        "random, mostly long": (score.rolling(20).mean() > 0.45) * 1.0,
    }
    for name, wanted in weights.items():
        yield name, judged(market, ao.positions(wanted), fee_bps=0)
    timed = nulls.planted(market, score, 0.5, percentile=50)
    wanted = (score > score.median()) * 1.0
    yield "timing of 0.5 bps a bar", judged(timed, ao.positions(wanted), fee_bps=0)


def report(part: Callable[[int], Rows], markets: int) -> None:
    names, rows = zip(
        *(row for seed in range(markets) for row in part(seed)), strict=True
    )
    means = pd.DataFrame(rows, list(names)).groupby(level=0, sort=False).mean()
    print(
        f"\n{part.__name__}, {markets} markets\n{means.round(3).to_string()}",
        flush=True,
    )


def main(*arguments: str) -> None:
    warnings.filterwarnings("ignore", "Suspected look-ahead")
    markets = next((int(each) for each in arguments if each.isdigit()), 200)
    names = [each for each in arguments if not each.isdigit()]
    parts = [no_edge, drift, spreads, leaks, honest, planted, searches, searched_edges]
    for part in [*parts, universes, positions]:
        if not names or part.__name__ in names:
            report(part, markets)


if __name__ == "__main__":
    main(*sys.argv[1:])
