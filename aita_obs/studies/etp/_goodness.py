"""Kolmogorov-Smirnov and Anderson-Darling tests of a fit to its own sample."""

import numpy as np

from aita_obs.studies.etp._fitting import Fitted

_CELLS = 400
_DRAWS = 1999
# A Brownian path's maximum exceeds that of its samples by this many root steps
# (Siegmund's correction).
_OVERSHOOT = 0.5826


def goodness(fit: Fitted, values: np.ndarray, seed: int) -> dict[str, float]:
    """Return both statistics and their p-values, the least of which is 0.0005."""
    ordered, n = np.sort(values), len(values)
    below, above = fit.tails(ordered, *fit.parameters)
    rank = np.arange(1, n + 1)
    ks = max((rank / n - below).max(), (below - (rank - 1) / n).max())
    ad = -n - ((2 * rank - 1) * (np.log(below) + np.log(above[::-1]))).mean()
    null_ks, null_ad = _under_the_fit(fit, seed)
    return {
        "ks": float(ks),
        "ks_p": float(1 + (null_ks >= ks * np.sqrt(n)).sum()) / (_DRAWS + 1),
        "ad": float(ad),
        "ad_p": float(1 + (null_ad >= ad).sum()) / (_DRAWS + 1),
    }


def _under_the_fit(fit: Fitted, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw both statistics for large samples of the fit, each with a fit of its own.

    The usual tables are for known parameters, and far too lenient here. In the limit,
    refitting removes from a sample's noise all that a change of parameters could
    mimic (Durbin, 1973), so no draw needs an optimiser.
    """
    *shapes, location, scale = fit.parameters
    wide = location + scale * np.sinh(np.linspace(-35, 35, 14_001)) / 100
    levels = np.arange(1, _CELLS) / _CELLS
    edges = np.interp(levels, fit.tails(wide, *fit.parameters)[0], wide)

    def cells(parameters: np.ndarray) -> np.ndarray:
        return np.diff(fit.tails(edges, *parameters)[0], prepend=0, append=1)

    best = np.array(fit.parameters)
    unit = min(scale, edges[3 * _CELLS // 4] - edges[_CELLS // 4])
    nudges = np.diag(1e-4 * np.array([*[shapes[0]] * len(shapes), unit, scale]))
    slopes = [cells(best + nudge) - cells(best - nudge) for nudge in nudges]
    mimicked, _ = np.linalg.qr(np.column_stack([np.ones(_CELLS), *slopes]))
    noise = np.random.default_rng(seed).standard_normal((_DRAWS, _CELLS))
    noise -= noise @ mimicked @ mimicked.T
    gaps = noise.cumsum(axis=1)[:, :-1] / np.sqrt(_CELLS)
    return (
        np.abs(gaps).max(axis=1) + _OVERSHOOT / np.sqrt(_CELLS),
        (gaps**2 / (levels * (1 - levels))).mean(axis=1),
    )
