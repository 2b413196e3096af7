"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996), as a score."""

from typing import ClassVar

import numpy as np

from aita_obs.core import Rule, TooLittleData
from aita_obs.detectors._base import Parameter
from aita_obs.detectors._neighbours import MIN_SAMPLES, NeighbourDetector
from aita_obs.detectors._tree import Neighbours

_EPS = Rule(float, "Radius of a neighbourhood.", positive=True)
_CORE_SHARE = Rule(
    float, "Without eps, the share of rows that it makes core.", positive=True, most=1
)


class DBSCAN(NeighbourDetector):
    """Distance to the nearest other core row, over eps. Above 1 is noise.

    Attributes
    ----------
    eps_ : float
        The radius that the fit used.
    """

    parameters: ClassVar = {
        "eps": Parameter(None, _EPS),
        "min_samples": MIN_SAMPLES,
        "core_share": Parameter(0.9, _CORE_SHARE, grid=(0.9, 0.75, 0.97)),
    }
    has_native_rule = True
    native_level = 1.0

    @property
    def grid(self) -> dict[str, tuple[object, ...]]:
        unused = "core_share" if self.params["eps"] else ""
        return {name: tried for name, tried in super().grid.items() if name != unused}

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        radii = np.sqrt(near.squared[:, -1])
        self.eps_ = self.params["eps"] or self._radius(radii)
        core = radii <= self.eps_
        if not core.any():
            raise TooLittleData(
                f"DBSCAN found no core row: none has {self.k} others within eps="
                f"{self.eps_:g}. Raise eps to at least {radii.min():.3g}, lower "
                "min_samples, or leave eps out to have it chosen."
            )
        self._floors = np.where(core, 0, np.inf)
        scores = self._least_reachability(rows, near, self._floors, True) / self.eps_
        # A core row is never noise, even if no other core row is in reach.
        scores[core] = np.minimum(scores[core], 1)
        return np.asarray(scores)

    def _score_from(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        reach = self._least_reachability(rows, near, self._floors, False)
        return np.asarray(reach / self.eps_)

    def _radius(self, radii: np.ndarray) -> float:
        radius = float(np.quantile(radii, self.params["core_share"]))
        # Where most rows are copies, take a radius that joins only those.
        return radius or (float(radii[radii > 0].min()) / 2 if radii.any() else 1.0)
