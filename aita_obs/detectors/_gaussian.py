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
    def of(cls, rows: np.ndarray) -> "Gaussian":
        """Fit by maximum likelihood, ignoring directions without variance."""
        # Standardising first keeps a feature in small units from passing for constant.
        scaling = Scaling.of(rows)
        standard = scaling.apply(rows)
        variances, vectors = np.linalg.eigh(standard.T @ standard / len(rows))
        kept = variances > 1e-12 * max(variances[-1], 1)
        axes = vectors[:, kept] / np.sqrt(variances[kept]) / scaling.deviation[:, None]
        return cls(scaling.mean, np.ascontiguousarray(axes.T))

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's squared Mahalanobis distance."""
        return _squared_lengths(rows, self.mean, self.axes)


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
