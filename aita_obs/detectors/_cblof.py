"""Cluster-based local outlier factor (He, Xu and Deng, 2003), as PyOD defines it."""

import numpy as np

from aita_obs.core import Rule
from aita_obs.detectors._base import Parameter
from aita_obs.detectors._clusters import CLUSTERING, ClusterDetector, nearest_centres

_ALPHA = Rule(float, "Share of rows in the large clusters.", positive=True, most=1)
_BETA = Rule(float, "Ratio of sizes that parts large clusters from small.", least=1)
_USE_WEIGHTS = Rule(bool, "Multiply by the size of the row's cluster.")


class CBLOF(ClusterDetector):
    """Distance to the nearest centre of a large cluster.

    Where sizes are too even to call any cluster small, all are large.
    """

    parameters = CLUSTERING | {
        "alpha": Parameter(0.9, _ALPHA, grid=(0.9, 0.75)),
        "beta": Parameter(5.0, _BETA),
        "use_weights": Parameter(False, _USE_WEIGHTS),
    }

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        self._centres, labels, squared = self._cluster(rows)
        self._sizes = np.bincount(labels, minlength=len(self._centres))
        by_size = np.argsort(-self._sizes)
        sizes = self._sizes[by_size[: np.count_nonzero(self._sizes)]]
        most_rows = np.cumsum(sizes)[:-1] >= self.params["alpha"] * len(rows)
        steep = sizes[:-1] / sizes[1:] >= self.params["beta"]
        splits = (s for s in (most_rows & steep, most_rows, steep) if s.any())
        n_large = next((split.argmax() + 1 for split in splits), len(sizes))
        self._large = self._centres[by_size[:n_large]]
        # A row of a large cluster has been measured already.
        scores = np.sqrt(squared)
        small = np.flatnonzero(by_size.argsort()[labels] >= n_large)
        scores[small] = np.sqrt(nearest_centres(rows[small], self._large).squared)
        return np.asarray(
            scores * self._sizes[labels] if self.params["use_weights"] else scores
        )

    def _score(self, rows: np.ndarray) -> np.ndarray:
        scores = np.sqrt(nearest_centres(rows, self._large).squared)
        if self.params["use_weights"]:
            scores *= self._sizes[nearest_centres(rows, self._centres).labels]
        return np.asarray(scores)
