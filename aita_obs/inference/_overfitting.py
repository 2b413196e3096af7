"""Three measures of what a search costs. Returns have dates on the first axis."""

import math
from itertools import combinations
from statistics import NormalDist

import numpy as np

_NORMAL = NormalDist()
_MOST_GROUPS = 16
_DAYS_FOR_BLOCKS = 100
_CELLS_AT_ONCE = 2**18


def luck_sharpe(variance: float, tried: int) -> float:
    """Return the expected best of `tried` Sharpe ratios whose true value is zero.

    Bailey and López de Prado (2014), "The Deflated Sharpe Ratio", equation 1.
    """
    if tried < 2:
        return 0.0
    near, far = (-_NORMAL.inv_cdf(1 / n) for n in (tried, tried * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far)


def deflated_sharpe(
    sharpe: float, luck: float, periods: int, skew: float, kurtosis: float
) -> float:
    """Return the confidence that the true Sharpe ratio is above `luck`.

    Both ratios are per period, not annual, and a normal law has `kurtosis` 3.
    """
    variance = 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2
    if not variance > 0:
        return math.nan
    return _NORMAL.cdf((sharpe - luck) * math.sqrt((periods - 1) / variance))


def overfitting(returns: np.ndarray) -> tuple[float, float]:
    """Return how often the best of half the dates does badly on the other half.

    Combinatorially symmetric cross-validation, after Bailey, Borwein, López de Prado
    and Zhu (2017): up to 16 groups of at least two consecutive dates, halved in every
    way. A column that does not vary on a half has a Sharpe ratio of 0 there.

    Returns
    -------
    float
        The share of halvings in which it ranks no higher than the median: the
        probability of backtest overfitting.
    float
        The share in which it loses.
    """
    groups = np.array_split(returns, min(_MOST_GROUPS, len(returns) // 4 * 2))
    sizes = np.array([len(group) for group in groups], dtype=np.float64)
    sums = np.array([group.sum(axis=0) for group in groups])
    squares = np.array([(group**2).sum(axis=0) for group in groups])

    def sharpes(chosen: np.ndarray) -> np.ndarray:
        dates = (chosen @ sizes)[:, None]
        total, energy = chosen @ sums, chosen @ squares
        scatter = energy - total**2 / dates
        scatter[scatter <= 1e-12 * energy] = np.inf
        return np.asarray(total / dates * np.sqrt((dates - 1) / scatter))

    picks = np.array(list(combinations(range(len(groups)), len(groups) // 2)))
    halves = np.zeros((len(picks), len(groups)))
    np.put_along_axis(halves, picks, 1, axis=1)
    # Each halving is taken once, and serves in both directions.
    halves = halves[halves[:, 0] == 1]
    overfit = lost = 0
    step = max(1, _CELLS_AT_ONCE // returns.shape[1])
    for start in range(0, len(halves), step):
        chosen = halves[start : start + step]
        one, other = sharpes(chosen), sharpes(1 - chosen)
        for seen, unseen in ((one, other), (other, one)):
            kept = np.take_along_axis(unseen, seen.argmax(axis=1)[:, None], axis=1)
            # Equal columns must tie, though a matrix product may round them apart.
            worse, better = unseen < kept - 1e-9, unseen > kept + 1e-9
            overfit += int((worse.sum(axis=1) <= better.sum(axis=1)).sum())
            lost += int((kept < 0).sum())
    return overfit / len(picks), lost / len(picks)


def spa_p_value(returns: np.ndarray, seed: int) -> float:
    """Return Hansen's (2005) consistent p-value for "no column beats holding cash"."""
    varied = np.unique(returns[:, np.ptp(returns, axis=0) > 1e-14], axis=1)
    if not varied.size:
        return math.nan
    if varied.mean(axis=0).max() <= 0:
        # Hansen's statistic stops at zero. That of arch goes below, where a set of
        # sure losers can get a small p-value.
        return 1.0
    from arch.bootstrap import SPA

    # Runs of days from a short sample understate its variance, and find too much.
    block = round(len(returns) ** (1 / 3)) if len(returns) >= _DAYS_FOR_BLOCKS else 1
    test = SPA(np.zeros(len(returns)), -varied, block_size=block, seed=seed)
    test.compute()
    return float(test.pvalues["consistent"])
