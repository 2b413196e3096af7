"""Foresee from small fits whether one of unknown cost would take too long."""

import math
from collections.abc import Callable
from time import process_time

import numpy as np

from aita_obs.core import InputError

_UNCHECKED_ROWS = 20_000
_FIRST_ROWS = 500
# A shorter fit says more about the machine's noise than about the estimator.
_LEAST_RELIABLE_SECONDS = 1.0
_MOST_SECONDS = 1800


def refuse_slow_fit(
    name: str, fit: Callable[[np.ndarray], object], rows: np.ndarray
) -> None:
    """Time `fit` on samples of doubling size, and extrapolate to all the rows."""
    if len(rows) <= _UNCHECKED_ROWS:
        return
    size, before = _FIRST_ROWS, 0.0
    while 8 * size <= len(rows):
        start = process_time()
        try:
            fit(rows[:: len(rows) // size][:size])
            seconds = process_time() - start
        except InputError:
            seconds = 0.0  # Its parameters may need more rows than these.
        if before and seconds >= _LEAST_RELIABLE_SECONDS and seconds > before:
            power = min(math.log2(seconds / before), 3)
            foreseen = seconds * (len(rows) / size) ** power
            if foreseen <= _MOST_SECONDS:
                return
            most = size * (_MOST_SECONDS / seconds) ** (1 / power)
            raise InputError(
                f"{name} would take about {foreseen / 3600:,.1f} hours to fit "
                f"{len(rows):,} rows, judging by smaller fits. The limit is "
                f"{_MOST_SECONDS // 60} minutes, or about {most:,.0f} rows. Use "
                "protocol='causal', which fits on the trailing train_bars only, fewer "
                "rows (start and end), or a built-in detector."
            )
        size, before = 2 * size, seconds
