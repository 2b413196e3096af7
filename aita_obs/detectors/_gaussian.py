"""A mean and a covariance, and the distance from them."""

from dataclasses import dataclass

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._scaling import Scaling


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
        # Standardising first keeps a feature in small units from passing for constant.
        scaling = Scaling.of(rows)
        axes, flat = _principal_axes(scaling.apply(rows))
        if among is not None and flat.size:
            along = np.einsum("ij,jk->ik", scaling.apply(among), flat)
            spread = np.sqrt((along * along).mean(axis=0))
            # Rounding in a sum of features is no spread; a lone feature has none.
            bulk = np.abs(scaling.apply(among)).mean(axis=0) @ np.abs(flat)
            real = spread > 1e-6 * bulk
            wide, _ = _principal_axes(along[:, real] / spread[real])
            axes = np.column_stack([axes, flat[:, real] / spread[real] @ wide])
        return cls(scaling.mean, np.ascontiguousarray(axes.T / scaling.deviation))

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's squared Mahalanobis distance."""
        return _squared_lengths(rows, self.mean, self.axes)


def _principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, as columns, the axes scaled to unit variance and the flat directions."""
    moments = centred.T @ centred / len(centred)
    # Left in, a constant feature would pick up rounding noise from the others.
    varying = moments.diagonal() > 1e-20
    variances, vectors = np.linalg.eigh(moments[np.ix_(varying, varying)])
    features = np.eye(len(moments))
    vectors = features[:, varying] @ vectors
    kept = variances > 1e-12 * variances.max(initial=1)
    flat = np.column_stack([vectors[:, ~kept], features[:, ~varying]])
    return vectors[:, kept] / np.sqrt(variances[kept]), flat


# A matrix product would round a row differently in batches of different sizes.
@kernel()
def _squared_lengths(
    rows: np.ndarray, mean: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    lengths = np.zeros(rows.shape[0])
    for row in range(rows.shape[0]):
        total = 0.0
        for axis in range(axes.shape[0]):
            along = 0.0
            for feature in range(rows.shape[1]):
                along += (rows[row, feature] - mean[feature]) * axes[axis, feature]
            total += along * along
        lengths[row] = total
    return lengths
