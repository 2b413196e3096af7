"""Three smooth densities, as functions of parameters that may take any real value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

_NODES = np.linspace(-3.6, 2.4, 41)


@dataclass(frozen=True)
class SmoothFamily:
    """A family at location 0 and scale 1, as `scipy.stats` defines it.

    Attributes
    ----------
    shapes : callable
        Turns the free parameters into scipy's shape parameters.
    start, bounds
        Of the free parameters.
    """

    log_density: Callable[..., np.ndarray]
    shapes: Callable[..., tuple[float, ...]]
    start: tuple[float, ...]
    bounds: tuple[tuple[float, float], ...]


def _nig(z: np.ndarray, a: float, b: float) -> np.ndarray:
    root = np.hypot(1, z)
    bessel = np.log(a / np.pi * special.k1e(a * root) / root)
    return np.asarray(bessel - a * root + np.sqrt(a * a - b * b) + b * z)


def _t(z: np.ndarray, df: float) -> np.ndarray:
    constant = -special.betaln(0.5, df / 2) - np.log(df) / 2
    return np.asarray(constant - (df + 1) / 2 * np.log1p(z * z / df))


def _nct(z: np.ndarray, df: float, nc: float) -> np.ndarray:
    # Student's density, times a ratio of two integrals that is 1 without a shift.
    square = df + z * z
    ratio = _log_integral(df, nc * z / np.sqrt(square)) - _log_integral(df, np.zeros(1))
    return np.asarray(_t(z, df) - df * nc * nc / (2 * square) + ratio)


def _log_integral(df: float, shift: np.ndarray) -> np.ndarray:
    """Integrate y**df * exp(-(y - shift)**2 / 2) over y > 0, up to a constant."""
    peak = (shift + np.sqrt(shift * shift + 4 * (df + 1))) / 2
    width = 2 / np.sqrt(peak * peak + df + 1)
    # In log y the integrand is one bump, for which the trapezoid rule is near exact.
    steps = width[:, None] * np.sinh(_NODES)
    top = (peak - shift) ** 2 / 2
    fall = (peak[:, None] * np.exp(steps) - shift[:, None]) ** 2 / 2 - top[:, None]
    area = (np.exp((df + 1) * steps - fall) * np.cosh(_NODES)).sum(axis=1)
    return np.asarray(np.log(area * width) + (df + 1) * np.log(peak) - top)


_LOG_DF = (np.log(0.3), np.log(1000))
NIG = SmoothFamily(
    _nig,
    lambda size, tilt: (np.exp(size), np.exp(size) * np.tanh(tilt)),
    (-0.5, 0.0),
    ((-9.0, 7.0), (-3.0, 3.0)),
)
STUDENT = SmoothFamily(_t, lambda df: (np.exp(df),), (1.0,), (_LOG_DF,))
NON_CENTRAL = SmoothFamily(
    _nct, lambda df, nc: (np.exp(df), nc), (1.0, 0.0), (_LOG_DF, (-20.0, 20.0))
)
