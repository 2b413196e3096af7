"""A mean and a covariance, and the distance from them.

The kernels take `columns` of shape (n_features, n_rows), for loops that vectorise.
"""

from dataclasses import dataclass

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._scaling import Scaling, varies

# So many rows stay in the fastest cache while they are worked on.
_ROWS_AT_ONCE = 512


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
        mean, covariance = _moments(np.ascontiguousarray(rows.T))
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
        squared_lengths(np.ascontiguousarray(rows.T), self.mean, self.axes, lengths)
        return lengths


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
        for j in range(i + 1):
            total = 0.0
            for row in range(n_rows):
                total += (columns[i, row] - mean[i]) * (columns[j, row] - mean[j])
            covariance[i, j] = covariance[j, i] = total / n_rows
    return mean, covariance


# A matrix product would round a row differently in batches of different sizes.
@kernel(fastmath={"contract"})
def squared_lengths(
    columns: np.ndarray, mean: np.ndarray, axes: np.ndarray, out: np.ndarray
) -> None:
    """Write the sum of each centred row's squared projections on `axes`."""
    along, last = np.empty(_ROWS_AT_ONCE), len(mean) - 1
    for first in range(0, len(out), _ROWS_AT_ONCE):
        start, width = np.uint64(first), min(_ROWS_AT_ONCE, len(out) - first)
        for at in range(width):
            out[start + np.uint64(at)] = along[at] = 0
        for axis in range(len(axes)):
            # Four features at a time, or storing the sums would take most of the time.
            for a in range(0, len(mean), 4):
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                wa, wb = axes[axis, a], axes[axis, b] * (b > a)
                wc, wd = axes[axis, c] * (c > b), axes[axis, d] * (d > c)
                if wa == wb == wc == wd == 0:
                    continue
                ma, mb, mc, md = mean[a], mean[b], mean[c], mean[d]
                for at in range(width):
                    row = start + np.uint64(at)
                    total = along[at] + wa * (columns[a, row] - ma)
                    total += wb * (columns[b, row] - mb)
                    total += wc * (columns[c, row] - mc)
                    along[at] = total + wd * (columns[d, row] - md)
            for at in range(width):
                out[start + np.uint64(at)] += along[at] * along[at]
                along[at] = 0
