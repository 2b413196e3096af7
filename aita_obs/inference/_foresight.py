"""Whether something that the user supplied knows the future implausibly well."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from aita_obs.inference._blocks import block_length, standard_error
from aita_obs.market import Bars

# The limits are on the scale of a rank correlation. On real minute and hour bars,
# honest scores have reached 0.07 for the direction and 0.5 for the size.
DIRECTION_LIMIT, SIZE_LIMIT = 0.08, 0.7
# On the same scale, signals reach this if they are right about three times in four.
SIGNAL_LIMIT = 0.6
# The chance that luck alone passes any of one run's checks.
_FALSE_ALARMS = 1e-4
_MOST_BARS, _FEWEST_BLOCKS = 100_000, 20
_PAST_BARS = (1, 2, 3, 5, 10, 30, 100)
_AVERAGED_BARS = (30, 100, 300, 1_000, 3_000)
_LAST_MOVE_QUANTILES = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99)
_SIGNALS = "the signals"
# Finding the loaded libraries takes milliseconds.
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Foresight:
    """How closely something supplied tracks the move over `horizon` bars."""

    what: str
    horizon: int
    strength: float
    limit: float
    t: float
    of_size: bool = False

    def __str__(self) -> str:
        move = "the size of the move" if self.of_size else "the move"
        bars = "bar" if self.horizon == 1 else f"{self.horizon:,} bars"
        span = f"{move} over the next {bars}"
        if self.what == _SIGNALS:
            return f"the signals foresee {span} implausibly often"
        return (
            f"{self.what} tracks {span} implausibly well (rank correlation "
            f"{self.strength:+.2f})"
        )


def find_foresight(
    bars: Bars,
    supplied: Mapping[str, np.ndarray],
    signals: np.ndarray,
    *,
    delay_bars: int,
    longest_hold: int,
    spread: float = 0.0,
    instruments: int = 1,
) -> Foresight | None:
    """Return the most implausible finding, or None if all could be honest.

    Parameters
    ----------
    supplied : mapping of name to array of shape (n_bars,)
        Scores, features or weights, as known at each close; NaN where missing.
    signals : array of shape (n_bars,)
        The side taken at each close, or 0.
    spread : float
        As a fraction of the price. To foresee less than a quarter of it may be only
        to know which side of the market traded last.
    instruments : int
        How many are checked in this way, each with its own chance of a false alarm.
    """
    found = list(measure(bars, supplied, signals, delay_bars, longest_hold, spread))
    checks = max(1, len(found)) * instruments
    needed = -NormalDist().inv_cdf(_FALSE_ALARMS / checks)
    beyond = [f for f in found if abs(f.strength) > f.limit and abs(f.t) > needed]
    return max(beyond, key=lambda f: abs(f.strength) / f.limit, default=None)


def measure(
    bars: Bars,
    supplied: Mapping[str, np.ndarray],
    signals: np.ndarray,
    delay_bars: int,
    longest_hold: int,
    spread: float,
) -> Iterator[Foresight]:
    """Yield a figure for each supplied thing and each horizon that a trade can earn."""
    horizons = _horizons(min(longest_hold, len(bars) // (2 * _FEWEST_BLOCKS)))
    last = len(bars) - 1 - delay_bars - horizons[-1]
    if last < 10 * _FEWEST_BLOCKS:
        return
    # Of a long market an even sample is enough, if it keeps enough of the signals.
    signalled = np.flatnonzero(signals[:last])
    rows = np.union1d(_thinned(np.arange(last)), _thinned(signalled))
    fills = np.log(bars.columns.get("open", bars.close))
    entries = rows + 1 + delay_bars
    moves = np.array([fills[entries + h] - fills[entries] for h in horizons])
    unexplained = _unexplained(np.array([_ranks(move) for move in moves]), bars, rows)
    last_side = np.sign(np.nan_to_num(bars.returns[rows]))

    def mean_and_t(products: np.ndarray, horizon: int) -> tuple[float, float]:
        known = ~np.isnan(products)
        blocks = rows[known] // max(block_length(len(bars)), 2 * horizon)
        return _mean_and_t(products[known], blocks)

    def foresight(what: str, values: np.ndarray, limit: float) -> Iterator[Foresight]:
        for horizon, move, target in zip(horizons, moves, unexplained, strict=True):
            mean, t = mean_and_t(values * target, horizon)
            if abs(mean) * move.std() > spread / 4:
                yield Foresight(what, horizon, mean, limit, t)

    sides = np.where(signals[rows] == 0, np.nan, np.sign(signals[rows]))
    yield from foresight(_SIGNALS, sides, SIGNAL_LIMIT)
    closes = np.log(bars.close)
    sizes = [
        _ranks(abs(closes[entries - 1 + h] - closes[entries - 1])) for h in horizons
    ]
    for what, values in supplied.items():
        ranks = _ranks(values[rows])
        yield from foresight(what, ranks, DIRECTION_LIMIT)
        # A score may know whether the last move goes on, and leave the side to that.
        yield from foresight(what, ranks * last_side, DIRECTION_LIMIT)
        for horizon, size in zip(horizons, sizes, strict=True):
            mean, t = mean_and_t(ranks * size, horizon)
            yield Foresight(what, horizon, mean, SIZE_LIMIT, t, of_size=True)


def _horizons(longest: int) -> list[int]:
    doubling = [2**power for power in range(max(longest, 1).bit_length())]
    return sorted({*doubling, max(longest, 1)})


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _MOST_BARS + 1]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank the values, with mean 0, deviation 1 and ties alike. NaN stays NaN."""
    known, ranks = ~np.isnan(values), np.full(len(values), np.nan)
    if known.any():
        # This takes a quarter of the time of pandas' `rank`.
        _, tie, counts = np.unique(
            values[known], return_inverse=True, return_counts=True
        )
        centred = (np.cumsum(counts) - (counts + len(tie)) / 2)[tie]
        ranks[known] = centred / (centred.std() or 1)
    return ranks


def _unexplained(targets: np.ndarray, bars: Bars, rows: np.ndarray) -> np.ndarray:
    """Take from each row of `targets` all that the latest prices predict of it.

    Bounce and a pair's reversal are large, and anyone can see them coming honestly.
    """
    close = np.log(bars.close)
    past = [close[rows] - close[np.maximum(rows - n, 0)] for n in _PAST_BARS]
    past += _from_averages(close, rows)
    within = [name for name in ("open", "high", "low") if name in bars.columns]
    past += [close[rows] - np.log(bars.columns[name][rows]) for name in within]
    steps = [past[0] > level for level in np.quantile(past[0], _LAST_MOVE_QUANTILES)]
    scaled = [np.tanh(each / (np.nanmean(np.abs(each)) or 1)) for each in past]
    inputs = np.nan_to_num(np.array([np.ones(len(rows)), *scaled, *steps]))
    # On a busy machine, threads would wait a second for each other over these products.
    with _thread_pools().limit(limits=1, user_api="blas"):
        slopes = np.linalg.lstsq(inputs @ inputs.T, inputs @ targets.T)[0]
        return np.asarray(targets - slopes.T @ inputs)


def _from_averages(log_close: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Return the distances from moving averages, if prices return to them as pairs do.

    In a price that wanders they would fit a slow leak by chance, and so hide it.
    """
    span = _PAST_BARS[-1]
    as_a_walk = span * np.var(np.diff(log_close))
    if np.var(log_close[span:] - log_close[:-span]) > as_a_walk / 2:
        return []
    prices = pd.Series(log_close)
    return [
        (prices - prices.rolling(n, 1).mean()).to_numpy()[rows] for n in _AVERAGED_BARS
    ]


def _mean_and_t(values: np.ndarray, blocks: np.ndarray) -> tuple[float, float]:
    counts = np.bincount(blocks)
    sums, counts = np.bincount(blocks, values)[counts > 0], counts[counts > 0]
    if len(counts) < _FEWEST_BLOCKS // 2:
        return 0.0, 0.0
    mean, error = float(values.mean()), standard_error(sums, counts)
    student, freedom = mean / max(error, 1e-12), len(counts) - 1
    # This turns Student's t into about the normal value with the same tail.
    normal = math.sqrt((freedom - 0.5) * math.log1p(student**2 / freedom))
    return mean, math.copysign(normal, mean)
