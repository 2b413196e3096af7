"""Each feature as a Python call, as a command, and as its fastest peer does it."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.detectors import DETECTORS, Scaling
from aita_obs.features import OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.predictors import CLASSIFIERS
from benchmarks import detectors, labels, sweep

Work = Callable[[], object]


@dataclass(frozen=True)
class Feature:
    """`peer` prepares, outside the clock, the work that `peer_name` is timed on."""

    call: Work
    command: list[object] | None
    peer_name: str = ""
    peer: Callable[[], Work] | None = None
    exit_code: int = 0


def features(bars: int, seed: int, folder: Path) -> dict[str, Feature]:
    """Simulate a market with a book, store it in `folder`, and list the work on it."""
    made = ao.simulation(bars, seed)
    market, scores = made.bars, made.bars.volume.rename("score")
    market.to_parquet(parquet := folder / "bars.parquet")
    market.to_csv(csv := folder / "bars.csv")
    scores.to_frame().to_parquet(scores_file := folder / "scores.parquet")
    data = ["--data", parquet]
    quiet = ["backtest", "--no-report", *data]
    # A small market would end before a predictor's first fit.
    refit = min(10_080, bars * 2 // 3)
    width = len(OrderBookFeatures.of(Bars.of(market, ao.Settings())).names)
    limits = [ao.detector(name).max_rows(width) for name in DETECTORS]
    return {
        "load": Feature(
            partial(ao.load, csv),
            ["inspect", csv],
            "pandas",
            lambda: partial(pd.read_csv, csv, parse_dates=["time"], index_col="time"),
        ),
        "backtest": Feature(
            partial(ao.backtest, market, scores, direction="long"),
            [*quiet, "--scores", scores_file, "--direction=long"],
            "pandas and raptorbt",
            lambda: partial(threshold_and_trade, market, scores),
        ),
        **{
            name: Feature(
                partial(ao.backtest, market, name),
                [*quiet, f"--model={name}"],
                "library",
                partial(refits, market, [name]),
            )
            for name in DETECTORS
        },
        "labels": Feature(
            partial(labels.ours, market, made.other),
            None,
            "pandas",
            lambda: partial(plain_labels_and_features, market, made.other),
        ),
        **{
            model: Feature(
                partial(ao.backtest, market, model, predictor_refit_bars=refit),
                [*quiet, f"--model={model}", f"--predictor-refit-bars={refit}"],
            )
            for model in (f"{name}:POT" for name in CLASSIFIERS)
        },
        "compare": Feature(
            lambda: ao.compare(market).table,
            [*quiet, "--model=all"],
            "libraries",
            partial(refits, market, list(DETECTORS)),
        ),
        "sweep": Feature(
            lambda: ao.sweep(market, scores, direction="long", **sweep.GRID).table,
            [
                *("sweep", "--no-report", *data, "--scores", scores_file),
                *("--direction=long", "--percentile=90:99.5:0.5", "--hold=1:50"),
            ],
            "raptorbt",
            lambda: sweep.with_raptorbt(
                market, sweep.positions(market, scores, "long")
            ),
        ),
        "audit": Feature(partial(ao.audit, market), ["audit", "--no-report", *data]),
        "reports": Feature(
            lambda: saved(ao.backtest(market)),
            ["backtest", *data],
            "quantstats alone",
            lambda: partial(tearsheet, ao.backtest(market), folder),
        ),
        "compare, reports": Feature(
            lambda: saved(ao.compare(market)), ["backtest", "--model=all", *data]
        ),
        "study lob": Feature(
            lambda: saved(ao.study_lob(market)),
            ["study", "lob", *data],
            # Past a detector's limit its whole-sample fit is refused, and the rest run.
            exit_code=int(any(bars > limit for limit in limits)),
        ),
        "study etp": Feature(
            lambda: saved(ao.study_etp({"bars": market})), ["study", "etp", *data]
        ),
        "live": Feature(
            lambda: ao.PaperTrader("EC").update(market), ["live", "--replay", parquet]
        ),
    }


def saved(result) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)


def threshold_and_trade(market: pd.DataFrame, scores: pd.Series) -> None:
    flagged = scores > scores.rolling(7200, min_periods=300).quantile(0.95).shift()
    held = flagged.shift(fill_value=False).to_numpy(np.int8)
    sweep.with_raptorbt(market, held[:, None])()


def refits(market: pd.DataFrame, names: list[str]) -> Work:
    """Only fit the libraries on our windows: no features, new rows or trades."""
    bars = Bars.of(market, ao.Settings())
    rows = OrderBookFeatures.of(bars).rows(bars, 0, len(bars))
    windows = []
    for fit in (300, 600, *range(1440, len(bars), 1440)):
        window = rows[max(0, fit - 7200) : fit]
        window = window[~np.isnan(window).any(axis=1)]
        windows.append(Scaling.of(window).apply(window))
    peers = detectors.peers(ao.detector("DBSCAN").fit(windows[-1]).eps_)

    def fit_each() -> None:
        with warnings.catch_warnings(action="ignore"):
            for name in names:
                for window in windows:
                    peers[name](window)

    return fit_each


def plain_labels_and_features(market: pd.DataFrame, other: pd.DataFrame) -> None:
    labels.plain_labels(market, other)
    labels.plain_features(market)


def tearsheet(result, folder: Path) -> None:
    import quantstats

    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        quantstats.reports.html(
            result.returns,
            result.benchmark_returns.rename("hold"),
            output=str(folder / "tearsheet.html"),
        )
