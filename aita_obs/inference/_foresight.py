"""Whether something that the user supplied knows the future implausibly well."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from aita_obs.inference._blocks import block_length, standard_error
from aita_obs.inference._predictable import unexplained
from aita_obs.market import Bars

# The limits are on the scale of a rank correlation. On real minute and hour bars,
# honest scores have reached 0.07 for the direction and 0.5 for the size.
DIRECTION_LIMIT, SIZE_LIMIT = 0.08, 0.7
# On the same scale, signals reach this if they are right about three times in four.
SIGNAL_LIMIT = 0.6
# The chance that luck alone passes any of one run's checks.
_FALSE_ALARMS = 1e-4
_MOST_BARS, _FEWEST_BLOCKS = 100_000, 20
# A prime, so that the sample falls on no one minute of the hour.
_SAMPLE_STEP = 17
_SIGNALS = "the signals"


@dataclass(frozen=True)
class Foresight:
    """How closely something supplied tracks the move over `horizon` bars.

    Attributes
    ----------
    strength, limit : float
        A rank correlation, and the most that an honest one is taken to be.
    gain : float
        About what it would earn a trade, as a fraction of the price. Foreseeing a
        size is no trade, so no spread excuses it.
    """

    what: str
    horizon: int
    strength: float
    limit: float
    t: float
    gain: float = math.inf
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
    spread: Callable[[], float],
    instruments: int = 1,
) -> Foresight | None:
    """Return the most implausible finding, or None if all could be honest.

    Parameters
    ----------
    supplied : mapping of name to array of shape (n_bars,)
        Scores, features or weights, as known at each close; NaN where missing.
    signals : array of shape (n_bars,)
        The side taken at each close, or 0.
    spread : callable
        Returns the spread as a fraction of the price. To foresee less than a quarter
        of it may be only to know which side of the market traded last. An estimate
        takes time, so it is asked for only if something passes its limit.
    instruments : int
        How many are checked in this way, each with its own chance of a false alarm.
    """
    found = list(_measure(bars, supplied, signals, delay_bars, longest_hold))
    if not any(abs(f.strength) > f.limit for f in found):
        return None
    least_gain = spread() / 4
    found = [f for f in found if f.gain > least_gain]
    checks = max(1, len(found)) * instruments
    needed = -NormalDist().inv_cdf(_FALSE_ALARMS / checks)
    beyond = [f for f in found if abs(f.strength) > f.limit and abs(f.t) > needed]
    return max(beyond, key=lambda f: abs(f.strength) / f.limit, default=None)


def _measure(
    bars: Bars,
    supplied: Mapping[str, np.ndarray],
    signals: np.ndarray,
    delay_bars: int,
    longest_hold: int,
) -> Iterator[Foresight]:
    """Yield a figure for each supplied thing and each horizon that a trade can earn."""
    horizons = _horizons(min(longest_hold, len(bars) // (2 * _FEWEST_BLOCKS)))
    last = len(bars) - 1 - delay_bars - horizons[-1]
    if last < 10 * _FEWEST_BLOCKS:
        return
    # Of a long market an even sample is enough, if it keeps enough of the signals.
    sampled = np.zeros(last, bool)
    _thinned(sampled)[:] = True
    sampled[_thinned(np.flatnonzero(signals[:last] != 0))] = True
    rows = np.flatnonzero(sampled)

    def moves(prices: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
        logs = np.log(prices)
        return [(logs[h:] - logs[:-h])[starts] for h in horizons]

    earned = moves(bars.open_or_close, rows + 1 + delay_bars)
    deviations = [float(move.std()) for move in earned]
    directions = unexplained(np.array([_ranks(move) for move in earned]), bars, rows)
    sizes = [abs(move) for move in moves(bars.close, rows + delay_bars)]
    size_ranks = cache(lambda place: _ranks(sizes[place]))
    sampled_size_ranks = [_ranks(size[::_SAMPLE_STEP]) for size in sizes]

    def of_direction(
        what: str, values: np.ndarray, limit: float
    ) -> Iterator[Foresight]:
        for horizon, target, std in zip(horizons, directions, deviations, strict=True):
            mean, t = _mean_and_t(values * target, rows, len(bars), horizon)
            yield Foresight(what, horizon, mean, limit, t, abs(mean) * std)

    def of_size(what: str, ranks: np.ndarray) -> Iterator[Foresight]:
        for place, horizon in enumerate(horizons):
            mean, t = 0.0, 0.0
            if _may_pass_size_limit(ranks[::_SAMPLE_STEP] * sampled_size_ranks[place]):
                products = ranks * size_ranks(place)
                mean, t = _mean_and_t(products, rows, len(bars), horizon)
            yield Foresight(what, horizon, mean, SIZE_LIMIT, t, of_size=True)

    sides = np.where(signals[rows] == 0, np.nan, np.sign(signals[rows]))
    yield from of_direction(_SIGNALS, sides, SIGNAL_LIMIT)
    last_side = np.sign(np.nan_to_num(bars.returns[rows]))
    for what, values in supplied.items():
        ranks = _ranks(values[rows])
        yield from of_direction(what, ranks, DIRECTION_LIMIT)
        # A score may know whether the last move goes on, and leave the side to that.
        yield from of_direction(what, ranks * last_side, DIRECTION_LIMIT)
        yield from of_size(what, ranks)


def _may_pass_size_limit(sample: np.ndarray) -> bool:
    """Tell from a sample of the products of ranks whether all need to be ranked.

    Sorting is most of the check's time, and few scores come near so high a limit.
    """
    known = sample[~np.isnan(sample)]
    # The products of standardised ranks have a deviation of about 1.
    return not len(known) or abs(known.mean()) + 8 / len(known) ** 0.5 > SIZE_LIMIT


def _horizons(longest: int) -> list[int]:
    doubling = [2**power for power in range(max(longest, 1).bit_length())]
    return sorted({*doubling, max(longest, 1)})


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _MOST_BARS + 1]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank the values, with mean 0, deviation 1 and ties alike. NaN stays NaN."""
    # This takes a fraction of the time of pandas' `rank` or scipy's `rankdata`.
    known = np.flatnonzero(~np.isnan(values))
    order = known[np.argsort(values[known])]
    in_order = values[order]
    starts_tie = np.ones(len(order) + 1, bool)
    starts_tie[1:-1] = in_order[1:] != in_order[:-1]
    edges = np.flatnonzero(starts_tie)
    centred = (edges[:-1] + edges[1:] - len(order)) / 2
    if len(centred) < len(order):
        centred = np.repeat(centred, np.diff(edges))
    ranks = np.full(len(values), np.nan)
    if len(order):
        ranks[order] = centred / (centred.std() or 1)
    return ranks


def _mean_and_t(
    values: np.ndarray, rows: np.ndarray, n_bars: int, horizon: int
) -> tuple[float, float]:
    """Return the mean of a value for each of `rows`, and its t; 0 in too few blocks."""
    if np.isnan(values).any():
        values, rows = values[~np.isnan(values)], rows[~np.isnan(values)]
    block_bars = max(block_length(n_bars), 2 * horizon)
    edges = np.searchsorted(rows, np.arange(0, n_bars + block_bars, block_bars))
    counts = edges[1:] - edges[:-1]
    starts, counts = edges[:-1][counts > 0], counts[counts > 0]
    if len(counts) < _FEWEST_BLOCKS // 2:
        return 0.0, 0.0
    sums = np.add.reduceat(values, starts)
    mean, error = float(sums.sum() / len(values)), standard_error(sums, counts)
    student, freedom = mean / max(error, 1e-12), len(counts) - 1
    # This turns Student's t into about the normal value with the same tail.
    normal = math.sqrt((freedom - 0.5) * math.log1p(student**2 / freedom))
    return mean, math.copysign(normal, mean)
