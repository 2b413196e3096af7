"""The thirteen detectors beside scikit-learn and PyOD, on the paper window.

`--quick` leaves out the libraries' SOD and OPTICS, which take minutes.
"""

import sys
import warnings
from statistics import geometric_mean

import numpy as np
import pandas as pd
from pyod.models.cblof import CBLOF
from pyod.models.hbos import HBOS
from pyod.models.knn import KNN
from pyod.models.sod import SOD
from sklearn.cluster import DBSCAN, OPTICS, KMeans
from sklearn.covariance import EllipticEnvelope, EmpiricalCovariance, MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.detectors import DETECTORS, Scaling, forget_shared_work
from aita_obs.features import OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.signals import DetectorScorer
from benchmarks._data import PAPER_WINDOW, minutes_file, paper_flags
from benchmarks._timing import ROOT, Timing, show, time_call, time_python

SLOW = ("OPTICS", "SOD")
# scikit-learn's FastMCD takes ten starts for every 300 rows, and has no setting for it.
LIBRARY_STARTS = 10 * (26_204 // 300)


def real_rows(bars: Bars) -> np.ndarray:
    """Return 26,204 standardised rows: seven features of plain bars, and five lags."""
    features = OrderBookFeatures.of(bars)
    table = pd.DataFrame(features.rows(bars, 0, len(bars)), bars.index, features.names)
    table = table.drop(columns="inter_arrival")  # Constant on bars without gaps.
    lags = [
        table[["return", "range", "volume_deviation"]].shift(1),
        table[["return", "volume_deviation"]].shift(2),
    ]
    rows = pd.concat([table, *lags], axis=1)[PAPER_WINDOW["start"] :][:26_204]
    rows = np.ascontiguousarray(rows)
    return Scaling.of(rows).apply(rows)


def peers(eps: float, seed: int = 0) -> dict:
    """Return the cheapest call that gives each library's scores of its own rows."""
    random = {"random_state": seed}
    # In twelve dimensions, measuring every pair is quicker than the libraries' trees.
    brute = {"algorithm": "brute", "n_jobs": -1}
    return {
        "EE": lambda x: EllipticEnvelope(**random).fit(x).dist_,
        "MCD": lambda x: MinCovDet(support_fraction=0.95, **random).fit(x).dist_,
        "EC": lambda x: EmpiricalCovariance().fit(x).mahalanobis(x),
        "HBOS": lambda x: HBOS().fit(x).decision_scores_,
        "OC-SVM": lambda x: -OneClassSVM(nu=0.05).fit(x).decision_function(x),
        "DBSCAN": lambda x: DBSCAN(eps, min_samples=20, **brute).fit(x).labels_ == -1,
        "IsoF": lambda x: -IsolationForest(**random).fit(x).score_samples(x),
        "LOF": lambda x: (
            -LocalOutlierFactor(20, **brute).fit(x).negative_outlier_factor_
        ),
        "CBLOF": lambda x: CBLOF(**random).fit(x).decision_scores_,
        "K-Means": lambda x: KMeans(8, **random).fit_transform(x).min(axis=1),
        "OPTICS": lambda x: OPTICS(min_samples=20, **brute).fit(x).reachability_,
        "SOD": lambda x: SOD().fit(x).decision_scores_,
        "KNN": lambda x: KNN(n_neighbors=20, **brute).fit(x).decision_scores_,
    }


def time_ours(names: list[str], rows: np.ndarray, **params: int) -> Timing:
    def fit_in_turn() -> None:
        # Or a repeat would find the neighbours that the last one left.
        forget_shared_work()
        for name in names:
            ao.detector(name, **params).fit(rows)

    return time_call(fit_in_turn)


def whole_sample(rows: np.ndarray, quick: bool) -> None:
    seconds, ratios = {}, {}
    for name, peer in peers(ao.detector("DBSCAN").fit(rows).eps_).items():
        if quick and name in SLOW:
            show(name, time_ours([name], rows))
            continue
        peer(rows[:1000])  # PyOD compiles kernels too.
        theirs = time_call(lambda peer=peer: peer(rows), 1, warm=False)
        # Only the peers that take minutes are timed once.
        if name not in SLOW:
            theirs = time_call(lambda peer=peer: peer(rows), warm=False)
        seconds[name] = theirs.seconds
        ours = time_ours([name], rows)
        show(name, ours, theirs, "library")
        if name in ("EE", "MCD"):
            # This is the ratio that counts, as both then do the same search.
            ours = time_ours([name], rows, n_starts=LIBRARY_STARTS)
            show(f"{name}, with the library's starts", ours, theirs, "library")
        ratios[name] = theirs.seconds / ours.seconds
    least = min(ratios, key=ratios.get)
    print(
        f"Each of {len(ratios)} alone, at the same starts: geometric mean "
        f"{geometric_mean(ratios.values()):.1f}x; "
        f"the least is {least}, {ratios[least]:.1f}x"
    )
    eleven = [name for name in DETECTORS if name not in SLOW]
    total = Timing(sum(seconds[name] for name in eleven))
    show(
        "The eleven without SOD and OPTICS", time_ours(eleven, rows), total, "libraries"
    )
    total = None if quick else Timing(sum(seconds.values()))
    show("All thirteen", time_ours(list(DETECTORS), rows), total, "libraries")


def one_more_bar(name: str, bars: Bars) -> Timing:
    scorer = DetectorScorer(
        ao.detector(name), OrderBookFeatures.of(bars), ao.Settings()
    )
    positions = iter(range(7200, 7401))

    def step() -> None:
        position = next(positions)
        scorer.score(bars[: position + 1], position, no_progress)

    return time_call(step, 200)


def main() -> None:
    # PyOD warns that it ignores `algorithm`, but passes it on.
    warnings.filterwarnings("ignore", "algorithm parameter")
    bars = Bars.of(ao.load(minutes_file()), ao.Settings())
    whole_sample(real_rows(bars), "--quick" in sys.argv)
    steps = {name: one_more_bar(name, bars) for name in DETECTORS}
    slowest = max(steps, key=lambda name: steps[name].seconds)
    show(f"One more bar, slowest detector ({slowest})", steps[slowest])
    command = [ROOT / "run_backtest.py", "--model", "all", "--no-report"]
    show("--model all, causal, 26,204 bars", time_python([*command, *paper_flags()], 3))
    everything = time_python([*command, "--data", minutes_file()], 1, warm=False)
    show("--model all, causal, 262,080 bars", everything)


if __name__ == "__main__":
    main()
