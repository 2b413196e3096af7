"""Long series cut down to the points that can be seen."""

import numpy as np
import pandas as pd


def extremes(values: np.ndarray, buckets: int) -> np.ndarray:
    """Return the positions of both ends, and of each bucket's lowest and highest."""
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    size = -(-len(values) // buckets)
    padded = np.full(-(-len(values) // size) * size, np.nan)
    padded[: len(values)] = values
    rows = padded.reshape(-1, size)
    missing = ~np.isfinite(rows)
    starts = np.arange(0, len(padded), size)
    lows = starts + np.where(missing, np.inf, rows).argmin(axis=1)
    highs = starts + np.where(missing, -np.inf, rows).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], lows, highs]))


def broken_at_gaps(series: pd.Series, kept: np.ndarray) -> pd.Series:
    """Return the `kept` positions of a time series, with a NaN in each wide gap.

    No line is then drawn across a time without data.
    """
    if len(series) < 2:
        return series
    steps = np.diff(series.index.asi8)
    gaps = np.flatnonzero(steps > max(30 * np.median(steps), steps.sum() / 50))
    if len(gaps):
        kept = np.unique(np.concatenate([kept, gaps, gaps + 1]))
    after = np.searchsorted(kept, gaps) + 1
    return pd.Series(
        np.insert(series.to_numpy(dtype=float)[kept], after, np.nan),
        series.index[np.insert(kept, after, gaps)],
    )
