"""The loops behind the ETP paper's 34 features (equations 9, 10 and 22 to 31).

Bars are taken a chunk at a time, so that every loop runs over short arrays that stay in
the processor's cache. Each window is added up in a fixed order, so a row is the same to
the last bit whichever earlier bars it is computed with. Loops index views from zero and
touch few arrays, which lets them be vectorised.
"""

import numpy as np

from aita_obs._jit import kernel

INPUTS = (
    "returns",
    "previous_close",
    "open",
    "high",
    "low",
    "close",
    "volume",
    "value",
    "buy_volume",
    "effective_spread",
)
# Each chunk is preceded by this many earlier bars; NaN where its span has none.
_LEAD = 120
_CHUNK = 768
# A ladder holds the trailing sums of 5, 10, 15, 30, 60 and 120 values. Each rung is the
# one before it, plus the rung `_OLDER` as it stood `_LAG` bars ago.
_LAG = (0, 5, 10, 15, 30, 60)
_OLDER = (0, 0, 0, 2, 3, 4)
_RUNGS_5_15_30 = (0, 2, 3)


@kernel()
def fill_features(
    inputs: tuple[np.ndarray, ...],
    spans: np.ndarray,
    slots: np.ndarray,
    table: np.ndarray,
) -> None:
    """Write features into `table`, whose last column is the last bar's.

    Parameters
    ----------
    inputs : tuple of arrays of shape (n_bars,)
        In the order of `INPUTS`; empty for a column that the bars lack.
    spans : int array of shape (n_spans, 3)
        The first bar that windows may hold, the first bar to write, and the end.
    slots : int array of shape (34,)
        Each feature's row of `table`, or -1 to leave it out.
    """
    chunk = np.empty((len(inputs), _LEAD + _CHUNK))
    ladders = np.zeros((5, len(_LAG), _LEAD + _CHUNK))
    work = np.zeros((4, _LEAD + _CHUNK))
    out = np.empty((slots.size, _CHUNK), np.float32)
    skipped = inputs[0].size - table.shape[1]
    for span in range(len(spans)):
        start, first, end = spans[span, 0], spans[span, 1], spans[span, 2]
        for low in range(first, end, _CHUNK):
            count, lead = min(_CHUNK, end - low), min(_LEAD, low - start)
            for row in range(len(inputs)):
                absent = _LEAD - lead if inputs[row].size else _LEAD + count
                chunk[row, :absent] = np.nan
                _copy(chunk[row, absent:], inputs[row][low - lead : low + count])
            _return_features(chunk[0, : _LEAD + count], ladders, work, out)
            _price_features(chunk, count, ladders, work, out)
            _microstructure(chunk, count, ladders, work, out)
            for feature in range(slots.size):
                if slots[feature] >= 0:
                    _copy(table[slots[feature], low - skipped :], out[feature, :count])


@kernel()
def _copy(target: np.ndarray, values: np.ndarray) -> None:
    for t in range(values.size):
        target[t] = values[t]


@kernel()
def _climb(values: np.ndarray, ladder: np.ndarray, rungs: int, peaks: bool) -> None:
    """Fill the first `rungs` of `ladder` with trailing sums, or with maxima."""
    a, b, c, d, e = values[4:], values[3:], values[2:], values[1:], values
    five = ladder[0, 4:]
    if peaks:
        for t in range(a.size):
            five[t] = max(a[t], b[t], c[t], d[t], e[t])
    else:
        for t in range(a.size):
            five[t] = a[t] + b[t] + c[t] + d[t] + e[t]
    for rung in range(1, rungs):
        lag = _LAG[rung]
        joined, recent = ladder[rung, lag:], ladder[rung - 1, lag:]
        older = ladder[_OLDER[rung]]
        if peaks:
            for t in range(values.size - lag):
                joined[t] = max(recent[t], older[t])
        else:
            for t in range(values.size - lag):
                joined[t] = recent[t] + older[t]


@kernel()
def _known_sums(
    values: np.ndarray, ladders: np.ndarray, work: np.ndarray, rungs: int
) -> None:
    """Put sums of the known values in ladder 0 and their counts in ladder 1.

    `work[0]` is left holding the values, with zero for each that is missing.
    """
    filled, known = work[0, : values.size], work[1, : values.size]
    for t in range(values.size):
        missing = np.isnan(values[t])
        filled[t] = 0.0 if missing else values[t]
        known[t] = 0.0 if missing else 1.0
    _climb(filled, ladders[0], rungs, False)
    _climb(known, ladders[1], rungs, False)


@kernel()
def _moments(
    ladders: np.ndarray, rung: int, mean: np.ndarray, deviation: np.ndarray
) -> None:
    """Fill `mean` and `deviation` from ladders 0, 1 and 3: sums, counts and squares."""
    sums, counts = ladders[0, rung, _LEAD:], ladders[1, rung, _LEAD:]
    squares = ladders[3, rung, _LEAD:]
    for t in range(mean.size):
        share = 1 / counts[t]
        average, mean_square = sums[t] * share, squares[t] * share
        variance = mean_square - average * average
        mean[t] = average
        # Equal returns leave only the rounding of that subtraction.
        deviation[t] = np.sqrt(variance if variance > 1e-10 * mean_square else 0.0)


@kernel()
def _return_features(
    returns: np.ndarray, ladders: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    count = returns.size - _LEAD
    _known_sums(returns, ladders, work, 6)
    filled, power = work[0], work[1, : returns.size]
    for t in range(power.size):
        power[t] = abs(filled[t])
    _climb(power, ladders[2], 4, False)
    for t in range(power.size):
        power[t] = filled[t] * filled[t]
    _climb(power, ladders[3], 6, False)
    for t in range(power.size):
        power[t] *= filled[t]
    _climb(power, ladders[4], 4, False)

    mean, deviation = work[1, :count], work[2, :count]
    for window, rung in enumerate(_RUNGS_5_15_30):
        _moments(ladders, rung, mean, deviation)
        _copy(out[6 * window], deviation)
        _copy(out[6 * window + 1], mean)
        counts, cubes = ladders[1, rung, _LEAD:], ladders[4, rung, _LEAD:]
        skews, strengths = out[6 * window + 2], out[6 * window + 5]
        for t in range(count):
            m, d = mean[t], deviation[t]
            skew = (cubes[t] / counts[t] - m * (3 * d * d + m * m)) / (d * d * d)
            skews[t] = skew if d > 0 else 0.0
        # Equation 26 is gains over gains plus losses, and gains are (size + sum) / 2.
        sums, sizes = ladders[0, rung, _LEAD:], ladders[2, rung, _LEAD:]
        for t in range(count):
            strength = 50 + 50 * sums[t] / sizes[t]
            strengths[t] = strength if sizes[t] > 0 else 50.0

    recent, last, ratios, z_scores = work[3, :count], filled[_LEAD:], out[19], out[20]
    _moments(ladders, 1, mean, recent)
    _moments(ladders, 5, mean, deviation)
    for t in range(count):
        ratio = recent[t] / deviation[t]
        ratios[t] = ratio if deviation[t] > 0 else 1.0
    for t in range(count):
        z_score = (last[t] - mean[t]) / deviation[t]
        z_scores[t] = z_score if deviation[t] > 0 else 0.0


@kernel()
def _price_features(
    chunk: np.ndarray,
    count: int,
    ladders: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    size = _LEAD + count
    before, opens, high, low, closes = chunk[1], chunk[2], chunk[3], chunk[4], chunk[5]
    close = closes[_LEAD:]
    _known_sums(closes[:size], ladders, work, 3)
    _climb(work[0, :size], ladders[2], 4, True)
    recent, older, deviations = (
        ladders[0, 2, _LEAD:],
        ladders[0, 0, _LEAD - 15 :],
        out[21],
    )
    for t in range(count):
        deviations[t] = 20 * close[t] / (recent[t] + older[t]) - 1

    ranges = ladders[3, 0, :size]
    for t in range(size):
        ranges[t] = high[t] - low[t] + max(before[t] - high[t], low[t] - before[t], 0.0)
    _known_sums(ranges, ladders, work, 4)
    for window, rung in enumerate(_RUNGS_5_15_30):
        sums, counts = ladders[0, rung, _LEAD:], ladders[1, rung, _LEAD:]
        peaks, drawdowns, true_ranges = (
            ladders[2, rung, _LEAD:],
            out[6 * window + 3],
            out[6 * window + 4],
        )
        for t in range(count):
            drawdowns[t] = close[t] / peaks[t] - 1
        for t in range(count):
            true_ranges[t] = sums[t] / (counts[t] * close[t])
    opens, high, low, spans = opens[_LEAD:], high[_LEAD:], low[_LEAD:], out[18]
    for t in range(count):
        spans[t] = (high[t] - low[t]) / opens[t]


@kernel()
def _microstructure(
    chunk: np.ndarray,
    count: int,
    ladders: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    # Each variable starts four bars early, for its mean of five.
    first, size = _LEAD - 4, count + 4
    returns, volume, value = chunk[0, first:], chunk[6, first:], chunk[7, first:]
    bought, variable = chunk[8, first:], ladders[2, 0, :size]
    for kind in range(6):
        if kind == 0:
            _copy(variable, chunk[9, first : first + size])
        elif kind < 3:
            series = chunk[6 if kind == 1 else 9, : first + size]
            _known_sums(series, ladders, work, 5)
            now, sums, counts = (
                series[first:],
                ladders[0, 4, first - 1 :],
                ladders[1, 4, first - 1 :],
            )
            for t in range(size):
                # After sixty bars of zero, a spread counts as at its usual level.
                usual = sums[t] / counts[t]
                variable[t] = 1 + 0 * now[t] if usual == 0 else now[t] / usual
        elif kind == 3:
            for t in range(size):
                variable[t] = (
                    abs(returns[t]) / (value[t] * 1e-6) if value[t] > 0 else np.nan
                )
        elif kind == 4:
            for t in range(size):
                variable[t] = abs(returns[t]) / np.sqrt(volume[t])
        else:
            for t in range(size):
                variable[t] = (2 * bought[t] - volume[t]) / volume[t]
        lasts, means = out[22 + 2 * kind], out[23 + 2 * kind]
        a, b, c, d, e = variable[4:], variable[3:], variable[2:], variable[1:], variable
        for t in range(count):
            total, known = 0.0, 0.0
            for each in (a[t], b[t], c[t], d[t], e[t]):
                total += 0.0 if np.isnan(each) else each
                known += 0.0 if np.isnan(each) else 1.0
            lasts[t], means[t] = a[t], total / known
