"""The funding of bars that are dropped, which the next bar pays.

A position that is held over a bad bar or over padding still pays what settled there.
"""

import numpy as np

from aita_obs.market._funding import FUNDING_RATE, LARGEST_RATE
from aita_obs.market._rows import Rows


class UnpaidFunding:
    """Holds the rates of dropped bars, by stamp, until a later bar is kept."""

    def __init__(self) -> None:
        self._rates: dict[int, float] = {}
        self._paid_until: int | None = None

    def add(self, bars: Rows, dropped: np.ndarray, *, faulty: bool = False) -> None:
        """Note the rates under a mask. The bars may be in any order.

        A rate that is missing or absurd in a `faulty` bar is a part of its fault, and
        is left out. In any other bar, a missing rate makes the next one's missing.
        """
        if (rates := bars.columns.get(FUNDING_RATE)) is None or not dropped.any():
            return
        if faulty:
            dropped = dropped & (np.abs(rates) <= LARGEST_RATE)
        stamps = bars.time[dropped].tolist()
        self._rates.update(zip(stamps, rates[dropped].tolist(), strict=True))

    def paid_by(self, bars: Rows) -> Rows:
        """Return sorted bars, later than any before, with the rates that each owes."""
        if FUNDING_RATE not in bars.columns or not len(bars):
            return bars
        # No position is held before the very first bar.
        since = bars.time[0] if self._paid_until is None else self._paid_until
        until = self._paid_until = int(bars.time[-1])
        if not self._rates:
            return bars
        due = np.array(sorted(t for t in self._rates if since < t <= until), np.int64)
        # A good copy of a dropped bar has the rate already.
        due = due[~np.isin(due, bars.time)]
        rates = bars.columns[FUNDING_RATE].copy()
        owed = [self._rates[stamp] for stamp in due.tolist()]
        np.add.at(rates, np.searchsorted(bars.time, due), owed)
        self._rates = {t: rate for t, rate in self._rates.items() if t > until}
        return bars.updated({FUNDING_RATE: rates})

    def without(self, bars: Rows, dropped: np.ndarray) -> Rows:
        """Drop some sorted bars, and move the funding of each to the next one kept."""
        self.add(bars, dropped)
        return self.paid_by(bars.without(dropped))
