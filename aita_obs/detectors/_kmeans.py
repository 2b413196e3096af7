"""K-Means, as a score."""

import numpy as np

from aita_obs.detectors._clusters import CLUSTERING, ClusterDetector, nearest_centres


class KMeans(ClusterDetector):
    """Distance to the nearest centre."""

    name = "K-Means"
    parameters = CLUSTERING

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        self._centres, _, squared = self._cluster(rows)
        return np.asarray(np.sqrt(squared))

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt(nearest_centres(rows, self._centres).squared))
