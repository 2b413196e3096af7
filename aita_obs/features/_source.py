"""Where a detector's rows come from."""

from typing import Protocol

import numpy as np

from aita_obs.market import Bars


class Features(Protocol):
    """Named columns that can be read for any span of bars."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def rows(self, bars: Bars, first: int, last: int) -> np.ndarray:
        """Return shape (last - first, n_features), NaN where a value is unknown.

        A bar's row is the same to the last bit, whatever span it is read in.
        """
