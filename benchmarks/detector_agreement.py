"""How well each detector agrees with its library, and how often it flags noise."""

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.market import Bars
from benchmarks._data import minutes_file
from benchmarks.detectors import peers, real_rows

RUNS = {"EE": 4, "MCD": 4, "IsoF": 8, "SOD": 3}


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    count = len(a) // 20
    return (
        100
        * len(np.intersect1d(np.argsort(-a)[:count], np.argsort(-b)[:count]))
        / count
    )


def agreement(name: str, rows: np.ndarray, eps: float) -> str:
    ours, theirs = [], []
    for seed in range(RUNS.get(name, 1)):
        # SOD has no seed, but PyOD's depends on the order of the rows.
        order = np.arange(len(rows))
        if name == "SOD":
            order = np.random.default_rng(seed).permutation(order)
        ours.append(ao.detector(name, seed=seed).fit(rows).training_scores)
        theirs.append(peers(eps, seed)[name](rows[order])[np.argsort(order)])
    if name == "DBSCAN":
        return f"{((ours[0] > 1) != theirs[0]).sum()} rows differ in being noise"
    if name in RUNS:
        between = np.mean([overlap(a, b) for a in ours for b in theirs])
        among = np.mean([overlap(a, b) for a in theirs for b in theirs if a is not b])
        return f"{between:.0f}% of the top 5%; its own runs share {among:.0f}%"
    finite = np.isfinite(theirs[0])
    error = np.abs(ours[0] - theirs[0])[finite].max() / np.ptp(theirs[0][finite])
    return f"within {error:.0e} of the scores' range"


def main() -> None:
    rows = real_rows(Bars.of(ao.load(minutes_file()), ao.Settings()))[:4000]
    eps = ao.detector("DBSCAN").fit(rows).eps_
    market = ao.simulate(20_000)
    noise = pd.DataFrame(
        np.random.default_rng(0).normal(size=(20_000, 12)), market.index
    )
    for name in peers(eps):
        flagged = ao.backtest(market, name, features=noise).summary["flagged_pct"]
        print(f"| {name} | {agreement(name, rows, eps)} | {flagged:.1f}% |", flush=True)


if __name__ == "__main__":
    main()
