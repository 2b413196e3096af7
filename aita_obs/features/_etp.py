"""The 34 features of the ETP paper (equations 9, 10 and 22 to 31).

The paper's row for bar t ends at bar t - 1. Here a bar's row ends at its own close.
Each window is added up in a fixed order, so a row is the same to the last bit
whichever earlier bars it is computed with.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from aita_obs.features._etp_moves import Moves

WINDOWS = (5, 15, 30)
LONGEST_BARS = 120
SESSION_WARM_UP_BARS = 30
_USUAL_BARS = 60
# So many bars at a time keep the temporary arrays in the processor's cache.
_CHUNK = 6144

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
    inputs = _inputs(moves, oldest)
    table = np.empty((len(names), len(moves) - first), np.float32)
    slots = dict(zip(names, table, strict=True))
    starts = np.flatnonzero(np.diff(moves.session[oldest:])) + 1 if session else ()
    warm_up = (SESSION_WARM_UP_BARS if session else LONGEST_BARS) - 1
    for start, end in pairwise([oldest, *(oldest + s for s in starts), len(moves)]):
        ready = max(min(start + warm_up, end), first)
        table[:, max(start - first, 0) : ready - first] = np.nan
        for low in range(ready, end, _CHUNK):
            lead, high = max(start, low - LONGEST_BARS), min(low + _CHUNK, end)
            part = {key: x[lead - oldest : high - oldest] for key, x in inputs.items()}
            with np.errstate(divide="ignore", invalid="ignore"):
                for name, values in _features(part):
                    slots[name][low - first : high - first] = values[low - high :]
    return names, table.T


def microstructure(moves: Moves) -> dict[str, np.ndarray]:
    """Return, for each move, those of section 4's six variables that the bars give."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return dict(_microstructure(_inputs(moves, 0)))


def _inputs(moves: Moves, first: int) -> dict[str, np.ndarray]:
    columns = moves.bars.columns
    wanted = (
        "open",
        *_RANGE,
        "close",
        "volume",
        "value",
        "buy_volume",
        "effective_spread",
    )
    inputs = {
        name: moves.take(columns[name], first) for name in wanted if name in columns
    }
    if "effective_spread" not in columns and "bid" in columns and "ask" in columns:
        mid = (
            moves.take(columns["bid"], first) + moves.take(columns["ask"], first)
        ) / 2
        inputs["effective_spread"] = 2 * np.abs(inputs["close"] - mid) / mid
    return inputs | {
        "returns": moves.returns[first:],
        "previous_close": moves.previous_close[first:],
    }


class _Windows(dict[int, np.ndarray]):
    """Trailing sums or maxima by window length, each joined from two shorter ones."""

    def __init__(
        self, values: np.ndarray, join: Callable[..., object] = np.add
    ) -> None:
        super().__init__({1: values})
        self._join = join

    def __missing__(self, window: int) -> np.ndarray:
        late = {5: 4, 15: 10}.get(window, window // 2)
        recent, older = self[late], self[window - late]
        self[window] = joined = np.empty_like(recent)
        joined[:late] = recent[:late]
        self._join(recent[late:], older[:-late], out=joined[late:])
        return joined

    def mean(self, window: int) -> np.ndarray:
        """Average each window, or as much of it as there is."""
        total = self[window]
        mean = total * (1 / window)
        head = min(window - 1, len(total))
        mean[:head] = total[:head] / np.arange(1, head + 1)
        return mean


def _known_mean(values: np.ndarray, window: int) -> np.ndarray:
    missing = np.isnan(values)
    if not missing.any():
        return _Windows(values).mean(window)
    # The share is exactly 1 in a whole window, which so keeps the bits it has above.
    held = np.minimum(np.arange(1, len(values) + 1), window)
    share = _Windows(1.0 - missing)[window] / held
    return np.asarray(_Windows(np.where(missing, 0.0, values)).mean(window) / share)


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    ratio = top / bottom
    ratio[bottom == 0] = otherwise
    return np.asarray(ratio)


def _features(inputs: Mapping[str, np.ndarray]) -> _Named:
    yield from _return_features(inputs["returns"])
    yield from _price_features(inputs)
    for name, values in _microstructure(inputs):
        yield name, values
        yield f"{name}_mean_5", _known_mean(values, 5)


def _return_features(returns: np.ndarray) -> _Named:
    sums, squares = _Windows(returns), _Windows(returns * returns)
    cubes, sizes = _Windows(squares[1] * returns), _Windows(np.abs(returns))

    def moments(window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mean, mean_square = sums.mean(window), squares.mean(window)
        variance = mean_square - mean * mean
        # Equal returns leave only the rounding of that subtraction.
        variance[variance < 1e-10 * mean_square] = 0
        return mean, variance, np.sqrt(variance)

    for window in WINDOWS:
        mean, variance, deviation = moments(window)
        third = cubes.mean(window) - mean * (3 * variance + mean * mean)
        yield f"roll_std_{window}", deviation
        yield f"roll_mean_{window}", mean
        yield f"roll_skew_{window}", _ratio(third, variance * deviation, 0)
        # Equation 26 is gains over gains plus losses, and gains are (size + sum) / 2.
        yield f"rsi_{window}", 50 + 50 * _ratio(sums[window], sizes[window], 0)
    mean, _, deviation = moments(LONGEST_BARS)
    yield "vol_ratio", _ratio(moments(10)[2], deviation, 1)
    yield "z_score", _ratio(returns - mean, deviation, 0)


def _price_features(inputs: Mapping[str, np.ndarray]) -> _Named:
    close = inputs["close"]
    peaks = _Windows(close, np.maximum)
    for window in WINDOWS:
        yield f"drawdown_{window}", close / peaks[window] - 1
    yield "ma_deviation", close / _Windows(close).mean(20) - 1
    if "high" in inputs and "low" in inputs:
        high, low, before = inputs["high"], inputs["low"], inputs["previous_close"]
        ranges = np.maximum(high, before) - np.minimum(low, before)
        whole = None if np.isnan(ranges).any() else _Windows(ranges)
        for window in WINDOWS:
            mean = whole.mean(window) if whole else _known_mean(ranges, window)
            yield f"atr_{window}", mean / close
        if "open" in inputs:
            yield "hl_range", (high - low) / inputs["open"]


def _microstructure(inputs: Mapping[str, np.ndarray]) -> _Named:
    def relative(values: np.ndarray) -> np.ndarray:
        usual = np.append(np.nan, _known_mean(values, _USUAL_BARS))[:-1]
        ratio = values / usual
        # A spread of zero throughout is at its usual level.
        ratio[(usual == 0) & ~np.isnan(values)] = 1
        return np.asarray(ratio)

    if (spread := inputs.get("effective_spread")) is not None:
        yield "effective_spread", spread
        yield "relative_spread", relative(spread)
    if (volume := inputs.get("volume")) is not None:
        size = np.abs(inputs["returns"])
        value = inputs["value"] if "value" in inputs else volume * inputs["close"]
        yield "relative_volume", relative(volume)
        yield "amihud", _ratio(size, value * 1e-6, np.nan)
        yield "kyle_lambda", size / np.sqrt(volume)
        if "buy_volume" in inputs:
            yield "order_imbalance", (2 * inputs["buy_volume"] - volume) / volume
