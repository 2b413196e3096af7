"""Turns what the engine did in one update into events, each exactly once."""

import gc
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from aita_obs.engine import Instrument, MarketArrays
from aita_obs.research.live._account import Account
from aita_obs.research.live._events import Event, bar_events, fill_events, timestamps
from aita_obs.research.live._instrument import LiveInstrument


@contextmanager
def _uncollected() -> Iterator[None]:
    """Pause the collector, which would search a long list of events again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Reporter:
    """Remembers what was reported, since the latest step is traded again each update.

    Attributes
    ----------
    units : dict of int to float
        The signed units that each instrument holds, by its place in the account.
    """

    def __init__(self, gives_signals: bool) -> None:
        self.units: dict[int, float] = defaultdict(float)
        self._gives_signals = gives_signals
        self._marked_to: dict[int, int] = defaultdict(int)
        self._settled_fills = 0
        # The fills of the latest step that were reported, by instrument.
        self._provisional: Counter[int] = Counter()

    @_uncollected()
    def events(
        self,
        account: Account,
        live: Sequence[LiveInstrument],
        traded: Sequence[Instrument],
        market: MarketArrays,
        first_step: int,
    ) -> list[Event]:
        """List, step by step, the new fills and then each new bar's own events."""
        times = timestamps(market.time)
        fills = self._new_fills(account, market, first_step)
        # Each bar's events are made when its turn comes. Lists kept for every bar
        # would have the garbage collector take most of a long update's time.
        streams, turns, count = [], [], len(live)
        for place, (own, instrument) in enumerate(zip(live, traded, strict=True)):
            first = max(self._marked_to[place], instrument.first)
            self._marked_to[place] = len(instrument.bars)
            steps = market.time.searchsorted(instrument.bars.time[first:]).tolist()
            stamps = [times[step] for step in steps]
            close = instrument.bars.close[first:]
            streams.append(self._bar_events(own, close, first, stamps))
            turns += [step * count + place for step in steps]
        due = deque(sorted(turns))

        reported: list[Event] = []
        for step, equity in enumerate(account.equity.values[first_step:].tolist()):
            happened = []
            for place, units, event in fills.get(step, ()):
                self.units[place] = units
                happened.append(
                    (place, {"event": event["event"], "time": times[step]} | event)
                )
            while due and due[0] // count == step:
                place = due.popleft() % count
                events, units = next(streams[place]), self.units[place]
                side = (units > 0) - (units < 0)
                events[-1] |= {"position": side, "units": abs(units), "equity": equity}
                happened += [(place, event) for event in events]
            for place, event in happened:
                if live[place].name:
                    event["instrument"] = live[place].name
                reported.append(event)
        return reported

    def _bar_events(
        self,
        own: LiveInstrument,
        close: np.ndarray,
        first: int,
        times: Sequence[pd.Timestamp],
    ) -> Iterator[list[Event]]:
        last = first + len(close)
        wanted, flags = own.decided(first, last), own.flags(first, last)
        found = bar_events(times, close, flags, wanted * self._gives_signals)
        for events, weight in zip(found, wanted.tolist(), strict=True):
            if not self._gives_signals:
                events[-1]["weight"] = weight
            yield events

    def _new_fills(
        self, account: Account, market: MarketArrays, first_step: int
    ) -> dict[int, list[tuple[int, float, Event]]]:
        fills, latest = account.fills[self._settled_fills :], len(account.times) - 1
        reported, self._provisional = self._provisional, Counter()
        self._settled_fills = account.settled_fills
        new: dict[int, list[tuple[int, float, Event]]] = defaultdict(list)
        if not len(fills):
            return new
        for step, place, units, event in fill_events(
            fills, account.trades, market, first_step
        ):
            self._provisional[place] += step == latest
            if reported[place] > 0:
                reported[place] -= 1
            else:
                new[step - first_step].append((place, units, event))
        return new
