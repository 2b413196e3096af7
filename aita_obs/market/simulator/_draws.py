"""Random series whose first values do not depend on how many are drawn."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aita_obs.market._interval import MINUTE_NS


@dataclass(frozen=True)
class Draws:
    """Named, independent series of `size` values, one for each step of the clock.

    Each name has its own generator. Series that shared one would each start where the
    last had stopped, so a longer simulation would not begin with the shorter one.

    In a universe, each `member` from 1 has series of its own, and takes `common_share`
    of them from those of member 0. That leaves the law of each series as it is.
    """

    seed: int
    owner: str
    size: int
    interval_ns: int
    member: int = 0
    common_share: float = 0

    def generator(self, name: str) -> np.random.Generator:
        key = int.from_bytes(f"{self.owner}{self.member or ''}/{name}".encode())
        return np.random.default_rng([self.seed, key])

    def uniform(self, name: str, low: float = 0, high: float = 1) -> np.ndarray:
        own = self.generator(name).uniform(low, high, self.size)
        if not self.common_share:
            return own
        shared = self.generator(f"{name} shared").random(self.size) < self.common_share
        return np.where(shared, self._common.uniform(name, low, high), own)

    def normal(self, name: str) -> np.ndarray:
        own = self.generator(name).standard_normal(self.size)
        if not (share := self.common_share):
            return own
        return np.asarray(
            share**0.5 * self._common.normal(name) + (1 - share) ** 0.5 * own
        )

    def exponential(self, name: str) -> np.ndarray:
        return self.generator(name).standard_exponential(self.size)

    def wandering(self, name: str, minutes: float) -> np.ndarray:
        """Return a stationary AR(1) series of mean 0 and variance 1."""
        kicks = self.normal(name)
        kicks[1:] *= np.sqrt(1 - self._kept(minutes) ** 2)
        return self.fading(kicks, minutes)

    def fading(self, kicks: np.ndarray, minutes: float) -> np.ndarray:
        """Return the running sum of `kicks`, each shrinking by 1/e in `minutes`."""
        alpha = 1 - self._kept(minutes)
        # The mean takes its first value whole, and the others times alpha.
        scaled = kicks / alpha
        scaled[:1] = kicks[:1]
        mean = pd.Series(scaled, copy=False).ewm(alpha=alpha, adjust=False).mean()
        return np.asarray(mean)

    @property
    def _common(self) -> "Draws":
        return replace(self, member=0, common_share=0)

    def _kept(self, minutes: float) -> float:
        return float(np.exp(-self.interval_ns / (minutes * MINUTE_NS)))
