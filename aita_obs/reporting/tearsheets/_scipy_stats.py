"""The little of `scipy.stats` that quantstats calls, to stand in for it in the worker.

Importing the real one takes a third of the worker's time. Seaborn, which finds no
`gaussian_kde` here, uses the copy that it keeps for installs without scipy.
"""

import math
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

import numpy as np

_NORMAL = NormalDist()


def _quantile(share: float, mean: float = 0, deviation: float = 1) -> float:
    return mean + deviation * _NORMAL.inv_cdf(share) if deviation > 0 else math.nan


def _elementwise(function: Any) -> Any:
    # The empty index turns an array of no dimensions into a number, as scipy does.
    return lambda *given: np.vectorize(function, otypes=[float])(*given)[()]


norm = SimpleNamespace(
    cdf=_elementwise(_NORMAL.cdf),
    pdf=_elementwise(_NORMAL.pdf),
    ppf=_elementwise(_quantile),
)


def linregress(x: Any, y: Any) -> tuple[None, None, float, None, None]:
    """Return the correlation in its usual place. Quantstats reads no other result."""
    return None, None, np.corrcoef(x, y)[0, 1], None, None
