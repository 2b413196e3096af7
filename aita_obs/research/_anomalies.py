"""Why each bar was flagged."""

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.features import FAMILIES, Features
from aita_obs.market import Bars

_FEATURES_SHOWN = 3
_USUAL_BARS = 1440


def explain(
    curves: pd.DataFrame, features: Features, bars: Bars, settings: Settings
) -> pd.DataFrame:
    """List the flagged bars of `curves`, the last of `bars`, with their odd features.

    A feature's `z` is its distance from its mean, in deviations. Both come from the
    last whole block of 1,440 bars, or from the bars so far until there is one; under
    the paper protocols, from the whole sample.
    """
    flagged = curves[curves["flagged"]]
    positions = len(bars) - len(curves) + np.flatnonzero(curves["flagged"])
    z = _z_scores(positions, features, bars, settings)
    order = np.argsort(-np.nan_to_num(np.abs(z), nan=-1), axis=1, kind="stable")
    names = pd.Index(features.names)
    kinds = pd.Index([FAMILIES.get(name, "other") for name in features.names])
    table = flagged[["score", "normalised", "signal"]].rename_axis("time").reset_index()
    for place, column in enumerate(order.T[:_FEATURES_SHOWN], start=1):
        values = z[np.arange(len(z)), column]
        if place == 1:
            table["kind"] = kinds[column].where(~np.isnan(values))
        table[f"feature_{place}"] = names[column].where(~np.isnan(values))
        table[f"z_{place}"] = values
    return table


def _z_scores(
    positions: np.ndarray, features: Features, bars: Bars, settings: Settings
) -> np.ndarray:
    z = np.empty((len(positions), len(features.names)))
    block = _USUAL_BARS if settings.causal else len(bars)
    starts, firsts = np.unique(positions // block * block, return_index=True)
    for start, here in zip(
        starts, np.split(np.arange(len(z)), firsts[1:]), strict=False
    ):
        oldest = max(0, start - block)
        rows = features.rows(bars, oldest, min(start + block, len(bars)))
        if start or not settings.causal:
            z[here] = _z(rows[positions[here] - oldest], rows[:block])
        else:
            z[here] = [_z(rows[bar], rows[:bar]) for bar in positions[here]]
    return z


def _z(rows: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return NaN for a feature that `usual` lacks, or in which it never varied."""
    count = np.sum(~np.isnan(usual), axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(usual, axis=0) / count
        deviation = np.sqrt(np.nansum((usual - mean) ** 2, axis=0) / count)
        return np.where(
            deviation > 1e-13 * np.abs(mean), (rows - mean) / deviation, np.nan
        )
