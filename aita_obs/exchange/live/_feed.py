"""One market of a live run: its candles, with their funding and their ticks."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.exchange._candles import Candles
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._funding import funding_rates
from aita_obs.exchange._time import HOUR, MINUTE, SECOND, as_milliseconds, show_span
from aita_obs.exchange.live._ticks import RecordedTicks
from aita_obs.market import FUNDING_RATE

# Funding settles on the hour, and its rate may take this long to be published.
_LATE_RATE_MS = 5 * MINUTE


class MarketFeed:
    """Gathers candles until the run takes them, since others may be slower.

    Attributes
    ----------
    reached : int
        The time up to which the exchange has served its candles.
    """

    def __init__(self, candles: Candles, ticks: RecordedTicks | None = None) -> None:
        self.candles, self.client, self.ticks = candles, candles.client, ticks
        self.reached = 0
        self._waiting = [candles.between(0, 0)]

    def gather(self, start: int, end: int, *, quietly: bool = False) -> None:
        """Ask for what has not come yet. After an error, what came is kept."""
        self.reached = max(self.reached, start)
        for page in self.candles.pages(self.reached, end):
            if not quietly and page.start - self.reached >= self.candles.interval_ms:
                lost = show_span(self.reached, page.start)
                self.client.say(f"{self.client.name} has no candles from {lost}.")
            self._waiting.append(page.rows)
            self.reached = page.end

    def waiting(self, start: int, end: int) -> pd.DataFrame:
        """Return the candles of a range, and forget the earlier ones."""
        rows = pd.concat(self._waiting, ignore_index=True)
        self._waiting = [rows := rows[as_milliseconds(rows["time"]) >= start]]
        return rows[as_milliseconds(rows["time"]) < end].set_index("time")

    def stop_recording(self) -> None:
        if self.ticks:
            self.ticks.close()
            self.ticks = None

    def pays_funding(self) -> bool:
        """Tell whether this is a perpetual whose rates are served."""
        client = self.client
        if not client.market["swap"]:
            return False
        if client.api.has.get("fetchFundingRateHistory"):
            try:
                funding_rates(client, client.now() - HOUR, client.now())
            except ExchangeError as error:
                if error.transient:
                    raise
            else:
                return True
        client.say(f"{client.name} serves no funding rates, so none is charged.")
        return False

    def funding(self, opens: np.ndarray, paid: dict[str, Any]) -> np.ndarray:
        """Return each bar's funding rate, and bring `paid` up to date.

        `paid` has the last `settlement` that was charged, and the `bar` that was last
        looked at. A rate that is published late is charged on the next bar.
        """
        column = np.zeros(len(opens))
        if not len(opens):
            return column
        last = int(opens[-1])
        if last // HOUR != (paid["bar"] - _LATE_RATE_MS) // HOUR:
            # Real stamps are some milliseconds late.
            start, end = (time + SECOND // 2 for time in (paid["settlement"], last))
            for time, rate in sorted(funding_rates(self.client, start, end).items()):
                paid["settlement"] = round(time / SECOND) * SECOND
                column[opens.searchsorted(paid["settlement"])] += rate
        paid["bar"] = last
        return column

    def bars(
        self,
        candles: pd.DataFrame,
        funding: np.ndarray | None,
        columns: list[str] | None,
    ) -> pd.DataFrame:
        """Return candles with all that is known of them, in the run's own columns."""
        bars = candles if funding is None else candles.assign(**{FUNDING_RATE: funding})
        if self.ticks:
            bars = self.ticks.joined(bars, columns)
        return bars if columns is None else bars.reindex(columns=columns)
