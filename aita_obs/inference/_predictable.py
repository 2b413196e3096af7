"""The part of a move that anyone could have seen coming from the latest prices."""

from functools import cache

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from aita_obs.market import PRICES, Bars

_PAST_BARS = (1, 2, 3, 5, 10, 30, 100)
_AVERAGED_BARS = (30, 100, 300, 1_000, 3_000)
_LAST_MOVE_QUANTILES = np.array([0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
# Finding the loaded libraries takes milliseconds.
_thread_pools = cache(ThreadpoolController)


def unexplained(targets: np.ndarray, bars: Bars, rows: np.ndarray) -> np.ndarray:
    """Take from `targets` all that the latest prices predict of them.

    Bounce and a pair's reversal are large, and anyone can see them coming honestly.

    Parameters
    ----------
    targets : array of shape (n_targets, n_rows)
    rows : int array of shape (n_rows,)
        The bar at whose close each column of `targets` is predicted.
    """
    inputs = _regressors(bars, rows)
    # On a busy machine, threads would wait a second for each other over these products.
    with _thread_pools().limit(limits=1, user_api="blas"):
        slopes = np.linalg.lstsq(inputs @ inputs.T, inputs @ targets.T)[0]
        return np.asarray(targets - slopes.T @ inputs)


def _regressors(bars: Bars, rows: np.ndarray) -> np.ndarray:
    """Return a row for each recent move, for each step in the last, and a constant."""
    close = np.log(bars.close)
    earlier = [np.append(np.full(n, close[0]), close[:-n]) for n in _PAST_BARS]
    earlier += _moving_averages(close)
    within = [name for name in PRICES if name != "close" and name in bars.columns]
    earlier += [np.log(bars.columns[name]) for name in within]

    # The table is filled in place, as copying it would take longer than the fit.
    inputs = np.empty((len(earlier) + len(_LAST_MOVE_QUANTILES) + 1, len(rows)))
    for row, prices in zip(inputs, earlier, strict=False):
        move = (close - prices)[rows]
        missing = np.isnan(move)
        move[missing] = 0
        usual = np.abs(move).sum() / max(len(rows) - np.count_nonzero(missing), 1)
        np.tanh(move / (usual or 1), out=row)
    last_move = (close - earlier[0])[rows]
    places = (_LAST_MOVE_QUANTILES * (len(rows) - 1)).astype(int)
    inputs[len(earlier) : -1] = last_move > np.sort(last_move)[places, None]
    inputs[-1] = 1
    return inputs


def _moving_averages(log_close: np.ndarray) -> list[np.ndarray]:
    """Return moving averages if prices return to them, as a pair's do, and else none.

    In a price that wanders they would fit a slow leak by chance, and so hide it.
    """
    span = _PAST_BARS[-1]
    as_a_walk = span * np.var(np.diff(log_close))
    if np.var(log_close[span:] - log_close[:-span]) > as_a_walk / 2:
        return []
    prices = pd.Series(log_close)
    return [prices.rolling(n, 1).mean().to_numpy() for n in _AVERAGED_BARS]
