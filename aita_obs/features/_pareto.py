"""Peaks over threshold: a generalised Pareto tail (ETP paper, equations 2 and 3)."""

import math
from dataclasses import dataclass

import numpy as np

# Two parameters fitted to fewer excesses than this say less than the sample itself.
_LEAST_EXCESSES = 5
# Values of log(1 + shape / scale * largest excess), among which the search starts.
_GRID = np.array([-30, -10, -4, -1, 1, 3, 6, 11, 18])


@dataclass(frozen=True)
class ParetoTail:
    """A maximum-likelihood fit to the excesses over `start`, and the level it gives.

    Attributes
    ----------
    start : float
        The paper's u: the percentile at which the tail begins.
    share : float
        Its zeta: the share of values above `start`.
    shape, scale : float
        Its xi, at least -1, and its beta. NaN where `level` is the sample's own
        percentile: the tail has under five values, or p is not in the tail.
    level : float
        Its q: exceeded with probability p. NaN without any value.
    """

    start: float
    share: float
    shape: float
    scale: float
    level: float

    @classmethod
    def of(cls, values: np.ndarray, p: float, tail: float = 0.05) -> "ParetoTail":
        """Fit the largest `tail` of the finite `values`."""
        values = np.asarray(values, dtype=np.float64)
        if not (finite := np.isfinite(values)).all():
            values = values[finite]
        if not len(values):
            return cls(*[math.nan] * 5)
        # One partition finds the percentile and the tail, quicker than `quantile`.
        rank = (len(values) - 1) * (1 - tail)
        top = np.sort(np.partition(values, int(rank))[int(rank) :])
        start = float(np.quantile(top[:2], rank % 1))
        # Ties that differ by rounding alone would give the likelihood a spike at zero.
        excesses = top[top > start + 1e-9 * abs(start)] - start
        share = len(excesses) / len(values)
        if len(excesses) < _LEAST_EXCESSES or p >= min(share, tail):
            level = float(np.quantile(values, 1 - p))
            return cls(start, share, math.nan, math.nan, level)
        shape, scale = _fit(excesses)
        with np.errstate(divide="ignore", over="ignore"):
            rarity = -np.log(p / share)
            excess = scale * (np.expm1(shape * rarity) / shape if shape else rarity)
        if p * len(values) >= 1:
            # A tail of a few clumps fits badly, and must not overshoot every value.
            excess = min(excess, excesses.max())
        return cls(start, share, shape, scale, float(start + excess))


def pareto_quantile(values: np.ndarray, p: float, tail: float = 0.05) -> float:
    """Return the level that `values` exceed with probability `p`, by equation 3.

    Where `p` is not below `tail`, or under five values lie in the tail, it is the
    sample's own percentile. NaN without a finite value.
    """
    return ParetoTail.of(values, p, tail).level


def _fit(excesses: np.ndarray) -> tuple[float, float]:
    from scipy.optimize import minimize_scalar

    largest = float(excesses.max())
    scaled = excesses / largest

    # Given shape / scale, the best shape has a closed form, so the search is in one
    # variable (Grimshaw's reduction). Below a shape of -1 the likelihood is unbounded.
    def profile(point: float) -> tuple[float, float, float]:
        ratio = math.expm1(point) or 1e-12
        mean_log = float(np.log1p(ratio * scaled).sum()) / len(scaled)
        shape = max(mean_log, -1.0)
        scale = shape / ratio
        return math.log(scale) + (1 + 1 / shape) * mean_log, shape, scale

    best = int(np.argmin([profile(point)[0] for point in _GRID]))
    bounds = _GRID[max(best - 1, 0)], _GRID[min(best + 1, len(_GRID) - 1)]
    found = minimize_scalar(
        lambda point: profile(point)[0], bounds=bounds, options={"xatol": 1e-5}
    )
    _, shape, scale = profile(found.x)
    return shape, scale * largest
