"""Maximum-likelihood fits of the paper's five distributions, in a second or less."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import integrate, optimize, special, stats

from aita_obs.studies.etp._densities import NIG, NON_CENTRAL, STUDENT, SmoothFamily

_STEP = 0.03
_SHAPE_LIMITS = (np.log(0.1), np.log(30))
_NARROWEST = 0.02
_TINY = 1e-300


@dataclass(frozen=True)
class Fitted:
    """A distribution, with the parameters that `scipy.stats` takes.

    Attributes
    ----------
    parameters : tuple of float
        The shapes, then the location and the scale.
    tails : callable
        `tails(x, *parameters)` gives P(X < x) and P(X > x), each exact when small.
    at_limit : bool
        Whether the likelihood still rose at the edge of the range searched.
    """

    parameters: tuple[float, ...]
    log_likelihood: float
    tails: Callable[..., tuple[np.ndarray, np.ndarray]]
    at_limit: bool


def _fit_smooth(family: SmoothFamily, values: np.ndarray) -> Fitted:
    centre = float(np.median(values))
    spread = float(np.abs(values - centre).mean())
    standard = (values - centre) / spread

    def total(free: np.ndarray, at: np.ndarray, weights: Any) -> float:
        z = (at - free[-2]) / np.exp(free[-1])
        density = family.log_density(z, *family.shapes(*free[:-2])) - free[-1]
        return float((density * weights).sum())

    nodes, weights = _condensed(standard)
    bounds = np.array([*family.bounds, (-50, 50), (np.log(_NARROWEST), 5)])
    free = optimize.minimize(
        lambda free: -total(free, nodes, weights / len(values)),
        [*family.start, 0, 0],
        method="L-BFGS-B",
        jac="3-point",
        bounds=bounds,
        options={"ftol": 1e-13, "gtol": 1e-7},
    ).x
    shapes = map(float, family.shapes(*free[:-2]))
    scale = spread * float(np.exp(free[-1]))
    return Fitted(
        (*shapes, centre + spread * float(free[-2]), scale),
        total(free, nodes, weights) - len(values) * float(np.log(spread)),
        partial(_integrated, family, centre, min(spread, scale) / 2),
        bool(np.isclose(free[:, None], bounds).any()),
    )


def _condensed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a few hundred weighted points that sum a smooth function as `values` do.

    Each value is shared among four points by the weights of cubic interpolation.
    """
    place = np.arcsinh(10 * values) / _STEP
    cell = np.floor(place).astype(np.int64)
    t, first = place - cell, int(cell.min())
    shares = (
        -t * (t - 1) * (t - 2) / 6,
        (t + 1) * (t - 1) * (t - 2) / 2,
        -(t + 1) * t * (t - 2) / 2,
        (t + 1) * t * (t - 1) / 6,
    )
    size = int(cell.max()) - first + 4
    weights = np.sum(
        [np.bincount(cell - first + k, share, size) for k, share in enumerate(shares)],
        0,
    )
    used = np.flatnonzero(weights)
    return np.sinh((used + first - 1) * _STEP) / 10, weights[used]


def _integrated(
    family: SmoothFamily, centre: float, width: float, x: np.ndarray, *parameters: float
) -> tuple[np.ndarray, np.ndarray]:
    # scipy integrates afresh for every value. One pass from each end serves them all.
    *shapes, location, scale = parameters
    grid, step = np.linspace(-30, 30, 6001, retstep=True)
    z = (centre + width * np.sinh(grid) - location) / scale
    mass = np.exp(family.log_density(z, *shapes)) * np.cosh(grid)
    below = integrate.cumulative_trapezoid(mass, dx=step, initial=0)
    above = integrate.cumulative_trapezoid(mass[::-1], dx=step, initial=0)[::-1]
    at = np.arcsinh((x - centre) / width)
    lower, upper = (
        np.exp(np.interp(at, grid, np.log(np.maximum(side / below[-1], _TINY))))
        for side in (below, above)
    )
    # Anderson-Darling multiplies by n whatever keeps the two from adding up to 1.
    return lower / (lower + upper), upper / (lower + upper)


def _generalised_normal(shape: float, logs: np.ndarray) -> tuple[float, float]:
    """From log distances to the centre: the best mean log-likelihood, and its scale."""
    log_scale = np.log(shape * np.exp(shape * logs).mean()) / shape
    constant = np.log(shape / 2) - special.gammaln(1 / shape)
    return constant - log_scale - 1 / shape, np.exp(log_scale)


def _double_weibull(shape: float, logs: np.ndarray) -> tuple[float, float]:
    power = np.exp(shape * logs).mean()
    likelihood = np.log(shape / 2 / power) + (shape - 1) * logs.mean() - 1
    return likelihood, power ** (1 / shape)


def _fit_pointed(
    profile: Callable[[float, np.ndarray], tuple[float, float]],
    family: Any,
    values: np.ndarray,
) -> Fitted:
    """Fit a density with a point at its centre, where no gradient leads anywhere."""
    spread = float(np.abs(values - np.median(values)).mean())
    standard = values / spread
    # These likelihoods have no bound where the centre lies on a value, as it does on
    # the many returns of exactly zero. Prices tell no distance finer than this.
    finest = np.abs(standard[standard != 0]).min() / 2

    def logs(centre: float) -> np.ndarray:
        return np.asarray(np.log(np.maximum(np.abs(standard - centre), finest)))

    def best_shape(centre: float) -> float:
        distances = logs(centre)
        found = optimize.minimize_scalar(
            lambda free: -profile(np.exp(free), distances)[0],
            bounds=_SHAPE_LIMITS,
            method="bounded",
        )
        return float(np.exp(found.x))

    centre, reach = float(np.median(standard)), 0.5
    shape = best_shape(centre)
    for _ in range(5):
        tried = np.append(centre + reach * np.linspace(-1, 1, 21), 0)
        centre = tried[np.argmax([profile(shape, logs(each))[0] for each in tried])]
        shape, reach = best_shape(centre), reach / 6
    likelihood, scale = profile(shape, logs(centre))
    return Fitted(
        (shape, float(centre * spread), float(scale * spread)),
        float(len(values) * (likelihood - np.log(spread))),
        partial(_closed_form, family),
        bool(np.isclose(np.log(shape), _SHAPE_LIMITS, atol=1e-3).any()),
    )


def _closed_form(
    family: Any, x: np.ndarray, shape: float, location: float, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    beyond = np.maximum(family.sf(np.abs(x - location) / scale, shape), _TINY)
    left = x < location
    return np.where(left, beyond, 1 - beyond), np.where(left, 1 - beyond, beyond)


FITTERS: dict[str, Callable[[np.ndarray], Fitted]] = {
    "NIG": partial(_fit_smooth, NIG),
    "generalised normal": partial(_fit_pointed, _generalised_normal, stats.gennorm),
    "Student's t": partial(_fit_smooth, STUDENT),
    "non-central t": partial(_fit_smooth, NON_CENTRAL),
    "double Weibull": partial(_fit_pointed, _double_weibull, stats.dweibull),
}
