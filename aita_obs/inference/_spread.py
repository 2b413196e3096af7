"""The bid-ask spread of a market whose data does not state it."""

import math
from collections.abc import Callable

import numpy as np

from aita_obs.market import Bars

_PARTS, _FEWEST_BARS_A_PART = 16, 20
# Above this share of opens that equal the previous close, opens count as copies.
_COPIED_OPENS = 2 / 3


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
    Both are noisy, so the estimate is 0 unless parts of the sample agree on it.

    Parameters
    ----------
    signalled : bool array of shape (n_bars,)
        The bars on which the run under test raised a signal.
    """
    if len(bars) < _PARTS * _FEWEST_BARS_A_PART:
        return math.nan
    opens = bars.columns.get("open")
    copied = opens is None or np.mean(opens[1:] == bars.close[:-1]) > _COPIED_OPENS
    squared = _roll(bars, signalled) if copied else _edge(bars)
    cuts = np.linspace(0, len(bars), _PARTS + 1).astype(int)
    parts = np.nan_to_num([squared(part) for part in map(slice, cuts[:-1], cuts[1:])])
    error = parts.std(ddof=1) / math.sqrt(_PARTS)
    return math.sqrt(parts.mean()) if parts.mean() > 2 * error else 0.0


def _edge(bars: Bars) -> Callable[[slice], float]:
    from bidask import edge

    opens, close = bars.columns["open"], bars.close
    high = bars.columns.get("high", np.maximum(opens, close))
    low = bars.columns.get("low", np.minimum(opens, close))

    def squared(part: slice) -> float:
        spread = edge(opens[part], high[part], low[part], close[part], sign=True)
        return float(spread * abs(spread))

    return squared


def _roll(bars: Bars, signalled: np.ndarray) -> Callable[[slice], float]:
    """Roll's estimate mistakes any reversal for spread, the model's own edge included.

    Bounce is there on every bar, so its rate is measured where the model is silent.
    """
    returns = np.nan_to_num(bars.returns)
    following = np.append(returns[1:], 0)
    silent = np.where(signalled, 0, returns)
    if silent @ silent < 0.1 * (returns @ returns):
        silent = returns

    def squared(part: slice) -> float:
        if not (energy := silent[part] @ silent[part]):
            return 0.0
        slope = silent[part] @ following[part] / energy
        return float(-4 * slope * np.mean(returns[part] ** 2))

    return squared
