"""The 34 features of the ETP paper (equations 9, 10 and 22 to 31).

The paper's row for bar t ends at bar t - 1. Here a bar's row ends at its own close.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from aita_obs.features import _etp_kernel as loops
from aita_obs.features._etp_moves import Moves

WINDOWS = (5, 15, 30)
LONGEST_BARS = 120
SESSION_WARM_UP_BARS = 30
PAPER_COLUMNS = (
    *("open", "high", "low", "close", "volume", "value", "buy_volume"),
    *("effective_spread", "bid", "ask"),
)

# Smaller chunks spend their time in Python, and larger ones leave the cache.
_CHUNK = 24_576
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
            # A chunk has 120 moves before its own: NaN where its span has none.
            absent = np.full(LONGEST_BARS - lead, np.nan)
            chunk = {
                name: np.concatenate([absent, x[low - lead - oldest : high - oldest]])
                for name, x in inputs.items()
            }
            columns = table[:, low - first : high - first]
            _fill(chunk, dict(zip(names, columns, strict=True)))
    return names, table.T


@np.errstate(divide="ignore", invalid="ignore")
def _fill(chunk: _Arrays, out: _Arrays) -> None:
    # Fresh memory for each window would cost more than filling it.
    work = np.empty((5, len(loops.RUNGS), len(chunk["returns"])))
    _return_features(chunk["returns"], work, out)
    _price_features(chunk, work, out)
    for name, values in _microstructure(chunk, work):
        loops.last_and_mean(values, out[name], out[f"{name}_mean_5"])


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


def _trailing(
    values: np.ndarray,
    longest: int,
    ladder: np.ndarray,
    first: int = LONGEST_BARS,
    peaks: bool = False,
) -> dict[int, np.ndarray]:
    """Return sums or maxima at each value from `first`, by the window's length.

    They are views of `ladder`, and last until it is used again.
    """
    ladder = ladder[: loops.RUNGS.index(longest) + 1]
    loops.climb(values, ladder, peaks)
    return dict(zip(loops.RUNGS, ladder[:, first : len(values)], strict=False))


@cache
def _full_counts() -> dict[int, np.ndarray]:
    return {n: np.full(LONGEST_BARS + _CHUNK, float(n)) for n in loops.RUNGS}


def _known(
    values: np.ndarray, longest: int, ladder: np.ndarray, first: int = LONGEST_BARS
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Return `values` with 0 for NaN, and how many of each window's are known."""
    if not (missing := np.isnan(values)).any():
        return values, {n: x[: len(values) - first] for n, x in _full_counts().items()}
    counts = _trailing(1.0 - missing, longest, ladder, first)
    return np.where(missing, 0.0, values), counts


def _return_features(returns: np.ndarray, work: np.ndarray, out: _Arrays) -> None:
    returns, counts = _known(returns, 120, work[0])
    squared, last = returns * returns, returns[LONGEST_BARS:]
    sums, squares = _trailing(returns, 120, work[1]), _trailing(squared, 120, work[2])
    sizes = _trailing(np.abs(returns), 30, work[3])
    cubes = _trailing(squared * returns, 30, work[4])
    mean, deviation, recent = (np.empty(len(last)) for _ in range(3))
    for n in WINDOWS:
        loops.moments(sums[n], squares[n], counts[n], mean, deviation)
        out[f"roll_std_{n}"][:], out[f"roll_mean_{n}"][:] = deviation, mean
        loops.skew(mean, deviation, cubes[n], counts[n], out[f"roll_skew_{n}"])
        # Equation 26 is gains over gains plus losses, and gains are (size + sum) / 2.
        loops.ratio(sums[n], sizes[n], 50.0, 50.0, 50.0, out[f"rsi_{n}"])
    loops.moments(sums[10], squares[10], counts[10], mean, recent)
    loops.moments(sums[120], squares[120], counts[120], mean, deviation)
    loops.ratio(recent, deviation, 1.0, 0.0, 1.0, out["vol_ratio"])
    loops.ratio(last - mean, deviation, 1.0, 0.0, 0.0, out["z_score"])


def _price_features(chunk: _Arrays, work: np.ndarray, out: _Arrays) -> None:
    closes, _ = _known(chunk["close"], 5, work[0])
    close, peaks = closes[LONGEST_BARS:], _trailing(closes, 30, work[1], peaks=True)
    sums = _trailing(closes, 15, work[2], LONGEST_BARS - 15)
    twenty = sums[15][15:] + sums[5][:-15]
    loops.ratio(close, twenty, 20.0, -1.0, np.nan, out["ma_deviation"])
    for n in WINDOWS:
        loops.ratio(close, peaks[n], 1.0, -1.0, np.nan, out[f"drawdown_{n}"])
    if "atr_5" in out:
        ranges = np.empty(len(closes))
        loops.true_range(chunk["high"], chunk["low"], chunk["previous_close"], ranges)
        ranges, counts = _known(ranges, 30, work[0])
        sums = _trailing(ranges, 30, work[1])
        for n in WINDOWS:
            loops.ratio(sums[n], counts[n] * close, 1.0, 0.0, np.nan, out[f"atr_{n}"])
    if "hl_range" in out:
        opens, high, low = (chunk[x][LONGEST_BARS:] for x in ("open", "high", "low"))
        loops.ratio(high - low, opens, 1.0, 0.0, np.nan, out["hl_range"])


def _microstructure(
    chunk: _Arrays, work: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each variable from four moves early, for its mean of five."""
    first = LONGEST_BARS - 4
    now = {name: values[first:] for name, values in chunk.items()}
    size = np.abs(now["returns"])

    def relative(name: str) -> np.ndarray:
        values, counts = _known(chunk[name], 60, work[0], first - 1)
        sums, shares = _trailing(values, 60, work[1], first - 1), np.empty(size.size)
        loops.relative(now[name], sums[60], counts[60], shares)
        return shares

    if "effective_spread" in now:
        yield "effective_spread", now["effective_spread"]
        yield "relative_spread", relative("effective_spread")
    if "volume" in now:
        volume = now["volume"]
        amihud = size / (now["value"] * 1e-6)
        amihud[now["value"] <= 0] = np.nan
        yield "relative_volume", relative("volume")
        yield "amihud", amihud
        yield "kyle_lambda", size / np.sqrt(volume)
        if "buy_volume" in now:
            yield "order_imbalance", (2 * now["buy_volume"] - volume) / volume
