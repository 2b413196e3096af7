"""A mean and a covariance, and the distance from them.

The kernels take `columns` of shape (n_features, n_rows), for loops that vectorise.
"""

from dataclasses import dataclass

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._layout import LANES, as_columns
from aita_obs.detectors._scaling import Scaling, varies
from aita_obs.detectors._simd import add_projection

# So many rows stay in the fastest cache while they are worked on.
_ROWS_AT_ONCE = 4 * LANES
_ROWS_IN_A_SUM = 384
# A wild value in a feature of tiny spread would otherwise score infinity.
_FARTHEST = 1e300


@dataclass(frozen=True)
class Gaussian:
    """A mean, and the axes along which the training rows have unit variance."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, among: np.ndarray | None = None) -> "Gaussian":
        """Fit by maximum likelihood, ignoring directions without variance.

        Where `rows` were picked from `among`, a direction in which only they are flat
        is measured by the spread of `among`: neither ignored nor infinitely thin.
        """
        mean, covariance = _moments(as_columns(rows))
        # Standardising first keeps a feature in small units from passing for constant.
        deviation = np.sqrt(covariance.diagonal())
        varying = varies(mean, deviation)
        deviation[~varying] = 1
        units = varying / deviation
        axes, flat = _principal_axes(covariance * units * units[:, None])
        if among is not None and flat.size:
            standard = Scaling(mean, deviation).apply(among)
            along = np.einsum("ij,jk->ik", standard, flat)
            spread = np.sqrt((along * along).mean(axis=0))
            # What is left when features cancel is rounding, and no spread.
            real = spread > 1e-6 * np.abs(standard).mean(axis=0) @ np.abs(flat)
            along = along[:, real] / spread[real]
            wide, _ = _principal_axes(along.T @ along / len(along))
            axes = np.column_stack([axes, flat[:, real] / spread[real] @ wide])
        return cls(mean, np.divide(axes.T, deviation, order="C"))

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's squared Mahalanobis distance."""
        lengths = np.empty(len(rows))
        squared_lengths(as_columns(rows), self.mean, self.axes, lengths)
        return np.minimum(lengths, _FARTHEST, out=lengths)


def _principal_axes(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, as columns, the axes scaled to unit variance and the flat directions."""
    # Left in, a constant feature would pick up rounding noise from the others.
    (varying,) = moments.diagonal().nonzero()
    square = varying[:, None], varying
    variances, vectors = np.zeros(len(moments)), np.eye(len(moments))
    variances[varying], vectors[square] = np.linalg.eigh(moments[square])
    kept = variances > 1e-12 * variances.max(initial=1)
    return vectors[:, kept] / np.sqrt(variances[kept]), vectors[:, ~kept]


@kernel(fastmath={"contract", "reassoc"})
def _moments(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_features, n_rows = columns.shape
    mean, covariance = np.empty(n_features), np.empty((n_features, n_features))
    for i in range(n_features):
        # Measured from the first row, a constant feature is exactly zero.
        origin, total = columns[i, 0], 0.0
        for row in range(n_rows):
            total += columns[i, row] - origin
        mean[i] = origin + total / n_rows
        for j in range(n_features):
            covariance[i, j] = 0
    centred = np.empty((n_features, _ROWS_IN_A_SUM))
    for first in range(0, n_rows, _ROWS_IN_A_SUM):
        start, width = np.uint64(first), min(_ROWS_IN_A_SUM, n_rows - first)
        for i in range(n_features):
            for at in range(width):
                centred[i, at] = columns[i, start + np.uint64(at)] - mean[i]
            for j in range(i + 1):
                total = 0.0
                for at in range(width):
                    total += centred[i, at] * centred[j, at]
                covariance[i, j] = covariance[j, i] = covariance[i, j] + total / n_rows
    return mean, covariance


# A matrix product would round a row differently in batches of different sizes.
@kernel()
def squared_lengths(
    columns: np.ndarray, mean: np.ndarray, axes: np.ndarray, out: np.ndarray
) -> None:
    """Write the sum of each centred row's squared projections on `axes`."""
    centred, totals = np.empty((len(mean), _ROWS_AT_ONCE)), np.empty(_ROWS_AT_ONCE)
    # An axis ends at its last weight, which halves the work for a triangular matrix.
    counts = np.empty(len(axes), np.int64)
    for axis in range(len(axes)):
        counts[axis] = len(mean)
        while counts[axis] and axes[axis, counts[axis] - 1] == 0:
            counts[axis] -= 1
    for first in range(0, len(out), _ROWS_AT_ONCE):
        start, width = np.uint64(first), min(_ROWS_AT_ONCE, len(out) - first)
        for feature in range(len(mean)):
            centre = mean[feature]
            for at in range(width):
                centred[feature, at] = columns[feature, start + np.uint64(at)] - centre
            for at in range(width, _ROWS_AT_ONCE):
                centred[feature, at] = 0
        for at in range(_ROWS_AT_ONCE):
            totals[at] = 0
        for at in range(0, width, LANES):
            for axis in range(len(axes)):
                add_projection(centred, at, axes, axis, counts[axis], totals)
        for at in range(width):
            out[start + np.uint64(at)] = totals[at]
