"""The bid-ask spread of a market whose data does not state it."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from aita_obs.market import Bars

_PARTS, _FEWEST_BARS_A_PART = 16, 20
# Above this share of opens that equal the previous close, opens count as copies.
_COPIED_OPENS = 2 / 3
# By then the side of a trade says little about the side of the latest one.
_BARS_TO_SETTLE = 10
# An allowance for runs of trades can multiply the estimate, so it needs more proof.
_SURE_ERRORS, _MOST_PERSISTENCE = 4, 0.75


def stated_spread(bars: Bars) -> float:
    """Return the data's usual spread as a fraction of the price, or 0 for none."""
    columns, spreads = bars.columns, []
    if "bid" in columns and "ask" in columns:
        spreads.append(columns["ask"] / columns["bid"] - 1)
    if "effective_spread" in columns:
        spreads.append(columns["effective_spread"])
    stated = (each[each > 0] for each in spreads)
    return next((float(np.median(each)) for each in stated if len(each)), 0.0)


def estimate_spread(bars: Bars, signalled: np.ndarray) -> float:
    """Return the full spread as a fraction of the price; NaN for too few bars.

    The estimator is EDGE (Ardia, Guidotti and Kroencke, 2024). It sees nothing where
    opens are missing or copied from the previous close, so Roll's (1984) serves there.
    Both fall short where trades come in runs on one side, which is allowed for. Both
    are noisy, so the estimate is 0 unless parts of the sample agree on it.

    Parameters
    ----------
    signalled : bool array of shape (n_bars,)
        The bars on which the run under test raised a signal.
    """
    if len(bars) < _PARTS * _FEWEST_BARS_A_PART:
        return math.nan
    opens = bars.columns.get("open")
    copied = opens is None or np.mean(opens[1:] == bars.close[:-1]) > _COPIED_OPENS
    if copied:
        return _roll(bars, signalled)
    squared = _mean_if_significant(_edge(bars), len(bars))
    return max(math.sqrt(squared), _from_gaps(bars))


def _mean_if_significant(
    estimate: Callable[[slice], float], n_bars: int, errors: float = 2
) -> float:
    """Return the mean over the parts, or 0 unless it is `errors` errors above 0."""
    cuts = np.linspace(0, n_bars, _PARTS + 1).astype(int)
    parts = np.nan_to_num([estimate(part) for part in map(slice, cuts[:-1], cuts[1:])])
    error = parts.std(ddof=1) / math.sqrt(_PARTS)
    return float(parts.mean()) if parts.mean() > errors * error else 0.0


def _from_gaps(bars: Bars) -> float:
    """Return twice what prices give back of a gap from one close to the next open.

    A gap that crosses the spread leaves the price half a spread from the mid, however
    rarely the sides change. Large gaps weigh most, as they are the likeliest to cross.
    """
    opens, close = np.log(bars.columns["open"]), np.log(bars.close)
    gaps = np.where(bars.after_break, 0, opens - np.append(opens[0], close[:-1]))
    later = close[np.minimum(np.arange(len(bars)) + _BARS_TO_SETTLE, len(bars) - 1)]
    given_back, weights = np.sign(gaps) * (opens - later), gaps**2

    def mean(values: np.ndarray, part: slice) -> float:
        return float(values[part] @ weights[part] / (weights[part].sum() or 1))

    spread = _mean_if_significant(
        lambda part: 2 * mean(given_back, part), len(bars), _SURE_ERRORS
    )
    # No spread is wider than the gaps that cross it.
    return min(spread, mean(np.abs(gaps), slice(None)))


def _edge(bars: Bars) -> Callable[[slice], float]:
    from bidask import edge

    opens, close = bars.columns["open"], bars.close
    high = bars.columns.get("high", np.maximum(opens, close))
    low = bars.columns.get("low", np.minimum(opens, close))

    def squared(part: slice) -> float:
        spread = edge(opens[part], high[part], low[part], close[part], sign=True)
        return float(spread * abs(spread))

    return squared


def _roll(bars: Bars, signalled: np.ndarray) -> float:
    """Roll's estimate mistakes any reversal for spread, the model's own edge included.

    Bounce is there on every bar, so its rate is measured where the model is silent.
    """
    returns = np.nan_to_num(bars.returns)
    silent = np.where(signalled, 0, returns)
    if silent @ silent < 0.1 * (returns @ returns):
        silent = returns

    def squared(part: slice, lag: int) -> float:
        if not (energy := silent[part] @ silent[part]):
            return 0.0
        slope = silent[part] @ np.append(returns[lag:], np.zeros(lag))[part] / energy
        return float(-4 * slope * np.mean(returns[part] ** 2))

    if not (first := _mean_if_significant(partial(squared, lag=1), len(bars))):
        return 0.0
    # Where closes stay on one side, the bounce comes late. Its second bar against its
    # first gives the sides' correlation (Choi, Salandro and Shastri, 1988).
    second = _mean_if_significant(partial(squared, lag=2), len(bars), _SURE_ERRORS)
    return math.sqrt(first) / (1 - min(second / first, _MOST_PERSISTENCE))
