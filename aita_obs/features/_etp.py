"""The 34 features of the ETP paper (equations 9, 10 and 22 to 31).

The paper's row for bar t ends at bar t - 1. Here a bar's row ends at its own close.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from aita_obs.features._etp_moves import Moves
from aita_obs.features._rolling import trailing_max, trailing_mean, trailing_sum

WINDOWS = (5, 15, 30)
LONGEST_BARS = 120
SESSION_WARM_UP_BARS = 30
PAPER_COLUMNS = (
    *("open", "high", "low", "close", "volume", "value", "buy_volume"),
    *("effective_spread", "bid", "ask"),
)

# Smaller chunks spend their time in Python, and larger ones leave the cache.
_CHUNK = 12_000
_RANGE = ("high", "low")
_MICROSTRUCTURE = {
    "effective_spread": ("effective_spread",),
    "relative_volume": ("volume",),
    "relative_spread": ("effective_spread",),
    "amihud": ("volume",),
    "kyle_lambda": ("volume",),
    "order_imbalance": ("volume", "buy_volume"),
}
_NEEDS: dict[str, tuple[str, ...]] = {
    **{
        f"{name}_{window}": _RANGE if name == "atr" else ()
        for window in WINDOWS
        for name in ("roll_std", "roll_mean", "roll_skew", "drawdown", "atr", "rsi")
    },
    "hl_range": ("open", *_RANGE),
    "vol_ratio": (),
    "z_score": (),
    "ma_deviation": (),
    **{
        name + suffix: needs
        for name, needs in _MICROSTRUCTURE.items()
        for suffix in ("", "_mean_5")
    },
}
PAPER_FEATURES = tuple(_NEEDS)
MICROSTRUCTURE = tuple(_MICROSTRUCTURE)

_Arrays = Mapping[str, np.ndarray]
_Named = Iterator[tuple[str, np.ndarray]]


def lacking_paper_features(columns: Iterable[str]) -> dict[str, list[str]]:
    """Map each feature that `columns` cannot give to the columns it lacks."""
    present = set(columns)
    if {"bid", "ask"} <= present:
        present.add("effective_spread")
    return {
        name: missing
        for name, needs in _NEEDS.items()
        if (missing := [need for need in needs if need not in present])
    }


def paper_features(
    moves: Moves, session: bool = False, first: int = 0
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the features that the bars have the columns for, and their rows.

    Parameters
    ----------
    session : bool
        Whether windows hold the bar's own session only, as much of it as there is.
    first : int
        The first move whose row is wanted.

    Returns
    -------
    names : tuple of str
    rows : float32 array of shape (n_moves - first, n_features)
        All NaN on the first 119 moves, or the first 29 of each session. Otherwise a
        feature is NaN only where its column is.
    """
    lacking = lacking_paper_features(moves.bars.columns)
    names = tuple(name for name in PAPER_FEATURES if name not in lacking)
    oldest = max(0, first - LONGEST_BARS)
    table = np.empty((len(names), len(moves) - first), np.float32)
    warm_up = (SESSION_WARM_UP_BARS if session else LONGEST_BARS) - 1
    inputs = _inputs(moves, oldest)
    for start, end in moves.spans(session, oldest):
        ready = max(min(start + warm_up, end), first)
        table[:, max(start - first, 0) : ready - first] = np.nan
        for low in range(ready, end, _CHUNK):
            high, lead = min(low + _CHUNK, end), min(LONGEST_BARS, low - start)
            # A chunk begins with the moves that its first windows reach back to.
            chunk = {
                name: x[low - lead - oldest : high - oldest]
                for name, x in inputs.items()
            }
            with np.errstate(divide="ignore", invalid="ignore"):
                for name, values in _features(chunk):
                    table[names.index(name), low - first : high - first] = values[lead:]
    return names, table.T


def _inputs(moves: Moves, first: int) -> _Arrays:
    columns = moves.bars.columns
    inputs = {
        name: moves.take(columns[name], first)
        for name in PAPER_COLUMNS
        if name in columns
    }
    if "volume" in inputs and "value" not in inputs:
        inputs["value"] = inputs["volume"] * inputs["close"]
    bid, ask = inputs.pop("bid", None), inputs.pop("ask", None)
    if "effective_spread" not in inputs and bid is not None and ask is not None:
        mid = (bid + ask) / 2
        inputs["effective_spread"] = 2 * np.abs(inputs["close"] - mid) / mid
    inputs["returns"] = moves.returns[first:]
    return inputs | {"previous_close": moves.previous_close[first:]}


def _features(moves: _Arrays) -> _Named:
    yield from _return_features(moves["returns"])
    yield from _price_features(moves)
    for name, values in _microstructure(moves):
        yield name, values
        yield f"{name}_mean_5", trailing_mean(values, 5)


def _return_features(returns: np.ndarray) -> _Named:
    squares, sizes = returns * returns, np.abs(returns)
    cubes = squares * returns

    def moments(window: int) -> tuple[np.ndarray, np.ndarray]:
        mean, mean_square = (trailing_mean(x, window) for x in (returns, squares))
        variance = mean_square - mean * mean
        # Equal returns leave only the rounding of that subtraction.
        variance[variance <= 1e-10 * mean_square] = 0
        return mean, np.sqrt(variance)

    for n in WINDOWS:
        mean, deviation = moments(n)
        variance = deviation * deviation
        third = trailing_mean(cubes, n) - mean * (3 * variance + mean * mean)
        yield f"roll_std_{n}", deviation
        yield f"roll_mean_{n}", mean
        yield f"roll_skew_{n}", _ratio(third, variance * deviation, 0)
        # Equation 26 is gains over gains plus losses, and gains are (size + sum) / 2.
        yield f"rsi_{n}", 50 + 50 * _ratio(mean, trailing_mean(sizes, n), 0)
    mean, deviation = moments(LONGEST_BARS)
    yield "vol_ratio", _ratio(moments(10)[1], deviation, 1)
    yield "z_score", _ratio(returns - mean, deviation, 0)


def _price_features(moves: _Arrays) -> _Named:
    close = moves["close"]
    yield "ma_deviation", 20 * close / trailing_sum(close, 20) - 1
    for n in WINDOWS:
        yield f"drawdown_{n}", close / trailing_max(close, n) - 1
    if "high" in moves and "low" in moves:
        high, low, before = moves["high"], moves["low"], moves["previous_close"]
        true_range = np.maximum(high, before) - np.minimum(low, before)
        for n in WINDOWS:
            yield f"atr_{n}", trailing_mean(true_range, n) / close
        if "open" in moves:
            yield "hl_range", (high - low) / moves["open"]


def _microstructure(moves: _Arrays) -> _Named:
    size = np.abs(moves["returns"])
    if (spread := moves.get("effective_spread")) is not None:
        yield "effective_spread", spread
        yield "relative_spread", _relative(spread)
    if (volume := moves.get("volume")) is not None:
        value = moves["value"]
        yield "relative_volume", _relative(volume)
        yield "amihud", np.where(value > 0, size / (value * 1e-6), np.nan)
        yield "kyle_lambda", size / np.sqrt(volume)
        if "buy_volume" in moves:
            yield "order_imbalance", (2 * moves["buy_volume"] - volume) / volume


def _relative(values: np.ndarray) -> np.ndarray:
    """Return each value over the mean of the sixty before it."""
    usual = np.append(np.nan, trailing_mean(values, 60)[:-1])
    # After sixty bars of zero, a known spread counts as at its usual level.
    return np.where((usual == 0) & ~np.isnan(values), 1.0, values / usual)


def _ratio(above: np.ndarray, below: np.ndarray, if_flat: float) -> np.ndarray:
    ratio: np.ndarray = above / below
    ratio[below == 0] = if_flat
    return ratio
