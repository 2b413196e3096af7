"""The one neighbour search behind KNN, LOF, SOD, DBSCAN and OPTICS."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from aita_obs.core import Rule
from aita_obs.detectors._base import Detector, Parameter, quadratic_limit
from aita_obs.detectors._shared import shared_work
from aita_obs.detectors._tree import Neighbours, Tree

_USUAL = 20
_MOST_NEIGHBOURS_IN_ALL = 50_000_000

N_NEIGHBORS = Parameter(
    _USUAL, Rule(int, "Neighbours of each row.", least=1), grid=(20, 10, 40)
)
MIN_SAMPLES = Parameter(
    _USUAL,
    Rule(int, "Rows in a dense neighbourhood, the row itself included.", least=2),
    grid=(20, 10, 40),
)


class NeighbourDetector(Detector):
    """Scores a row from its nearest training rows."""

    shares = "neighbours"

    @property
    def k(self) -> int:
        """How many other rows make up a row's neighbourhood."""
        if "min_samples" in self.params:
            return int(self.params["min_samples"]) - 1
        return int(self.params["n_neighbors"])

    @property
    def min_rows(self) -> int:
        return self.k + 1

    def max_rows(self, n_features: int) -> float:
        return min(quadratic_limit(n_features), _MOST_NEIGHBOURS_IN_ALL // self.k)

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        work = shared_work(rows, "training")
        if "tree" not in work:
            work["tree"] = Tree(work["rows"])
        tree = self._tree = work["tree"]
        own = np.arange(len(rows))
        near = self._found(work, lambda k: tree.nearest(tree.rows, k, own))
        return self._learn(rows, near)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        work = shared_work(rows, "scoring")
        if work.get("tree") is not self._tree:
            work.pop("found", None)
            work["tree"] = self._tree
        return self._score_from(
            rows, self._found(work, lambda k: self._tree.nearest(rows, k))
        )

    def _found(
        self, work: dict[Any, Any], search: Callable[[int], Neighbours]
    ) -> Neighbours:
        if "found" not in work or work["found"].indices.shape[1] < self.k:
            # Searching for the usual number lets the next detector reuse the answer.
            work["found"] = search(max(self.k, min(_USUAL, len(self._tree.rows) - 1)))
        return Neighbours(
            *(np.ascontiguousarray(a[:, : self.k]) for a in work["found"])
        )

    def _least_reachability(
        self, rows: np.ndarray, near: Neighbours, floors: np.ndarray, training: bool
    ) -> np.ndarray:
        """Return the least of max(distance, floor) over the other training rows."""
        least = np.maximum(near.squared[:, 0], floors[near.indices[:, 0]])
        # The nearest row settles it, unless its floor is in the way.
        (held,) = (least > near.squared[:, 0]).nonzero()
        reach = np.maximum(near.squared[held], floors.take(near.indices[held]))
        least[held] = reach.min(axis=1)
        # Only here could a row beyond the known neighbours do better.
        unsure = np.flatnonzero(least > near.squared[:, -1])
        if len(unsure):
            own = unsure if training else None
            found = self._tree.nearest(rows[unsure], 1, own, floors)
            least[unsure] = found.squared[:, 0]
        return np.asarray(np.sqrt(least))

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        """Learn from the training rows' neighbours, and return the rows' scores."""
        return self._score_from(rows, near)

    @abstractmethod
    def _score_from(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        """Score rows from their neighbours."""
