"""Empirical covariance (order-book paper, equation 1)."""

import numpy as np

from aita_obs.detectors._base import Detector
from aita_obs.detectors._gaussian import Gaussian


class EC(Detector):
    """Squared Mahalanobis distance under the sample mean and covariance."""

    has_native_rule = True
    quick = True
    scale_free = True
    order = "F"

    @property
    def native_level(self) -> float:
        return float(np.percentile(self.training_scores, 97.5))

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        self._gaussian = Gaussian.of(rows)
        return self._score(rows)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return self._gaussian.distances(rows)
