"""Elliptic envelope and minimum covariance determinant (order-book paper, 3.2.1)."""

from abc import abstractmethod

import numpy as np
from scipy.special import chdtr, chdtri

from aita_obs.core import Rule
from aita_obs.detectors._base import Detector, Parameter
from aita_obs.detectors._fast_mcd import tightest_rows
from aita_obs.detectors._gaussian import Gaussian

_SUPPORT = Rule(float, "Share of rows behind the estimate.", positive=True, most=1)
_ALPHA = Rule(float, "Expected share of outliers.", positive=True, most=0.5)
_REWEIGHT = Rule(bool, "Estimate again from all rows that the first estimate accepts.")
_N_STARTS = Rule(
    int, "Random subsets that the search starts from.", least=1, most=10_000
)
_ACCEPTED = 0.975


def _parameters(*supports: float | None) -> dict[str, Parameter]:
    return {
        "support_fraction": Parameter(None, _SUPPORT, grid=supports),
        "alpha": Parameter(0.05, _ALPHA),
        "reweight": Parameter(True, _REWEIGHT),
        "n_starts": Parameter(100, _N_STARTS),
    }


class _Robust(Detector):
    """Squared Mahalanobis distance under the tightest subset of the rows."""

    has_native_rule = True

    @property
    def native_level(self) -> float:
        return float(chdtri(self._rank, self.params["alpha"]))

    @abstractmethod
    def _usual_support(self, n_rows: int, n_features: int) -> int: ...

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        varying = (rows != rows[0]).any(axis=0)
        n_rows, n_features = len(rows), int(varying.sum())
        size = self._usual_support(n_rows, n_features)
        if share := self.params["support_fraction"]:
            size = int(share * n_rows)
        size = min(max(size, 2), n_rows) if n_features else n_rows
        useful = rows if varying.all() else rows.compress(varying, axis=1)
        kept = tightest_rows(useful, size, self.seed, self.params["n_starts"])
        scores = self._estimate(rows, kept, size / n_rows)
        accepted = np.flatnonzero(scores < chdtri(self._rank, 1 - _ACCEPTED))
        if self.params["reweight"] and len(accepted):
            return self._estimate(rows, accepted, _ACCEPTED)
        return scores

    def _estimate(self, rows: np.ndarray, kept: np.ndarray, share: float) -> np.ndarray:
        self._gaussian = Gaussian.of(rows[kept], among=rows)
        self._rank = max(1, len(self._gaussian.axes))
        # The central share of a normal sample has less variance than the whole.
        self._shrinkage = chdtr(self._rank + 2, chdtri(self._rank, 1 - share)) / share
        return self._score(rows)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._gaussian.distances(rows) * self._shrinkage)


class EE(_Robust):
    """The robust distance from half the rows, as scikit-learn's EllipticEnvelope."""

    parameters = _parameters(None, 0.7, 0.9)

    def _usual_support(self, n_rows: int, n_features: int) -> int:
        return (n_rows + n_features + 2) // 2


class MCD(_Robust):
    """The robust distance from all the rows but a share `alpha`."""

    parameters = _parameters(None, 0.85, 0.99)

    def _usual_support(self, n_rows: int, n_features: int) -> int:
        return int(n_rows * (1 - self.params["alpha"]))
