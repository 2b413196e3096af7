"""The kinds of outlier in section 2.1 of the order-book paper, and where they fall."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from aita_obs.market.simulator._draws import Draws


class _Kind(NamedTuple):
    family: str
    starts_per_bar: float
    shortest_bars: int = 1
    longest_bars: int = 1


# Each kind covers about 0.3% of bars. An earlier kind wins where two overlap.
_KINDS = {
    "volatility_shock": _Kind("volatility", 0.002),
    "calm": _Kind("volatility", 0.0003, 10, 20),
    "high_volume": _Kind("volume", 0.003),
    "low_volume": _Kind("volume", 0.003),
    "time_gap": _Kind("temporal", 0.003),
    "depth_decline": _Kind("liquidity", 0.0015, 1, 3),
    "depth_increase": _Kind("liquidity", 0.0015, 1, 3),
}

ANOMALY_FAMILIES: Mapping[str, str] = MappingProxyType(
    {name: kind.family for name, kind in _KINDS.items()}
)
"""The family (volume, temporal, liquidity or volatility) of each planted kind."""


def plant(asset: Draws, listing: Draws) -> dict[str, np.ndarray]:
    """Return a mask for each kind. No step has two kinds.

    Volatility belongs to the asset, so every listing shows it at the same time; the
    other kinds are the listing's own.
    """
    free = np.ones(asset.size, dtype=bool)
    planted = {}
    for name, kind in _KINDS.items():
        draws = asset if kind.family == "volatility" else listing
        planted[name] = free & episodes(draws, name, *kind[1:])
        free &= ~planted[name]
    return planted


def episodes(
    draws: Draws, name: str, rate: float, shortest: int = 1, longest: int = 1
) -> np.ndarray:
    """Return a mask of runs of `shortest` to `longest` steps that start at `rate`."""
    chance = draws.uniform(name)
    starts = np.flatnonzero(chance < rate)
    # Below `rate` the draw is still uniform, so it can set the length too.
    lengths = shortest + (chance[starts] / rate * (longest - shortest + 1)).astype(int)
    mask = np.zeros(draws.size + longest, dtype=bool)
    for offset in range(longest):
        mask[starts[lengths > offset] + offset] = True
    return mask[: draws.size]
