"""Lloyd's iteration: give each row to its nearest centre, and average each cluster.

After the first few iterations hardly any row changes cluster. Single precision, which
is twice as quick, finds the rows that may have. Those are then measured exactly, so the
clusters are those of double precision.
"""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._layout import LANES, aligned
from aita_obs.detectors._simd import (
    distances_to_rows,
    first_lane,
    smaller_of,
    widen,
    within_each,
)


class Lloyd:
    """Iterates on `rows`, given their blocks, mean and squared distances from it."""

    def __init__(
        self,
        rows: np.ndarray,
        blocks: np.ndarray,
        mean: np.ndarray,
        squared: np.ndarray,
    ) -> None:
        self._rows, self._mean = rows, mean
        self.variance = squared.sum() / rows.size
        # In this unit, no distance is beyond single precision's range.
        self._unit = np.sqrt(self.variance) or 1.0
        self._blocks = aligned(blocks.shape, np.float32)
        _standardise(blocks, mean, self._unit, self._blocks)
        # The addition covers what is lost to underflow.
        self._lengths = np.zeros(len(blocks) * LANES, np.float32)
        self._lengths[: len(rows)] = squared / self._unit / self._unit + 1e-20

    def restart(self, k: int) -> None:
        """Put every row in a spare cluster, number `k`."""
        self._labels = np.full(len(self._rows), k)
        self._members = np.zeros((len(self._blocks), k + 1), np.int64)
        self._sums = np.zeros((k + 1, len(self._mean)))
        self._sizes = np.zeros(k + 1, np.int64)
        self._measured = aligned(((k + 1) * LANES,), np.float32)

    def step(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the size of each centre's cluster."""
        standard = self._blocks, self._lengths, self._unit
        moves = _reassign(
            self._rows,
            self._mean,
            centres,
            *standard,
            self._labels,
            self._members,
            self._measured,
        )
        means = _new_means(self._rows, self._mean, moves, self._sums, self._sizes)
        return means, self._sizes[:-1]


@kernel()
def _standardise(
    blocks: np.ndarray, mean: np.ndarray, unit: float, out: np.ndarray
) -> None:
    for block in range(len(blocks)):
        for feature in range(len(mean)):
            centre = mean[feature]
            for lane in range(blocks.shape[2]):
                out[block, feature, lane] = (
                    blocks[block, feature, lane] - centre
                ) / unit


@kernel(fastmath={"contract"})
def _reassign(
    rows: np.ndarray,
    mean: np.ndarray,
    centres: np.ndarray,
    blocks: np.ndarray,
    lengths: np.ndarray,
    unit: float,
    labels: np.ndarray,
    members: np.ndarray,
    measured: np.ndarray,
) -> np.ndarray:
    """Label each row anew. Return those that moved, with their old and new clusters.

    `members` has, for each block and cluster, a bit for each lane that is in it.
    `measured` is scratch space.
    """
    k, n_features = centres.shape
    # Centres are measured two at a time, so the last may be repeated.
    standard = np.empty((k + 1, n_features), np.float32)
    for centre in range(k + 1):
        for feature in range(n_features):
            value = centres[min(centre, k - 1), feature]
            standard[centre, feature] = (value - mean[feature]) / unit
    # Rounding moves a squared distance by far less than this share of itself and of the
    # row's squared length.
    error = (n_features + 8) * 2.0**-21
    limits, near = np.empty(LANES, np.float32), np.empty(k, np.int64)
    moves, n_moves = np.empty((len(rows), 3), np.int64), 0
    for block in range(len(blocks)):
        for at in range(0, k, 2):
            distances_to_rows(
                blocks, block, standard, (at, at + 1), measured, at * LANES
            )
        smaller_of(measured, 0, measured, 0, limits, 0)
        for centre in range(1, k):
            smaller_of(limits, 0, measured, centre * LANES, limits, 0)
        widen(limits, error, lengths, block * LANES)
        unsure = 0
        for centre in range(k):
            near[centre] = within_each(measured, centre * LANES, limits, 0)
            unsure |= near[centre] ^ members[block, centre]
        while unsure:
            lane = first_lane(unsure)
            unsure &= unsure - 1
            row, new, rivals = block * LANES + lane, 0, 0
            for centre in range(k):
                is_near = near[centre] >> lane & 1
                new, rivals = max(new, centre * is_near), rivals + is_near
            least = np.inf
            for centre in range(k if rivals > 1 else 0):
                total = 0.0
                for feature in range(n_features):
                    gap = rows[row, feature] - centres[centre, feature]
                    total += gap * gap
                if total < least:
                    new, least = centre, total
            old = labels[row]
            if old != new:
                members[block, new] ^= 1 << lane
                members[block, old] ^= 1 << lane
                moves[n_moves, 0], moves[n_moves, 1] = row, old
                moves[n_moves, 2], labels[row] = new, new
                n_moves += 1
    return moves[:n_moves]


@kernel()
def _new_means(
    rows: np.ndarray,
    mean: np.ndarray,
    moves: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """Update the clusters' `sizes` and their `sums`, which are measured from `mean`."""
    for move in range(len(moves)):
        row, old, new = moves[move, 0], moves[move, 1], moves[move, 2]
        sizes[new] += 1
        sizes[old] -= 1
        for feature in range(len(mean)):
            offset = rows[row, feature] - mean[feature]
            sums[new, feature] += offset
            sums[old, feature] -= offset
    means = np.empty((len(sizes) - 1, len(mean)))
    for cluster in range(len(means)):
        for feature in range(len(mean)):
            offset = sums[cluster, feature] / max(sizes[cluster], 1)
            means[cluster, feature] = mean[feature] + offset
    return means
