"""k nearest neighbours (Ramaswamy, Rastogi and Shim, 2000)."""

from typing import ClassVar

import numpy as np

from aita_obs.core import Rule
from aita_obs.detectors._base import Parameter
from aita_obs.detectors._neighbours import N_NEIGHBORS, NeighbourDetector
from aita_obs.detectors._tree import Neighbours

_METHOD = Rule(
    str, "Which of the distances is the score.", choices=("largest", "mean", "median")
)


class KNN(NeighbourDetector):
    """Distance to the k-th nearest training row."""

    parameters: ClassVar = {
        "n_neighbors": N_NEIGHBORS,
        "method": Parameter("largest", _METHOD),
    }

    def _score_from(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        if self.params["method"] == "largest":
            return np.asarray(np.sqrt(near.squared[:, -1]))
        average = np.mean if self.params["method"] == "mean" else np.median
        return np.asarray(average(np.sqrt(near.squared), axis=1))
