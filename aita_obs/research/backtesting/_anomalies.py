"""Why each bar was flagged."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.features import FAMILIES, Features, OrderBookFeatures, Reading, reason
from aita_obs.market import Bars

_CURVES_SHOWN = ("score", "normalised", "signal")
_FEATURES_SHOWN = 3
_USUAL_BARS = 1440


def explain(
    runs: Sequence[Mapping[str, pd.Series]],
    features: Features,
    bars: Bars,
    settings: Settings,
) -> list[pd.DataFrame]:
    """List the flagged bars of each run's curves, with their odd features.

    The curves all cover the last of `bars`. A feature's `z` is its distance from its
    mean, in deviations. Both come from the last whole block of 1,440 bars, or from the
    bars so far until there is one; under the paper protocols, from the whole sample.
    """
    flags = np.array([curves["flagged"] for curves in runs])
    by_any = flags.any(axis=0)
    positions = len(bars) - flags.shape[1] + np.flatnonzero(by_any)
    odd = _most_out_of_line(_readings(positions, features, bars, settings), features)
    tables = []
    for curves, flagged in zip(runs, flags, strict=True):
        own = pd.DataFrame({name: curves[name][flagged] for name in _CURVES_SHOWN})
        table = own.astype({"signal": "int64"}).rename_axis("time").reset_index()
        tables.append(table.join(odd[flagged[by_any]].reset_index(drop=True)))
    return tables


def _most_out_of_line(readings: np.ndarray, features: Features) -> pd.DataFrame:
    value, mean, deviation = readings
    z = (value - mean) / deviation
    order = np.argsort(-np.nan_to_num(np.abs(z), nan=-1), axis=1, kind="stable")
    order = order[:, :_FEATURES_SHOWN]
    names = pd.Index(features.names)
    kinds = pd.Index([FAMILIES.get(name, "other") for name in features.names])
    columns = {}
    for place, column in enumerate(order.T, start=1):
        values = z[np.arange(len(z)), column]
        if place == 1:
            columns["kind"] = kinds[column].where(~np.isnan(values))
        columns[f"feature_{place}"] = names[column].where(~np.isnan(values))
        columns[f"z_{place}"] = values
    return pd.DataFrame(columns).assign(reason=_reasons(readings, order, features))


def _reasons(readings: np.ndarray, order: np.ndarray, features: Features) -> pd.Series:
    chosen = np.take_along_axis(readings, order[None], axis=2).transpose(1, 2, 0)
    names, built_in = features.names, isinstance(features, OrderBookFeatures)
    reasons = [
        reason(
            (Reading(names[n], *own) for n, own in zip(columns, bar, strict=True)),
            built_in=built_in,
        )
        for columns, bar in zip(order.tolist(), chosen.tolist(), strict=True)
    ]
    return pd.Series(reasons, dtype="str")


def _readings(
    positions: np.ndarray, features: Features, bars: Bars, settings: Settings
) -> np.ndarray:
    """Return values, usual means and deviations: shape (3, n_positions, n_features)."""
    found = np.empty((3, len(positions), len(features.names)))
    block = _USUAL_BARS if settings.causal else len(bars)
    starts, firsts = np.unique(positions // block * block, return_index=True)
    for start, here in zip(
        starts, np.split(np.arange(len(positions)), firsts[1:]), strict=False
    ):
        oldest = max(0, start - block)
        rows = features.rows(bars, oldest, min(start + block, len(bars)))
        found[0, here] = rows[positions[here] - oldest]
        if start or not settings.causal:
            found[1:, here] = _usual(rows[:block])[:, None]
        else:
            found[1:, here] = np.stack([_usual(rows[:n]) for n in positions[here]], 1)
    return found


def _usual(rows: np.ndarray) -> np.ndarray:
    """Return means and deviations. A feature that never varied has no deviation."""
    known = ~np.isnan(rows)
    count = known.sum(axis=0)
    with np.errstate(all="ignore"):
        mean = rows.sum(axis=0, where=known) / count
        deviation = np.sqrt(((rows - mean) ** 2).sum(axis=0, where=known) / count)
    varied = deviation > 1e-13 * np.abs(mean)
    return np.array([mean, np.where(varied, deviation, np.nan)])
