"""How often the audit finds an edge where there is none, and where one is planted.

Name parts to run only those: `python -m benchmarks.calibration simulated planted`.
Every figure is seeded, and none depends on the machine's load.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

import aita_obs as ao
from aita_obs.core import Settings, no_progress
from aita_obs.research._models import as_model
from aita_obs.research._scored import Scored
from aita_obs.research._window import Window
from aita_obs.research.auditing._evidence import weigh
from aita_obs.research.auditing._subject import Subject
from aita_obs.research.auditing._verdict import AFTER_COSTS, LEVEL, Judgement
from benchmarks._timing import OKX
from tests.research.auditing.nulls import drifting, flipped

MARKETS, BARS = 200, 26_204
TRADING: dict[str, dict[str, Any]] = {
    "defaults": {},
    "hold 10 bars": {"hold_bars": 10},
    "hold 60 bars": {"hold_bars": 60},
    "until the next signal": {"exit": "next-signal"},
    "stop 5 bps, no target, hold 100": {"stop_loss_bps": 5, "hold_bars": 100},
    "target 5 bps, no stop, hold 100": {"take_profit_bps": 5, "hold_bars": 100},
}


def judged(market: pd.DataFrame, variants: Mapping[str, Any]) -> Iterator[dict]:
    """Score EC once, and judge each variant as `ao.audit` does, without its tables."""
    plain = Settings()
    window = Window.of(market, plain)
    scored = Scored.of(as_model("EC").bind(window.bars, plain), window, no_progress)
    for name, changes in variants.items():
        subject = Subject.of(scored, plain.updated(**changes))
        found = weigh(subject)
        judgement = Judgement(found, 1, subject.result.summary["net_profit"])
        yield {
            "variant": name,
            "p < 0.05": judgement.p_value < LEVEL,
            "after costs": judgement.verdict == AFTER_COSTS,
            "interval holds 0": found.edge_low_bps < 0 < found.edge_high_bps,
            "edge": found.edge_bps,
            "detectable": judgement.detectable_edge_bps,
        }


def report(
    title: str,
    market: Callable[[int], pd.DataFrame],
    variants: Mapping[str, Any],
    markets: int = MARKETS,
) -> None:
    rows = [row for seed in range(markets) for row in judged(market(seed), variants)]
    means = pd.DataFrame(rows).groupby("variant", sort=False).mean().round(3)
    print(f"\n{title}, {markets} markets\n{means.to_string()}", flush=True)


def simulated() -> None:
    report("Simulated, no edge", lambda seed: ao.simulate(BARS, seed), TRADING)


def real() -> None:
    bars = ao.load(OKX)

    def market(seed: int) -> pd.DataFrame:
        return flipped(bars.iloc[seed % 10 * BARS :][:BARS], seed)

    report("OKX BTC, signs flipped", market, TRADING)


def drift() -> None:
    for direction, bps in (("long", 0.5), ("short", -0.5)):
        report(
            f"Simulated, drift of {bps:+} bps a bar",
            lambda seed, bps=bps: drifting(ao.simulate(BARS, seed), bps),
            {f"{direction}, hold 10": {"direction": direction, "hold_bars": 10}},
        )


def planted() -> None:
    for bps in (0.5, 1, 1.5, 2, 20, 25, 30):
        report(
            f"Simulated, edge of {bps} bps planted",
            lambda seed, bps=bps: ao.simulate(BARS, seed, edge_bps=bps),
            {"defaults": {}},
            markets=50,
        )


def search() -> None:
    grid = {"percentile": [90, 95, 99], "hold_bars": [1, 2, 5, 10, 20]}
    rows = []
    for seed in range(100):
        sweep = ao.sweep(
            ao.simulate(BARS, seed),
            "EC",
            direction=["reversion", "momentum"],
            fee_bps=0,
            book_costs=False,
            **grid,
        )
        summary = ao.audit(sweep).summary
        rows.append(
            {
                "p < 0.05 without the allowance": summary["p_value_alone"] < LEVEL,
                "p < 0.05": summary["p_value"] < LEVEL,
                "SPA p < 0.05": summary["spa_p_value"] < LEVEL,
                "deflated Sharpe > 0.95": summary["deflated_sharpe"] > 1 - LEVEL,
                "probability of overfitting": summary["overfitting_probability"],
            }
        )
    print("\nBest of 30 settings, no edge and no costs, 100 markets")
    print(pd.DataFrame(rows).mean().round(3).to_string())


def main(*names: str) -> None:
    for part in (simulated, real, drift, planted, search):
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(*sys.argv[1:])
