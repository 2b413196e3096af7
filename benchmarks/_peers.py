"""The work of some features, as a user would do it with other libraries."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.detectors import Scaling
from aita_obs.features import OrderBookFeatures
from aita_obs.market import Bars
from benchmarks import detectors, labels, sweep


def threshold_and_trade(market: pd.DataFrame, scores: pd.Series) -> None:
    flagged = scores > scores.rolling(7200, min_periods=300).quantile(0.95).shift()
    held = flagged.shift(fill_value=False).to_numpy(np.int8)
    sweep.with_raptorbt(market, held[:, None])()


def refits(market: pd.DataFrame, name: str) -> Callable[[], None]:
    """Only fit the library on our windows: no features, new rows or trades."""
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
