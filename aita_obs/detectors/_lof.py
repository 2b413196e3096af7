"""Local outlier factor (Breunig, Kriegel, Ng and Sander, 2000)."""

from typing import ClassVar

import numpy as np

from aita_obs.detectors._layout import as_columns
from aita_obs.detectors._neighbours import N_NEIGHBORS, NeighbourDetector
from aita_obs.detectors._tree import Neighbours

# Rows closer than this share of the usual distance from the centre are copies.
_SAME = 1e-10


class LOF(NeighbourDetector):
    """The neighbours' local density over the row's own.

    A row with k copies would be infinitely dense, and its ordinary neighbours would
    outscore every real outlier. It takes the least k-distance of the other rows.
    """

    parameters: ClassVar = {"n_neighbors": N_NEIGHBORS}

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        radii = np.sqrt(near.squared[:, -1])
        spans = np.abs(as_columns(rows) - rows[radii.argmin(), :, None]).max(axis=0)
        usual = np.median(spans[spans > 0]) if spans.any() else 1.0
        apart = radii[radii > _SAME * usual]
        self._radii = np.maximum(radii, apart.min() if len(apart) else usual)
        reach = self._mean_reach(near)
        self._densities = 1 / reach
        return np.asarray(self._densities.take(near.indices).mean(axis=1) * reach)

    def _score_from(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        around = self._densities.take(near.indices).mean(axis=1)
        return np.asarray(around * self._mean_reach(near))

    def _mean_reach(self, near: Neighbours) -> np.ndarray:
        reach = np.sqrt(near.squared)
        np.maximum(reach, self._radii.take(near.indices), out=reach)
        return np.asarray(reach.mean(axis=1))
