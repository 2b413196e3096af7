"""Intervals on how several accounts differ, from drawing the same days for all."""

import numpy as np

from aita_obs.inference._blocks import resampled_blocks

FIGURES = ("return_pct", "max_drawdown_pct", "worst_day_pct")
FEWEST_DAYS = 8
_MOST_BLOCKS = 256


def account_figures(
    equity: np.ndarray, day_ends: np.ndarray, cash: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return an account's `FIGURES`, and those of 2,000 resampled histories.

    A history joins runs of days, drawn with replacement. Accounts on the same days and
    `seed` get the same draws, so their rows can be subtracted. With fewer than 8 days
    the draws are NaN.

    Parameters
    ----------
    equity : array of shape (n_bars,)
    day_ends : int array of shape (n_days,)
        The last bar of each day.
    """
    days = len(day_ends)
    length = max(round(days ** (1 / 3)) if days > 30 else 1, -(-days // _MOST_BLOCKS))
    # A ruined account has lost all, and can lose no more.
    logs = np.log(np.maximum(np.append(cash, equity) / cash, 1e-12))
    marks = np.append(0, day_ends + 1)
    blocks = []
    for first in range(0, days, length):
        own = marks[first : first + length + 1]
        path = logs[own[0] : own[-1] + 1] - logs[own[0]]
        fall = (np.maximum.accumulate(path) - path).max()
        blocks.append(
            [path[-1], path.max(), path.min(), fall, np.diff(logs[own]).min()]
        )
    summaries = np.array(blocks).T
    drawn = _joined(summaries[:, resampled_blocks(len(blocks), seed)])
    return _joined(summaries), drawn if days >= FEWEST_DAYS else drawn * np.nan


def _joined(blocks: np.ndarray) -> np.ndarray:
    """Return the figures of the history made by the blocks along the last axis."""
    gain, high, low, fall, worst_day = blocks
    before = np.cumsum(gain, axis=-1) - gain
    peaks = np.maximum.accumulate(before + high, axis=-1)
    earlier_peak = np.concatenate([0 * peaks[..., :1], peaks[..., :-1]], axis=-1)
    deepest = np.maximum(fall, earlier_peak - before - low).max(axis=-1)
    figures = [
        np.expm1(gain.sum(axis=-1)),
        -np.expm1(-deepest),
        np.expm1(worst_day.min(axis=-1)),
    ]
    return np.asarray(100 * np.stack(figures, axis=-1))
