"""Whether scores know the next return implausibly well."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market import Bars

# Rank correlations above these, and above what chance allows, are implausible. On real
# minute bars, honest scores reach 0.06 with the next return and 0.5 with its size; the
# size of a five-minute move, copied onto its own minutes, has 0.10 to 0.13.
_DIRECTION_LIMIT = 0.08
_SIZE_LIMIT = 0.7
_STANDARD_ERRORS = 4


def implausible_foresight(scores: np.ndarray, bars: Bars) -> str | None:
    """Describe how the scores track the next return too well, if they do."""
    last, coming = bars.returns[:-1], bars.returns[1:]
    known = ~np.isnan(scores[:-1] + last + coming)
    scores, last, coming = scores[:-1][known], last[known], coming[known]
    if len(scores) < 30:
        return None
    ranks = _standard_ranks(_by_size(scores), np.sign(scores))
    sizes, signs = _by_size(coming), np.sign(coming)
    chance = _STANDARD_ERRORS / np.sqrt(len(scores))
    for what, target, limit in [
        ("the next return", signs, _DIRECTION_LIMIT),
        ("whether the last move continues", np.sign(last) * signs, _DIRECTION_LIMIT),
        ("the size of the next return", np.abs(signs), _SIZE_LIMIT),
    ]:
        correlation = np.mean(ranks * _standard_ranks(sizes, target))
        if abs(correlation) > max(limit, chance):
            return (
                f"The score tracks {what} implausibly well (rank correlation "
                f"{correlation:+.2f}), so it probably uses the future. Check that each "
                "value is known at its bar's close, and is not a longer period's value "
                "copied onto that period's own bars."
            )
    return None


def _by_size(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the values' sizes, and those sizes as rising integers."""
    # Sorting with each place in its number's last bits is four times quicker than
    # `argsort`, and one order serves every target. Sizes that differ in those bits
    # alone, by under 1e-9 for a year of minutes, count as tied.
    bits = len(values).bit_length()
    keys = np.abs(values).view(np.int64) >> bits << bits | np.arange(len(values))
    keys.sort()
    return keys & (2**bits - 1), keys >> bits


@kernel()
def _standard_ranks(
    by_size: tuple[np.ndarray, np.ndarray], signs: np.ndarray
) -> np.ndarray:
    """Rank the sizes times `signs`, with mean 0, deviation 1 and ties alike."""
    order, sizes = by_size
    ranks, negative, zeros = np.empty(signs.size), 0, 0
    for sign in signs:
        negative += sign < 0
        zeros += sign == 0
    # Ranks run outwards from that of zero, downwards and upwards.
    middle, squares = negative + (zeros - signs.size) / 2, 0.0
    first = down = up = falls = rises = 0
    for place in range(order.size):
        falls += signs[np.uint64(order[place])] < 0
        rises += signs[np.uint64(order[place])] > 0
        if place + 1 == order.size or sizes[place + 1] != sizes[place]:
            while first <= place:
                bar = np.uint64(order[np.uint64(first)])
                # Signs are as good as random, so nothing branches on them.
                outwards = max(signs[bar], 0.0) * (zeros + up + rises)
                outwards += min(signs[bar], 0.0) * (zeros + down + falls)
                ranks[bar] = rank = middle + outwards / 2
                squares += rank * rank
                first += 1
            down, up = falls, rises
    ranks *= 1 / (float(np.sqrt(squares / signs.size)) or 1.0)
    return ranks
