"""k-means++ and Lloyd's iterations, behind K-Means and CBLOF.

Random numbers are drawn as scikit-learn draws them, so a seed gives its clusters.
"""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Rule
from aita_obs.detectors._base import Detector, Parameter
from aita_obs.detectors._shared import shared_work
from aita_obs.detectors._simd import LANES, as_blocks, distances_to_row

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
    variance = _assigned(blocks, len(rows), mean[None]).squared.sum() / rows.size

    def start() -> Clusters:
        centres = _k_means_plus_plus(rows, blocks, k, random)
        _lloyd(rows, blocks, mean, centres, max_iter, tol * variance)
        return _assigned(blocks, len(rows), centres)

    return min((start() for _ in range(n_init)), key=lambda c: c.squared.sum())


def _k_means_plus_plus(
    rows: np.ndarray, blocks: np.ndarray, k: int, random: np.random.RandomState
) -> np.ndarray:
    """Choose the first centres by greedy k-means++."""

    def closest_with(row: int, closest: np.ndarray) -> np.ndarray:
        squared = np.empty(len(blocks) * LANES)
        _measure(blocks, rows, row, squared)
        squared = squared[: len(rows)]
        return np.asarray(np.minimum(closest, squared, out=squared))

    chosen = [int(random.random_sample() * len(rows))]
    closest = closest_with(chosen[0], np.full(len(rows), np.inf))
    for _ in range(1, k):
        draws = random.uniform(size=2 + int(np.log(k))) * closest.sum()
        tried = np.searchsorted(np.cumsum(closest), draws).clip(max=len(rows) - 1)
        outcomes = [closest_with(row, closest) for row in tried]
        best = np.argmin([outcome.sum() for outcome in outcomes])
        chosen.append(tried[best])
        closest = outcomes[best]
    return rows[chosen]


@kernel()
def _measure(blocks: np.ndarray, rows: np.ndarray, row: int, out: np.ndarray) -> None:
    for block in range(len(blocks)):
        distances_to_row(blocks, block, rows, row, out, block * LANES)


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


def _lloyd(
    rows: np.ndarray,
    blocks: np.ndarray,
    origin: np.ndarray,
    centres: np.ndarray,
    max_iter: int,
    tolerance: float,
) -> None:
    """Move `centres` until they settle."""
    k, n_features = centres.shape
    # Before the first iteration every row is in a spare cluster, number k.
    before = np.full(len(rows), k)
    sums, sizes = np.zeros((k + 1, n_features)), np.zeros(k + 1, np.int64)
    for _ in range(max_iter):
        _, labels, squared = _assigned(blocks, len(rows), centres)
        _transfer(rows, origin, before, labels, sums, sizes)
        before = labels
        moved = origin + sums[:k] / np.maximum(sizes[:k, None], 1)
        # An empty cluster starts again at the row that is served worst.
        for empty in np.flatnonzero(sizes[:k] == 0):
            far = squared.argmax()
            moved[empty], squared[far] = rows[far], 0
        shift = ((moved - centres) ** 2).sum()
        centres[:] = moved
        if shift <= tolerance:
            return


@kernel()
def _transfer(
    rows: np.ndarray,
    origin: np.ndarray,
    before: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Update each cluster's sum and size by the rows that changed cluster."""
    for row in range(len(rows)):
        new, old = labels[row], before[row]
        if new != old:
            sizes[new] += 1
            sizes[old] -= 1
            for feature in range(len(origin)):
                sums[new, feature] += rows[row, feature] - origin[feature]
                sums[old, feature] -= rows[row, feature] - origin[feature]
