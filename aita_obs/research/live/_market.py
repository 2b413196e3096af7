"""The instruments of a live run, and the stretches of time in which to trade them."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings, TooLittleData, choose
from aita_obs.engine import clock_of
from aita_obs.market import Pair, Universe
from aita_obs.research._market import Loaded, refuse_limits_on_a_pair
from aita_obs.research.live._history import History
from aita_obs.research.live._instrument import LiveInstrument
from aita_obs.signals import Model

SINGLE, PAIR, UNIVERSE = "single instrument", "pair", "universe"
# Bounds the working memory of a long update.
_STEPS_AT_ONCE = 50_000


class LiveMarket:
    """One instrument, a pair or a universe, as its first bars decide.

    Attributes
    ----------
    kind : str or None
        `SINGLE`, `PAIR` or `UNIVERSE`.
    instruments : dict of str to LiveInstrument
        Outside a universe there is one, whose name is empty.
    """

    def __init__(
        self, model: Model, interval: str | timedelta | None, settings: Settings
    ) -> None:
        self.kind: str | None = None
        self.instruments: dict[str, LiveInstrument] = {}
        self._model, self._interval, self._settings = model, interval, settings
        self._leg_names = ("", "")
        self._trading: list[LiveInstrument] = []

    def by_instrument(self, bars: Any) -> Mapping[str, Any]:
        """Name the bars of an update, and refuse those that this market cannot take."""
        kind = self._kind_of(bars)
        if self.kind not in (None, kind):
            raise InputError(
                f"This trader trades a {self.kind}, and was given a {kind}. "
                "Pass the same kind each time: for a universe, a dict of bars by name."
            )
        if isinstance(bars, Pair):
            refuse_limits_on_a_pair(self._settings)
            self._leg_names = bars.names
        self.kind, named = kind, {"": bars}
        if kind == UNIVERSE:
            named = {str(name): bars[name] for name in bars}
        for name in named.keys() & self.instruments.keys():
            if self.instruments[name].ended:
                raise InputError(f"{name or 'The market'} has ended: it takes no bars.")
        return named

    def add(self, named: Mapping[str, Any], not_before: int | None) -> None:
        """Keep each instrument's good, new bars. One that is new joins the market."""
        for name, bars in named.items():
            if name not in self.instruments:
                model, settings = self._model, self._settings
                own = model.for_instrument(name) if self.kind == UNIVERSE else model
                history = History(self._interval, settings)
                self.instruments[name] = LiveInstrument(name, own, history, settings)
            self.instruments[name].add(bars, not_before)

    def end(self, name: str | None) -> None:
        """Note that an instrument, or every one, will have no more bars."""
        if name is not None and name not in self.instruments:
            name = choose("instrument", name, self.instruments)
        for each in self.instruments.values():
            each.ended |= name in (None, each.name)

    def tables(self) -> Loaded:
        """Return a copy of every bar so far, in the form that it came."""
        tables = {
            name: instrument.history.table().copy()
            for name, instrument in self.instruments.items()
            if instrument.history
        }
        if not tables:
            raise TooLittleData("There is no bar yet. Pass some to update first.")
        if self.kind != PAIR:
            return Universe(tables) if self.kind == UNIVERSE else tables[""]
        pair, names = self.instruments[""], self._leg_names
        first, second = (leg.table().copy() for leg in pair.legs)
        return Pair(
            ratio=tables[""], legs=(first, second), hedge=pair.hedge, names=names
        )

    def trading(self) -> list[LiveInstrument]:
        """Return those with a traded bar, in the order of the account's places."""
        if len(self._trading) < len(self.instruments):
            begun = (
                each for _, each in sorted(self.instruments.items()) if each.wanted
            )
            self._trading += [each for each in begun if each not in self._trading]
        return self._trading

    def pauses(self, latest: int | None) -> list[int]:
        """Return the times up to which to trade, in turn, from the `latest` traded.

        A session that stops early is known to have ended only once the next begins.
        Pausing there makes many bars at once give the events of one at a time.
        """
        if not self.trading():
            return []
        since = np.iinfo(np.int64).min if latest is None else latest
        traded = [each.history.opens[each.first : len(each)] for each in self._trading]
        clock = clock_of([opens[np.searchsorted(opens, since) :] for opens in traded])
        first, last = int(clock[0]), int(clock[-1])
        late = [
            time for each in self._trading for time in each.history.late_ends(first)
        ]
        regular = clock[_STEPS_AT_ONCE::_STEPS_AT_ONCE].tolist()
        return sorted({*(time for time in late if time < last), *regular, last})

    def _kind_of(self, bars: Any) -> str:
        if isinstance(bars, Pair):
            return PAIR
        if not isinstance(bars, Mapping):
            return SINGLE
        # A row maps columns to numbers, and a universe maps names to tables or rows.
        tables = (
            isinstance(v, pd.DataFrame | pd.Series | Mapping) for v in bars.values()
        )
        return UNIVERSE if all(tables) and (bars or self.kind == UNIVERSE) else SINGLE
