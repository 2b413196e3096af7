"""Grid search with forward-only folds inside a training window.

There are no labels, so some are made: each held-out row gets a twin with some features
pushed far out. The best parameters are those that best tell the twins from the rows.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product

import numpy as np

from aita_obs.core import TooLittleData
from aita_obs.detectors import Detector, Scaling

# Each fold is held out from one of these shares of the window to the next.
_CUTS = (0.55, 0.7, 0.85, 1.0)
_MOST_HELD_OUT = 1000
_PUSH_DEVIATIONS = (2, 5)


def tuned(detector: Detector, rows: np.ndarray) -> tuple[Detector, str]:
    """Return `detector` with the best parameters of its grid, and a note of them."""
    grid = detector.grid
    if not grid:
        return detector, f"{detector.name} has no parameter left to tune."
    choices = [dict(zip(grid, each, strict=True)) for each in product(*grid.values())]
    detector.check_size(*rows.shape)
    totals = np.zeros(len(choices))
    for earlier, held_out in folds(rows, detector.seed):
        aucs = np.full(len(choices), -np.inf)
        # Backwards, the widest neighbour search comes first and serves the others.
        for at, choice in reversed(list(enumerate(choices))):
            candidate = detector.varied(**choice)
            if len(rows) <= candidate.max_rows(rows.shape[1]):
                with suppress(TooLittleData):
                    scores = candidate.fit(earlier).score(held_out)
                    aucs[at] = _auc(*np.split(scores, 2))
        totals += aucs
    # The first choice is the defaults, which win a tie.
    best = choices[int(totals.argmax())]
    said = ", ".join(f"{name}={value}" for name, value in best.items())
    return detector.varied(**best), f"Tuning chose {said} for a fit of {detector.name}."


def folds(rows: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield earlier rows, and rows that follow them with their twins below."""
    random = np.random.default_rng(seed)
    for cut, end in pairwise(int(share * len(rows)) for share in _CUTS):
        if not 0 < cut < end:
            continue
        scaling = Scaling.of(rows[:cut])
        later = scaling.apply(rows[cut : end : -(-(end - cut) // _MOST_HELD_OUT)])
        pushes = random.uniform(*_PUSH_DEVIATIONS, later.shape)
        pushes *= random.choice([-1, 1], later.shape)
        # A constant feature is pushed only if all are: any model would see that.
        turns = random.random(later.shape) + (rows[:cut] == rows[0]).all(axis=0)
        pushed = turns <= np.maximum(
            turns.min(axis=1, keepdims=True), 1 / (1 + later.shape[1])
        )
        twins = later + pushes * pushed
        yield scaling.apply(rows[:cut]), np.concatenate([later, twins])


def _auc(usual: np.ndarray, odd: np.ndarray) -> float:
    """Return the chance that an odd row outscores a usual one; a tie counts half."""
    usual = np.sort(usual)
    below = np.searchsorted(usual, odd, "left") + np.searchsorted(usual, odd, "right")
    return float(below.mean() / (2 * len(usual)))
