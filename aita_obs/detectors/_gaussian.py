"""A mean and a covariance, and the distance from them."""

from dataclasses import dataclass

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._scaling import Scaling

# So many rows are turned into columns at once, for loops that vectorise.
_ROWS_AT_ONCE = 256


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
        mean, covariance = _moments(rows)
        # Standardising first keeps a feature in small units from passing for constant.
        scaling = Scaling.from_moments(mean, np.sqrt(covariance.diagonal()))
        constant = scaling.deviation != np.sqrt(covariance.diagonal())
        units = np.where(constant, 0, 1 / scaling.deviation)
        axes, flat = _principal_axes(covariance * units * units[:, None])
        if among is not None and flat.size:
            standard = scaling.apply(among)
            along = np.einsum("ij,jk->ik", standard, flat)
            spread = np.sqrt((along * along).mean(axis=0))
            # What is left when features cancel is rounding, and no spread.
            real = spread > 1e-6 * np.abs(standard).mean(axis=0) @ np.abs(flat)
            along = along[:, real] / spread[real]
            wide, _ = _principal_axes(along.T @ along / len(along))
            axes = np.column_stack([axes, flat[:, real] / spread[real] @ wide])
        return cls(scaling.mean, np.ascontiguousarray(axes.T / scaling.deviation))

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's squared Mahalanobis distance."""
        return _squared_lengths(rows, self.mean, self.axes)


def _principal_axes(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, as columns, the axes scaled to unit variance and the flat directions."""
    # Left in, a constant feature would pick up rounding noise from the others.
    varying = moments.diagonal() > 0
    variances, vectors = np.linalg.eigh(moments[np.ix_(varying, varying)])
    features = np.eye(len(moments))
    vectors = features[:, varying] @ vectors
    kept = variances > 1e-12 * variances.max(initial=1)
    flat = np.column_stack([vectors[:, ~kept], features[:, ~varying]])
    return vectors[:, kept] / np.sqrt(variances[kept]), flat


@kernel()
def _moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_features = rows.shape
    mean, covariance = np.zeros(n_features), np.zeros((n_features, n_features))
    columns = np.zeros((n_features, _ROWS_AT_ONCE))
    for row in range(n_rows):
        for i in range(n_features):
            # Measured from the first row, a constant feature is exactly zero.
            mean[i] += rows[row, i] - rows[0, i]
    for i in range(n_features):
        mean[i] = rows[0, i] + mean[i] / n_rows
    for first in range(0, n_rows, _ROWS_AT_ONCE):
        width = _centre(rows, first, mean, columns)
        for i in range(n_features):
            for j in range(i + 1):
                covariance[i, j] += _dot(columns, i, j, width) / n_rows
                covariance[j, i] = covariance[i, j]
    return mean, covariance


@kernel(fastmath={"contract", "reassoc"})
def _dot(columns: np.ndarray, i: int, j: int, width: int) -> float:
    total = 0.0
    for at in range(width):
        total += columns[i, at] * columns[j, at]
    return total


# A matrix product would round a row differently in batches of different sizes.
@kernel()
def _squared_lengths(
    rows: np.ndarray, mean: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    lengths, along = np.zeros(len(rows)), np.zeros(_ROWS_AT_ONCE)
    columns = np.zeros((len(mean), _ROWS_AT_ONCE))
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        width, part = _centre(rows, first, mean, columns), lengths[first:]
        for axis in range(len(axes)):
            for feature in range(len(mean)):
                weight = axes[axis, feature]
                for at in range(width):
                    along[at] += columns[feature, at] * weight
            for at in range(width):
                part[at] += along[at] * along[at]
                along[at] = 0
    return lengths


@kernel()
def _centre(rows: np.ndarray, first: int, mean: np.ndarray, columns: np.ndarray) -> int:
    """Fill `columns` with the centred rows from `first`, and return how many."""
    part = rows[first : first + _ROWS_AT_ONCE]
    for at in range(len(part)):
        for feature in range(len(mean)):
            columns[feature, at] = part[at, feature] - mean[feature]
    return len(part)
