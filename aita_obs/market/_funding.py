"""The `funding_rate` column: what a perpetual's holder pays at each bar's open."""

import numpy as np

from aita_obs.market._interval import HOUR_NS

FUNDING_RATE = "funding_rate"
# Exchanges cap a settlement at a few percent.
LARGEST_RATE = 0.1
_USUAL_PERIOD_NS = 8 * HOUR_NS
_STEPS_TO_JUDGE_BY = 9


def funding_of_bars(
    settled: np.ndarray, rates: np.ndarray, opens: np.ndarray, interval_ns: int
) -> np.ndarray:
    """Sum the rates settled after the previous bar's open, and up to each bar's own.

    Parameters
    ----------
    settled, rates : arrays of shape (n_settlements,)
        Sorted times, in nanoseconds, and the rate that was paid at each.
    opens : int64 array of shape (n_bars,)

    Returns
    -------
    float64 array of shape (n_bars,)
        NaN where a settlement may have fallen that lies outside the range of `settled`.
    """
    edges = np.append(opens[0] - interval_ns, opens)
    bar = np.searchsorted(edges, settled) - 1
    inside = (bar >= 0) & (bar < len(opens))
    column = np.bincount(bar[inside], rates[inside], len(opens)).astype(np.float64)
    # Exchanges change the period now and then, so each end is judged by itself.
    steps = np.diff(settled) if len(settled) > 1 else np.array([_USUAL_PERIOD_NS])
    unknown_before = settled[0] - int(np.median(steps[:_STEPS_TO_JUDGE_BY]))
    unknown_from = settled[-1] + int(np.median(steps[-_STEPS_TO_JUDGE_BY:]))
    column[(edges[:-1] < unknown_before) | (opens >= unknown_from)] = np.nan
    return column


def carried_forward(column: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return the column of the bars at positions `kept`, of which there are some.

    A position held over bars that are left out pays their funding at the next one.
    """
    since = np.append(kept[0], kept[:-1] + 1)
    return np.asarray(np.add.reduceat(column[: kept[-1] + 1], since))


def repeats_a_quoted_rate(time: np.ndarray, rates: np.ndarray) -> bool:
    """Tell whether rows repeat the rate on offer, instead of listing settlements."""
    if len(time) < 300 or np.median(np.diff(time[:300])) >= HOUR_NS:
        return False
    repeated = (rates[1:] == rates[:-1]) & (rates[1:] != 0)
    if repeated.mean() <= 0.9:
        return False
    # One constant rate is a charge for each bar. The bar after dropped ones owes theirs
    # too, and the first of merged bars owes less than the rest.
    usual, steps = np.median(rates), np.diff(time)
    accrued = np.isclose(rates[1:], usual * steps / np.median(steps), atol=0)
    return not (accrued | np.isclose(rates[1:], usual, atol=0)).all()
