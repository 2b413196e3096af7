"""FastMCD (Rousseeuw and Van Driessen, 1999): the rows of least covariance determinant.

Starts are random subsets, as in scikit-learn. They are improved on small samples, and
only the most promising go on to all the rows.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import in_threads
from aita_obs.detectors._gaussian import squared_lengths
from aita_obs.detectors._layout import as_columns
from aita_obs.detectors._scaling import Scaling
from aita_obs.detectors._select import select

_GROUP_ROWS = 300
_MERGED_ROWS = 1500
_MOST_STEPS = 100
# A feature whose unexplained variance is below this share of its own is flat.
_FLAT = 1e-12
_ROWS_AT_ONCE = 256
_NO_KEYS = np.empty((0, 0))


class _Estimates(NamedTuple):
    """Arrays with an entry for each start."""

    log_determinants: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["_Estimates"]) -> "_Estimates":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, which: np.ndarray | list[int]) -> "_Estimates":
        return _Estimates(*(values[which] for values in self))

    def best(self, count: int) -> "_Estimates":
        """Keep those of least determinant, and each only once."""
        _, distinct = np.unique(self.log_determinants.round(9), return_index=True)
        return self.take(distinct[:count])


def tightest_rows(rows: np.ndarray, size: int, seed: int, n_starts: int) -> np.ndarray:
    """Return the indices of the `size` rows whose covariance has least determinant."""
    if size >= len(rows):
        return np.arange(len(rows))
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(rows))
    merged = rows[shuffled[:_MERGED_ROWS]]
    # Medians, so that a wild row cannot squeeze the others into rounding error.
    centre = np.median(merged, axis=0)
    gaps = np.abs(merged - centre)
    scale = np.median(gaps, axis=0)
    scale = np.where(scale > 0, scale, gaps.mean(axis=0))
    standard = Scaling(centre, np.where(scale > 0, scale, 1)).apply(rows)
    whole_columns = as_columns(standard)

    def improve(
        sample: np.ndarray, starts: _Estimates, steps: int, keys: np.ndarray = _NO_KEYS
    ) -> np.ndarray:
        """Update `starts` on a sample, and return which of its rows the last chose."""
        share = -(-size * len(sample) // len(rows))
        columns = whole_columns if sample is standard else as_columns(sample)
        return _concentrate(sample, columns, share, keys, *starts, steps)

    merged, n_features = standard[shuffled[:_MERGED_ROWS]], rows.shape[1]
    n_groups = max(1, len(merged) // max(_GROUP_ROWS, 10 * n_features))
    each = max(1, n_starts // n_groups)
    groups = np.array_split(merged, n_groups)
    draws = [random.random((each, len(group))) for group in groups]

    def from_random(number: int) -> _Estimates:
        units = np.tile(np.eye(n_features), (each, 1, 1))
        starts = _Estimates(np.empty(each), np.zeros((each, n_features)), units)
        improve(groups[number], starts, 3, draws[number])
        return starts.best(30 // n_groups)

    starts = _Estimates.joined(in_threads(from_random, range(n_groups)))
    for steps, kept in ((3, 10), (_MOST_STEPS, 4)):
        improve(merged, starts, steps)
        starts = starts.best(kept)
    ends = [starts.take([at]) for at in range(len(starts.means))]
    chosen = in_threads(lambda end: improve(standard, end, _MOST_STEPS), ends)
    return np.flatnonzero(chosen[_Estimates.joined(ends).log_determinants.argmin()])


@kernel()
def _concentrate(
    rows: np.ndarray,
    columns: np.ndarray,
    size: int,
    first_keys: np.ndarray,
    log_determinants: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Choose the nearest rows and estimate from them, while the determinant falls.

    A start's first choice is of its least `first_keys`, if there are any. The estimates
    are updated in place. Returns which rows the last start chose.
    """
    n_rows, n_features = rows.shape
    distances = np.empty(n_rows)
    order, changed = np.empty(n_rows, np.int64), np.empty(n_rows + 1, np.int64)
    chosen, before = np.empty(n_rows, np.bool_), np.empty(n_rows, np.bool_)
    sums, products = np.empty(n_features), np.empty((n_features, n_features))
    axes = np.empty((n_features, n_features))
    for start in range(len(means)):
        keys = first_keys[start] if len(first_keys) else distances
        for row in range(n_rows):
            chosen[row] = False
        mean, covariance = means[start], covariances[start]
        best, drift = np.inf, np.inf
        _whiten(covariance, axes)
        for step in range(steps):
            if step or not len(first_keys):
                squared_lengths(columns, mean, axes, keys)
            for row in range(n_rows):
                order[row], before[row], chosen[row] = row, chosen[row], False
            # A literal 0 would have numba compile `select` a second time.
            select(keys, order, np.int64(0), n_rows, size)  # type: ignore[arg-type]
            for at in range(size):
                chosen[order[at]] = True
            # Sums follow the rows that come and go, unless a wild one that passed
            # through may have left more rounding error than the others' variance.
            n_changed: Any = np.int64(0)
            for row in range(n_rows):
                changed[n_changed] = row
                n_changed += chosen[row] != before[row]
            if not n_changed:
                break
            if drift < np.inf:
                drift += _add(rows, changed, n_changed, chosen, sums, products)
            least = np.inf
            for i in range(n_features):
                if covariance[i, i] > 0:
                    least = min(least, products[i, i])
            if step == 0 or drift > 1e3 * least:
                for i in range(n_features):
                    sums[i] = 0
                    for j in range(n_features):
                        products[i, j] = 0
                _add(rows, order, size, chosen, sums, products)
                drift = 0.0
            for i in range(n_features):
                mean[i] = sums[i] / size
                for j in range(i + 1):
                    covariance[i, j] = products[i, j] / size - mean[i] * mean[j]
            log_determinant = _whiten(covariance, axes)
            if log_determinant >= best:
                chosen, before = before, chosen
                break
            best = log_determinant
        log_determinants[start] = best
    return chosen


@kernel(no_cpython_wrapper=True, fastmath={"contract", "reassoc"})
def _add(
    rows: np.ndarray,
    which: np.ndarray,
    count: int,
    chosen: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
) -> float:
    """Add the chosen of `which[:count]` to the sums, and take away the others.

    Returns the sum of their squares, to which the rounding error is proportional.
    """
    n_features, sum_of_squares = rows.shape[1], 0.0
    plain = np.empty((n_features, _ROWS_AT_ONCE))
    signed = np.empty(_ROWS_AT_ONCE)
    for first in range(0, count, _ROWS_AT_ONCE):
        width = min(_ROWS_AT_ONCE, count - first)
        for at in range(width):
            signed[at] = 1.0 if chosen[which[first + at]] else -1.0
        for i in range(n_features):
            for at in range(width):
                plain[i, at] = rows[np.uint64(which[np.uint64(first + at)]), i]
            total, squares = 0.0, 0.0
            for at in range(width):
                total += signed[at] * plain[i, at]
                squares += plain[i, at] * plain[i, at]
            sums[i] += total
            sum_of_squares += squares
            for j in range(i + 1):
                total = 0.0
                for at in range(width):
                    total += signed[at] * plain[i, at] * plain[j, at]
                products[i, j] += total
    return sum_of_squares


@kernel(no_cpython_wrapper=True)
def _whiten(covariance: np.ndarray, axes: np.ndarray) -> float:
    """Write the inverse of the Cholesky factor, and return the log determinant.

    A flat direction counts as thin as rounding lets one tell, but is measured as if of
    unit variance at least, so that noise along it decides nothing.
    """
    log_determinant, factor = 0.0, np.empty(len(axes))
    for i in range(len(axes)):
        rest = covariance[i, i]
        for j in range(i):
            factor[j] = 0
            for k in range(j + 1):
                factor[j] += axes[j, k] * covariance[i, k]
            rest -= factor[j] * factor[j]
        least = _FLAT * max(covariance[i, i], _FLAT)
        log_determinant += np.log(max(rest, least))
        scale = 1 / np.sqrt(rest if rest > least else max(least, 1.0))
        for k in range(len(axes)):
            weight = 1.0 if k == i else 0.0
            for j in range(k, i):
                weight -= factor[j] * axes[j, k]
            axes[i, k] = weight * scale
    return log_determinant
