"""Standardising, learnt from training rows alone."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scaling:
    """Each feature's centre and spread: by `of`, its mean and population deviation."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Scaling":
        """Learn from finite rows. A constant feature is centred and not scaled."""
        # Measured from the first row, a constant feature is exactly zero, where its
        # plain mean would leave rounding noise to be blown up to unit variance.
        centred = rows - rows[0]
        shift = np.einsum("ij->j", centred) / len(rows)
        centred -= shift
        deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(rows))
        mean = rows[0] + shift
        return cls(mean, np.where(varies(mean, deviation), deviation, 1.0))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        standard: np.ndarray = rows - self.mean
        standard /= self.deviation
        return standard


def varies(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Tell which features vary by more than rounding."""
    return np.asarray(deviation > 1e-13 * np.abs(mean))
