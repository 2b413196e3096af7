"""A market whose orders fill on its ticks."""

import threading

import numpy as np

from aita_obs.core import InputError
from aita_obs.engine._market import Instrument, MarketArrays
from aita_obs.engine.ticks._recorder import FillRecorder
from aita_obs.engine.ticks._tables import CLOSED_NS, TickTables
from aita_obs.market import show_stamp
from aita_obs.market.ticks import Ticks

_SAME_MARKET = np.log(1.25)
# Threads that want the same tables wait for one replay, and do not each make their own.
_REPLAYING = threading.Lock()


class TickMarket(MarketArrays):
    """One instrument's arrays, with the ticks from which `under` makes its tables."""

    feed: Ticks
    _before_ns: int
    _latest: tuple[FillRecorder, TickTables] | None

    @classmethod
    def with_feed(cls, instrument: Instrument, feed: Ticks) -> "TickMarket":
        market = cls(*at_opens(MarketArrays.of([instrument])))
        market.feed, market._before_ns = feed, close_before(instrument)
        market._latest = None
        _refuse_uncovered(market, feed)
        return market

    def under(self, rules: np.ndarray) -> MarketArrays:
        # Buy-and-hold, and the paper's steps in an audit, are figures of the bars.
        if (rules["buys_and_holds"] | rules["fill_at_close"]).any():
            return MarketArrays(*self)
        recorder = FillRecorder(rules)
        with _REPLAYING:
            if self._latest is None or not self._latest[0].serves(recorder):
                self._latest = None
                self._latest = recorder, self._replayed(recorder)
            return MarketArrays(*self)._replace(ticks=self._latest[1])

    def _replayed(self, recorder: FillRecorder) -> TickTables:
        recorder.add_ticks(self.feed)
        recorder.add_steps(
            self.time, self._before_ns, self.interval_ns, self.open[:, 0]
        )
        # The last orders may still be on their way when the last bar closes.
        recorder.read_until(self.time[-1] + 2 * self.interval_ns + recorder.latency_ns)
        tables = recorder.tables()
        ids = tables.fills["id"]
        # Only an order's first price counts, since a thin book's last may be far off.
        first = np.flatnonzero(np.diff(ids, prepend=-1))
        closes = self.close[ids[first] // (2 + 2 * len(tables.offsets)), 0]
        apart = np.abs(np.log(tables.fills["price"][first] / closes))
        if np.count_nonzero(apart > _SAME_MARKET) > len(apart) / 2:
            raise InputError(
                f"The prices of {self.feed.source} are mostly over 25% from the bars'. "
                "Pass the ticks of the same instrument, in the same units."
            )
        return tables


def at_opens(market: MarketArrays) -> MarketArrays:
    """Send orders as a bar opens, even if the data has no price for that moment."""
    return market._replace(has_open=np.ones(1, np.bool_), all_have_opens=True)


def close_before(instrument: Instrument) -> int:
    """Return when the bar before the first traded one closed."""
    bars, first = instrument.bars, instrument.first
    return int(
        bars.time[first - 1] + bars.metadata.interval_ns if first else bars.time[0]
    )


def _refuse_uncovered(market: MarketArrays, feed: Ticks) -> None:
    first, last = market.time[[0, -1]]
    # A quiet market may have no event in the first or the last few bars.
    slack = max(market.interval_ns, min(CLOSED_NS, (last - first) // 100))
    if (
        feed.first_ns >= first + slack
        or feed.last_ns < last + market.interval_ns - slack
    ):
        raise InputError(
            f"The ticks run from {show_stamp(feed.first_ns)} to "
            f"{show_stamp(feed.last_ns)} UTC, and the bars from {show_stamp(first)} to "
            f"{show_stamp(last)}. Set start and end inside the ticks' range; bars "
            "before start still train the model."
        )
