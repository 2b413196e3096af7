"""Features for the size of a coming move, beyond those of the ETP paper.

Sizes are logarithms, measured against `range_level`: the recent true range. So every
feature but that one is near 1 in size, whatever the asset, its price or its volatility.
"""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from aita_obs.features._etp import LONGEST_BARS, SESSION_WARM_UP_BARS
from aita_obs.features._etp_divergence import Divergence
from aita_obs.features._etp_moves import MOMENTUM_BARS, NO_MOVE, Moves
from aita_obs.features._extended_clock import (
    SEASON_BARS,
    clock_features,
    season_features,
)
from aita_obs.features._percentiles import earlier_percentiles
from aita_obs.features._rolling import trailing_max, trailing_sum

_SLOW_HALF_LIFE, _LONGEST_WEIGHTS = 480, 2048
EXTENDED_MEMORY_BARS = SEASON_BARS + _LONGEST_WEIGHTS + LONGEST_BARS
"""A row rests on no more moves before it than this, or than the labels' n."""
RESIDUAL_MEMORY_BARS = _LONGEST_WEIGHTS
"""Nor on more common returns than this, beyond the 2n that CV itself needs."""

_SHORT_MEMORY_BARS = _LONGEST_WEIGHTS + 2 * LONGEST_BARS
_CHUNK = 16_384
# This share of the slow mean is added before a logarithm, as many bars do not move.
_FLOOR = 0.05
_TINY = 1e-9

_Named = Iterator[tuple[str, np.ndarray]]


def extended_features(
    moves: Moves,
    *,
    p: float,
    n: int,
    horizon: int = 1,
    divergence: Divergence | None = None,
    session: bool = False,
    first: int = 0,
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return names and rows as `paper_features` does, with no NaN in a warm row.

    `p` and `n` are the labels'. The clock is that of `horizon` intervals after the bar.
    """
    warm_up = (SESSION_WARM_UP_BARS if session else LONGEST_BARS) - 1
    inputs = _inputs(moves)
    threshold = -_next_level(moves.returns, first, p, n)
    residuals = {} if divergence is None else _residuals(moves, first, divergence, p, n)
    ahead_ns = horizon * moves.bars.metadata.interval_ns

    def features(start: int, low: int, high: int) -> _Named:
        lead = max(start, low - EXTENDED_MEMORY_BARS)
        part = {name: values[lead:high] for name, values in inputs.items()}
        wanted = slice(low - first, high - first)
        known = {name: values[wanted] for name, values in residuals.items()}
        return _features(part, high - low, threshold[wanted], known, horizon, ahead_ns)

    names: tuple[str, ...] = ()
    table = np.empty((0, len(moves) - first), np.float32)
    for start, end in moves.spans(session):
        for low in range(max(start + warm_up, first), end, _CHUNK):
            high = min(low + _CHUNK, end)
            found = dict(features(start, low, high))
            if not names:
                names = tuple(found)
                table = np.full((len(names), table.shape[1]), np.nan, np.float32)
            for column, values in zip(table, found.values(), strict=True):
                column[low - first : high - first] = values[low - high :]
    return names, table.T


def _inputs(moves: Moves) -> dict[str, np.ndarray]:
    columns = moves.bars.columns
    wanted = (
        "close",
        "high",
        "low",
        "volume",
        "buy_volume",
        "effective_spread",
        "imbalance",
    )
    return {
        "time": moves.time,
        "returns": moves.returns,
        "highest": moves.highest,
        "lowest": moves.lowest,
        "range": np.log(moves.highest / moves.lowest),
        "reopened": moves.take(np.append(True, moves.bars.after_break[:-1])),
        **{name: moves.take(columns[name]) for name in wanted if name in columns},
    }


@cache
def _weights(half_life: int) -> np.ndarray:
    window = min(1 << (6 * half_life).bit_length(), _LONGEST_WEIGHTS)
    return np.asarray(0.5 ** (np.arange(window) / half_life))


@cache
def _weight_sums(half_life: int) -> np.ndarray:
    return np.cumsum(_weights(half_life))


def _smooth(values: np.ndarray, half_life: int, count: int | None = None) -> np.ndarray:
    """Return the last `count` exponentially weighted means.

    The weights are cut off, so that a live run needs only recent bars to agree with
    the backtest to the last bit.
    """
    count = count or len(values)
    if not half_life:
        return values[-count:]
    weights, sums = _weights(half_life), _weight_sums(half_life)
    total, width = values[-(count + len(weights)) :].astype(np.float64), 1
    while width < min(len(weights), len(total)):
        total[width:] += weights[width] * total[:-width]
        width *= 2
    total[: len(sums)] /= sums[: len(total)]
    total[len(sums) :] /= sums[-1]
    return total[-count:]


def _next_level(values: np.ndarray, first: int, quantile: float, n: int) -> np.ndarray:
    """From `first`, return the threshold that the value after each must pass."""
    following = np.append(values, 0.0)[first + 1 :]
    percentile = np.array([100 * quantile])
    return np.asarray(
        earlier_percentiles(values[: first + 1], following, percentile, n, 1)[0]
    )


def _residuals(
    moves: Moves, first: int, pair: Divergence, p: float, n: int
) -> dict[str, np.ndarray]:
    """Return the sizes of the latest CV residuals at each move from `first`."""
    time = moves.time[first:]
    latest = np.searchsorted(pair.time[n:], time, side="right")
    oldest = max(0, int(latest.min(initial=len(pair.time))) - 1)
    sizes = np.abs(pair.residuals[n:])
    count = len(sizes[oldest:])
    series = {
        f"residual_{half_life}": _smooth(sizes, half_life, count)
        for half_life in (0, 2, 8, 32, 128)
    }
    series["residual_threshold"] = _next_level(sizes, oldest, 1 - p, n)
    found = {name: np.append(0.0, x)[latest - oldest] for name, x in series.items()}
    return found | {"has_residuals": latest >= n}


def _features(
    inputs: Mapping[str, np.ndarray],
    count: int,
    threshold: np.ndarray,
    residuals: Mapping[str, np.ndarray],
    horizon: int,
    ahead_ns: int,
) -> _Named:
    """Yield arrays that end with the values of the last `count` moves."""
    ranges = inputs["range"]
    floor = _FLOOR * _smooth(ranges, _SLOW_HALF_LIFE) + _TINY
    level = np.log(_smooth(ranges, 8) + floor)
    yield "range_level", level
    yield from season_features(
        inputs["time"], np.log(ranges + floor), level, count, ahead_ns
    )
    yield from clock_features(inputs["time"][-count:] + ahead_ns)

    recent = {name: x[-(count + _SHORT_MEMORY_BARS) :] for name, x in inputs.items()}
    floor, level = floor[-count:], level[-count:]
    returns = recent["returns"]
    yield "threshold", np.log(np.maximum(threshold, floor)) - level
    for name, sizes, half_lives in [
        ("range", recent["range"], (0, 1, 2, 4, 16, 32, 64, 128, _SLOW_HALF_LIFE)),
        ("move", np.abs(returns), (0, 2, 8, 32, 128)),
    ]:
        for half_life in half_lives:
            size = _smooth(sizes, half_life, count)
            yield f"{name}_{half_life}", np.log(size + floor) - level
    for half_life in (8, 64):
        deviation = np.sqrt(_smooth(returns * returns, half_life, count))
        yield f"deviation_{half_life}", np.log(deviation + floor) - level
    for half_life in (2, 16):
        opening = _smooth(recent["reopened"], half_life, count)
        yield f"reopened_{half_life}", opening * _weight_sums(half_life)[-1]
    yield from _direction_features(
        recent, count, _smooth(ranges, 16, count) + floor, horizon
    )
    yield from _edge_features(recent, count, np.exp(level))
    yield from _flow_features(recent, count)
    if residuals:
        small = _FLOOR * residuals["residual_128"] + 1e-3 * floor
        for name, values in residuals.items():
            feature = (
                values if name == "has_residuals" else np.log(values + small) - level
            )
            yield name, feature * residuals["has_residuals"]


def _direction_features(
    inputs: Mapping[str, np.ndarray], count: int, unit: np.ndarray, horizon: int
) -> _Named:
    def total(window: int) -> np.ndarray:
        return trailing_sum(inputs["returns"][-(count + window) :], window)[-count:]

    known = max(MOMENTUM_BARS + 1 - horizon, 1)
    yield "momentum_is_up", total(known) > NO_MOVE
    for window in (1, 5, 15, 60, 240):
        momentum = np.clip(total(window) / (unit * np.sqrt(window)), -3, 3)
        yield f"momentum_{window}", momentum
        yield f"momentum_size_{window}", np.abs(momentum)
    for side in ("high", "low"):
        if side in inputs:
            wick = np.nan_to_num(np.abs(np.log(inputs[side] / inputs["close"])))
            for half_life in (0, 3):
                yield (
                    f"from_{side}_{half_life}",
                    np.minimum(_smooth(wick, half_life, count) / unit, 5),
                )


def _edge_features(
    inputs: Mapping[str, np.ndarray], count: int, unit: np.ndarray
) -> _Named:
    """Yield how near the close is to recent highs and lows, where stop orders wait."""
    close = inputs["close"][-count:]
    for side, sign in (("highest", 1), ("lowest", -1)):
        for window in (15, 60, 240, 1440):
            prices = inputs[side][-(count + window) :]
            edge = sign * trailing_max(sign * prices, window)[-count:]
            distance = np.abs(np.log(edge / close)) / unit
            yield f"near_{side}_{window}", np.exp(-distance / 2)


def _flow_features(inputs: Mapping[str, np.ndarray], count: int) -> _Named:
    for name, half_lives in [
        ("volume", (0, 2, 8, 32, 128)),
        ("effective_spread", (0, 8)),
    ]:
        if name in inputs:
            values = np.maximum(np.nan_to_num(inputs[name]), 0)
            usual = _smooth(values, _SLOW_HALF_LIFE, count)
            for half_life in half_lives:
                recent = _smooth(values, half_life, count)
                share = np.divide(recent, usual, out=np.ones(count), where=usual > 0)
                yield f"{name}_{half_life}", np.log(share + 0.02)
    if "volume" in inputs and "buy_volume" in inputs:
        flow = np.nan_to_num(2 * inputs["buy_volume"] / inputs["volume"] - 1)
        for half_life in (0, 8):
            yield f"order_imbalance_{half_life}", _smooth(flow, half_life, count)
    if "imbalance" in inputs:
        yield "book_imbalance", np.nan_to_num(inputs["imbalance"])
