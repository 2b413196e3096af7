"""k-means, behind K-Means and CBLOF.

Random numbers are drawn as scikit-learn draws them, so a seed gives its clusters.
"""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Rule
from aita_obs.detectors._base import Detector, Parameter
from aita_obs.detectors._layout import LANES, aligned, as_blocks
from aita_obs.detectors._lloyd import Lloyd
from aita_obs.detectors._shared import shared_work
from aita_obs.detectors._simd import distances_to_row, smaller_of

# So many blocks stay in the fastest cache while every centre is measured.
_BLOCKS_AT_ONCE = 8

CLUSTERING = {
    "n_clusters": Parameter(8, Rule(int, "Clusters.", least=1), grid=(8, 4, 16)),
    "n_init": Parameter(1, Rule(int, "Starts, of which the best is kept.", least=1)),
    "max_iter": Parameter(300, Rule(int, "Most iterations of a start.", least=1)),
    "tol": Parameter(1e-4, Rule(float, "Shift of the centres that ends it.", least=0)),
}


class Clusters(NamedTuple):
    """Centres, and each row's nearest centre with the squared distance to it."""

    centres: np.ndarray
    labels: np.ndarray
    squared: np.ndarray


class ClusterDetector(Detector):
    """Scores a row from the k-means clusters of the training rows."""

    shares = "clusters"

    @property
    def min_rows(self) -> int:
        return max(2, int(self.params["n_clusters"]))

    def max_rows(self, n_features: int) -> float:
        return float(3e10 // (self.params["n_clusters"] * max(n_features, 12)))

    def _cluster(self, rows: np.ndarray) -> Clusters:
        work = shared_work(rows, "training")
        key = (self.seed, *(self.params[name] for name in CLUSTERING))
        known, clusters = work.get("clusters", (None, None))
        if key != known:
            clusters = _k_means(rows, *key)
            work["clusters"] = key, clusters
        return Clusters(*clusters)


def nearest_centres(rows: np.ndarray, centres: np.ndarray) -> Clusters:
    """Assign each row to its nearest centre."""
    return _assigned(as_blocks(rows), len(rows), centres)


def _assigned(blocks: np.ndarray, n_rows: int, centres: np.ndarray) -> Clusters:
    labels, squared = np.empty(n_rows, np.int64), np.empty(n_rows)
    _assign(blocks, centres, labels, squared)
    return Clusters(centres, labels, squared)


def _k_means(
    rows: np.ndarray, seed: int, k: int, n_init: int, max_iter: int, tol: float
) -> Clusters:
    random = np.random.RandomState(seed)
    blocks = as_blocks(rows)
    mean = np.einsum("ij->j", rows) / len(rows)
    lloyd = Lloyd(rows, blocks, mean, _assigned(blocks, len(rows), mean[None]).squared)

    def start() -> Clusters:
        centres = _k_means_plus_plus(rows, blocks, k, random)
        lloyd.restart(k)
        for _ in range(max_iter):
            before, (centres, sizes) = centres, lloyd.step(centres)
            if not sizes.all():
                # An empty cluster starts again at the row that is served worst.
                squared = _assigned(blocks, len(rows), before).squared
                for empty in np.flatnonzero(sizes == 0):
                    far = squared.argmax()
                    centres[empty], squared[far] = rows[far], 0
            shift = (centres - before).ravel()
            if shift.dot(shift) <= tol * lloyd.variance:
                break
        return _assigned(blocks, len(rows), centres)

    return min((start() for _ in range(n_init)), key=lambda c: c.squared.sum())


def _k_means_plus_plus(
    rows: np.ndarray, blocks: np.ndarray, k: int, random: np.random.RandomState
) -> np.ndarray:
    """Choose the first centres by greedy k-means++."""
    n_rows, n_trials = len(rows), 2 + int(np.log(k))
    closest = np.full(len(blocks) * LANES, np.inf)
    outcomes, running = aligned((n_trials, len(closest))), np.empty(n_rows - 1)
    chosen, tried = [], np.array([int(random.random_sample() * n_rows)])
    while True:
        _closest_with(blocks, rows[tried], closest, outcomes.ravel())
        totals = outcomes[: len(tried), :n_rows].sum(axis=1)
        best = totals.argmin()
        chosen.append(tried[best])
        if len(chosen) == k:
            return rows[chosen]
        closest[:] = outcomes[best]
        draws = random.uniform(size=n_trials) * totals[best]
        _running_total(closest, running)
        tried = np.searchsorted(running, draws)


# NumPy's cumsum takes four times as long.
@kernel()
def _running_total(values: np.ndarray, out: np.ndarray) -> None:
    total = 0.0
    for at in range(len(out)):
        total += values[at]
        out[at] = total


@kernel()
def _closest_with(
    blocks: np.ndarray, tried: np.ndarray, closest: np.ndarray, out: np.ndarray
) -> None:
    """Write, for each tried centre in turn, what `closest` would become with it."""
    for block in range(len(blocks)):
        for trial in range(len(tried)):
            at = trial * len(closest) + block * LANES
            distances_to_row(blocks, block, tried, trial, out, at)
            smaller_of(closest, block * LANES, out, at, out, at)


@kernel()
def _assign(
    blocks: np.ndarray, centres: np.ndarray, labels: np.ndarray, squared: np.ndarray
) -> None:
    measured = np.empty(_BLOCKS_AT_ONCE * LANES)
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        last = min(first + _BLOCKS_AT_ONCE, len(blocks))
        least = squared[first * LANES : last * LANES]
        label = labels[first * LANES : last * LANES]
        for at in range(len(least)):
            least[at], label[at] = np.inf, 0
        for centre in range(len(centres)):
            for block in range(first, last):
                distances_to_row(
                    blocks, block, centres, centre, measured, (block - first) * LANES
                )
            for at in range(len(least)):
                # Arithmetic, since a conditional store is slow on some processors.
                label[at] += (measured[at] < least[at]) * (centre - label[at])
                least[at] = min(least[at], measured[at])
