"""One-class support vector machine (Schölkopf and others, 2001), RBF kernel.

The dual problem and its scale are LIBSVM's: minimise a'Ka / 2, with each weight in
[0, 1] and their sum nu × n. Only about nu × n rows end with a weight, so the solver
works on the likeliest rows, checks all the others, and takes in any that it missed.
"""

from typing import ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Rule, in_parts
from aita_obs.detectors._base import Detector, Parameter, quadratic_limit
from aita_obs.detectors._layout import LANES, as_blocks
from aita_obs.detectors._select import argmin
from aita_obs.detectors._simd import distances_to_row
from aita_obs.detectors._tree import Tree

_NU = Rule(float, "Most of the rows, as a share, left outside.", positive=True, most=1)
_GAMMA = Rule(float, "The kernel is exp(-gamma × distance²).", positive=True)
_KERNEL = Rule(str, "The kernel.", choices=("rbf",))
_TOL = Rule(float, "Violation of optimality that ends the search.", least=1e-9)
_PILOT_ROWS = 128
_CACHE_VALUES = 2_000_000
_PAIRS_PER_TASK = 2_000_000
# So many blocks stay in the fastest cache while every row is measured.
_BLOCKS_AT_ONCE = 8


class OCSVM(Detector):
    """How far outside the boundary a row is: negative inside, positive outside."""

    name = "OC-SVM"
    parameters: ClassVar = {
        "nu": Parameter(0.05, _NU, grid=(0.05, 0.02, 0.1)),
        "gamma": Parameter("scale", _GAMMA, ("scale", "auto"), ("scale", 0.02, 0.3)),
        "kernel": Parameter("rbf", _KERNEL),
        "tol": Parameter(1e-3, _TOL),
    }
    has_native_rule = True
    native_level = 0.0

    def max_rows(self, n_features: int) -> float:
        return int(
            quadratic_limit(n_features) * min(1, 0.05 / self.params["nu"]) ** 0.5
        )

    @property
    def reference_scores(self) -> np.ndarray:
        """Take away each support vector's pull on the boundary towards itself.

        No new row has that help. Without the row, a free support vector nearby would
        take over most of its weight; how much is a rule of thumb, set so that on
        independent rows of 1 to 30 features the 95th percentile flags 5%.
        """
        free = self._weights < 1
        irreplaceable = np.ones(len(free))
        if free.any():
            own = np.where(free, np.cumsum(free) - 1, -1)
            gaps = Tree(self._vectors[free]).nearest(self._vectors, 1, own).squared
            irreplaceable = (1 - np.exp(-2 * self._gamma * gaps[:, 0])) ** 2
        scores = self.training_scores.copy()
        scores[self._support] += self._weights * irreplaceable
        return scores

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        self._gamma = self.params["gamma"]
        if isinstance(self._gamma, str):
            variance = rows.var() if self._gamma == "scale" else 1.0
            self._gamma = 1 / (rows.shape[1] * (variance if variance > 1e-300 else 1.0))
        weights, sums = self._solve(rows)
        free = (weights > 0) & (weights < 1)
        if free.any():
            # The last step leaves two rows level, often right at the 95th percentile.
            # Rounding noise must not choose between them.
            sums[free] = sums[free].round(9)
            self._offset = sums[free].mean()
        else:
            outside, inside = sums[weights == 1].max(), sums[weights == 0]
            self._offset = (outside + inside.min()) / 2 if len(inside) else outside
        self._support = np.flatnonzero(weights)
        self._vectors, self._weights = rows[self._support], weights[self._support]
        self._blocks = as_blocks(self._vectors)
        return np.asarray(self._offset - sums)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._offset - self._sums(rows, self._blocks, self._weights))

    def _solve(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights, and each row's weighted sum of kernel values."""
        total, tol = self.params["nu"] * len(rows), self.params["tol"]
        pilot = rows[:: len(rows) // _PILOT_ROWS + 1]
        densities = self._sums(rows, as_blocks(pilot), np.ones(len(pilot)))
        active = _least(densities, int(2 * total) + 128)
        weights, counted, sums = np.zeros((3, len(rows)))
        weights[active] = (total - np.arange(len(active))).clip(0, 1)
        held = np.flatnonzero(weights)
        gradient = self._sums(rows[active], as_blocks(rows[held]), weights[held])
        while True:
            part, tuned = rows[active], weights[active]
            settled = _optimise(
                part, as_blocks(part), tuned, gradient, self._gamma, tol / 2
            )
            weights[active] = tuned
            moved = np.flatnonzero(weights != counted)
            sums += self._sums(rows, as_blocks(rows[moved]), (weights - counted)[moved])
            counted[:] = weights
            level = sums[weights > 0].max()
            if not settled or not (sums[weights < 1] < level - tol).any():
                return weights, sums
            # Those near the boundary come too, as they are the next to cross it.
            # A few new weights often satisfy many rows, so the number at most doubles.
            wanted = min(2 * int((sums < level).sum()) + 128, len(active))
            taken = np.zeros(len(rows), np.bool_)
            taken[active] = taken[_least(sums, wanted)] = True
            active = np.flatnonzero(taken)
            gradient = sums[active]

    def _sums(
        self, rows: np.ndarray, blocks: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        sums = np.zeros(len(rows))

        def add_up(first: int, last: int) -> None:
            _weighted_kernel_sums(
                rows[first:last], blocks, weights, self._gamma, sums[first:last]
            )

        in_parts(add_up, len(rows), 1 + _PAIRS_PER_TASK // (len(weights) + 1))
        return sums


def _least(values: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` least values, in order."""
    last = min(count, len(values)) - 1
    low = np.flatnonzero(values <= np.partition(values, last)[last])
    return low[np.argsort(values[low], kind="stable")[:count]]


@kernel(no_cpython_wrapper=True, fastmath={"contract"})
def _kernel_row(
    blocks: np.ndarray, rows: np.ndarray, row: int, gamma: float, out: np.ndarray
) -> None:
    for block in range(len(blocks)):
        distances_to_row(blocks, block, rows, row, out, block * LANES)
    for at in range(len(out)):
        # exp(x) = exp(x / 64) ** 64 by a series, which vectorises where a call to the
        # C library does not. The error is below 1e-13.
        x = -gamma / 64 * out[at]
        x = x if x > -1.0 else -1.0
        y = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
        y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * y)))
        y *= y
        y *= y
        y *= y
        y *= y
        y *= y
        out[at] = y * y


@kernel(fastmath={"contract", "reassoc"})
def _weighted_kernel_sums(
    rows: np.ndarray,
    blocks: np.ndarray,
    weights: np.ndarray,
    gamma: float,
    sums: np.ndarray,
) -> None:
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        part = blocks[first : first + _BLOCKS_AT_ONCE]
        own = weights[first * LANES : (first + _BLOCKS_AT_ONCE) * LANES]
        values = np.empty(len(part) * LANES)
        for row in range(len(rows)):
            _kernel_row(part, rows, row, gamma, values)
            total = 0.0
            for at in range(len(own)):
                total += own[at] * values[at]
            sums[row] += total


@kernel()
def _optimise(
    rows: np.ndarray,
    blocks: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
    gamma: float,
    tol: float,
) -> bool:
    """Shift weight between pairs of rows (Fan, Chen and Lin, 2005) until none gains."""
    n_rows = len(rows)
    n_slots = max(4, min(n_rows, _CACHE_VALUES // n_rows))
    width = len(blocks) * LANES
    cache = np.empty((n_slots, width))
    # The first two hold 1 where a row's weight may move that way, and else NaN.
    can_rise, can_fall, cost = np.empty(width), np.empty(width), np.empty(width)
    made_at = np.empty(width, np.int64)
    for row in range(width):
        can_rise[row] = 1.0 if row < n_rows and weights[row] < 1 else np.nan
        can_fall[row] = 1.0 if row < n_rows and weights[row] > 0 else np.nan
        cost[row], made_at[row] = np.nan, 0
    # Slots are reused in turn, so a row's values last until `n_slots` more are made.
    made = n_slots
    for _ in range(1000 * n_rows + 1_000_000):
        for row in range(n_rows):
            cost[row] = can_rise[row] * gradient[row]
        rising = argmin(cost)
        lowest, violations = gradient[rising], 0
        for row in range(n_rows):
            violations += can_fall[row] * gradient[row] - lowest >= tol
        if rising < 0 or not violations:
            return True
        if made - made_at[rising] >= n_slots - 1:
            made += 1
            made_at[rising] = made
            _kernel_row(blocks, rows, rising, gamma, cache[made % n_slots])
        to_rising = cache[made_at[rising] % n_slots]
        for row in range(n_rows):
            excess = can_fall[row] * (gradient[row] - lowest)
            cost[row] = -excess * abs(excess) / max(2 - 2 * to_rising[row], 1e-12)
        falling = argmin(cost)
        if made - made_at[falling] >= n_slots - 1:
            made += 1
            made_at[falling] = made
            _kernel_row(blocks, rows, falling, gamma, cache[made % n_slots])
        to_falling = cache[made_at[falling] % n_slots]
        headroom = 1 - weights[rising]
        step = (gradient[falling] - lowest) / max(2 - 2 * to_rising[falling], 1e-12)
        step = min(min(step, headroom), weights[falling])
        weights[rising] = 1.0 if step == headroom else weights[rising] + step
        weights[falling] -= step
        for row in (rising, falling):
            can_rise[row] = 1.0 if weights[row] < 1 else np.nan
            can_fall[row] = 1.0 if weights[row] > 0 else np.nan
        for row in range(n_rows):
            gradient[row] += step * (to_rising[row] - to_falling[row])
    return False
