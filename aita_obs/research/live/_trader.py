"""A backtest that takes its bars as they finish."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import (
    InputError,
    Progress,
    Settings,
    TooLittleData,
    choose,
    counted,
    no_progress,
)
from aita_obs.engine import clock_of, rules_of
from aita_obs.market import Pair, Universe
from aita_obs.reporting import show
from aita_obs.research._backtest import with_short_side
from aita_obs.research._market import (
    Loaded,
    Market,
    refuse_latency,
    refuse_limits_on_a_pair,
    refuse_ticks_of_several,
)
from aita_obs.research._models import build_model
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy, refuse_excess_weights
from aita_obs.research._trade import result_from
from aita_obs.research.live._account import Account
from aita_obs.research.live._events import Event
from aita_obs.research.live._history import History
from aita_obs.research.live._instrument import LiveInstrument
from aita_obs.research.live._reporter import Reporter
from aita_obs.signals import Positions

_SKIPS = ("bad", "repeated", "padding")
# Bounds the working memory of a long update.
_STEPS_AT_ONCE = 50_000


class PaperTrader:
    """Scores and trades each finished bar, exactly as `backtest` would.

    Its first bars decide whether it trades one instrument, a pair or a universe.

    Parameters
    ----------
    model, features, other, settings, **changes
        As for `backtest`. Bars before `start` train the model and do not trade. `other`
        holds the second listing's bars so far, or may be empty; `update` adds to it.
    ticks : Ticks, optional
        What orders fill on; `update` adds to them. Each is read once its bar closes.
    interval : str or timedelta, optional
        The length of a bar. By default it is found as `load` finds it.
    """

    def __init__(
        self,
        model: Any = "EC",
        *,
        features: Any = None,
        other: Any = None,
        ticks: Any = None,
        interval: str | timedelta | None = None,
        settings: Settings | None = None,
        **changes: Any,
    ) -> None:
        self.settings = (settings or Settings()).updated(**changes)
        if not self.settings.causal:
            raise InputError(
                f"protocol={self.settings.protocol!r} uses the future, which a live "
                "run does not have. Leave protocol out, or use backtest."
            )
        self._model = build_model(model, features, other, self.settings)
        self.name, self._interval = self._model.name, interval
        self._other = None if other is None else History(interval, self.settings)
        if self._other is not None:
            self._other.add(self._model.other)
        self._weights = isinstance(self._model, Positions)
        self._account = Account(rules_of(self.settings, follows_weights=self._weights))
        if ticks is not None:
            self._account.fill_on(ticks)
        self._reporter = Reporter(named=False, gives_signals=not self._weights)
        self._kind: str | None = None
        self._leg_names = ("", "")
        self._instruments: dict[str, LiveInstrument] = {}
        # Those with a traded bar, in the order of their places in the account.
        self._trading: list[LiveInstrument] = []

    @property
    def position(self) -> int | dict[str, int]:
        """-1, 0 or +1, at the last close. For a universe, one for each instrument."""
        sides = dict.fromkeys(sorted(self._instruments), 0)
        for place, instrument in enumerate(self._trading):
            sides[instrument.name] = int(np.sign(self._reporter.units[place]))
        return sides if self._kind == "universe" else sum(sides.values())

    @property
    def equity(self) -> float:
        """At the last close. An open position has not yet paid for its exit."""
        marks = self._account.equity.values
        return float(marks[-1]) if len(marks) else self.settings.cash

    @property
    def ruined(self) -> bool:
        """Whether equity ran out, which ends all trading."""
        return bool(self._account.state.accounts["ruined"][0])

    @property
    def skipped(self) -> Mapping[str, int]:
        """How many bars were "bad", "repeated" (or out of order) and "padding"."""
        counts = [each.history.validator.skipped for each in self._instruments.values()]
        return {reason: sum(each[reason] for each in counts) for reason in _SKIPS}

    @property
    def warm_up_bars(self) -> int:
        """How many bars fill the model's training window and the threshold's."""
        settings = self.settings
        first_threshold = self._model.warm_up(settings).bars
        return max(settings.train_bars, settings.threshold_scores, first_threshold)

    def update(
        self,
        finished_bars: Any,
        *,
        other: Any = None,
        ticks: Any = None,
        progress: Progress = no_progress,
    ) -> list[Event]:
        """Take one bar or many, and return the events that they caused, in order.

        Parameters
        ----------
        finished_bars : DataFrame, one row as a Series or a mapping, Pair or Universe
            For a universe, also a dict of tables or rows by instrument. A bad bar, or
            one that comes too late, is counted and skipped. If the model raises an
            error the bars are kept, and the next call scores them.
        other : DataFrame or row, optional
            New bars of the second listing. Pass each no later than this listing's bar
            of the same time.
        ticks : Ticks or a DataFrame of events, optional
            The trades and book updates since the last call, up to these bars' close
            or beyond. With them, orders fill on ticks.

        Returns
        -------
        list of dict
            `event` is "exit", "entry", "resize", "anomaly", "signal" or "mark", and
            `time` is the bar's open. Each bar from `start` on ends with a mark.
        """
        if other is not None:
            if self._other is None:
                raise InputError(
                    "This trader was made without a second listing. Make it with "
                    "other=, which may be an empty DataFrame."
                )
            self._other.add(other)
        times = self._account.times.values
        named = self._by_instrument(finished_bars)
        if ticks is not None:
            self._account.fill_on(ticks)
        if self._account.ticks is None:
            refuse_latency(self.settings)
        elif self._kind != "single instrument":
            refuse_ticks_of_several()
        for name, bars in named.items():
            self._instrument(name).add(bars, int(times[-1]) if len(times) else None)
        for instrument in self._instruments.values():
            instrument.decide(self._other, progress)
        return self._trade()

    def end(self, name: str | None = None) -> list[Event]:
        """Say that an instrument's last bar has come, and close it at that bar's close.

        Call it straight after the update that holds that bar. By default, all end.
        """
        names = list(self._instruments)
        if name is not None:
            names = [name if name in names else choose("instrument", name, names)]
        for each in names:
            self._instruments[each].ended = True
        return self._trade()

    def market(self) -> Loaded:
        """Return a copy of every bar that was not skipped, in the form that it came."""
        tables = {
            n: i.history.table().copy()
            for n, i in self._instruments.items()
            if i.history
        }
        if self._kind == "universe":
            return Universe(tables)
        if not tables:
            raise TooLittleData("There is no bar yet. Pass some to update first.")
        only = self._instruments[""]
        if self._kind != "pair":
            return tables[""]
        first, second = (leg.table().copy() for leg in only.legs)
        return Pair(
            ratio=tables[""],
            legs=(first, second),
            hedge=only.hedge,
            names=self._leg_names,
        )

    def result(self, progress: Progress = no_progress) -> Result:
        """Report what this trader did, as if it closed all at the last close."""
        for instrument in self._instruments.values():
            instrument.decide(self._other, progress)
        ticks = self._account.ticks and self._account.ticks.all()
        market = Market.of(self.market(), self.settings, ticks)
        names = [window.name if market.is_universe else "" for window in market.windows]
        scores = [
            self._instruments[n].scored(w)
            for n, w in zip(names, market.windows, strict=True)
        ]
        scored = ScoredMarket(market, scores)
        strategy = Strategy.of(scored, self.settings)
        account, trading = deepcopy(self._account), self._with_traded_bars()
        known = [
            each.as_known(account.resumes_at, np.iinfo(np.int64).max)
            for each in trading
        ]
        account.advance(
            [replace(i, ended=True) for i, _ in known], [o for _, o in known]
        )
        columns = [names.index(each.name) for each in trading]
        columns = [0, 1] if market.leg_names else columns
        ledger = account.ledger(market.arrays, strategy.orders, np.array(columns))
        return with_short_side(result_from(strategy, ledger), scored)

    def __repr__(self) -> str:
        bars = sum(len(each.history) for each in self._instruments.values())
        position = self.position
        if isinstance(position, dict):
            held = counted(np.count_nonzero(list(position.values())), "position")
        else:
            held = ("short", "flat", "long")[position + 1]
        equity = show(self.equity)
        return f"<PaperTrader: {self.name}, {bars:,} bars, {held}, equity {equity}>"

    def _by_instrument(self, bars: Any) -> Mapping[str, Any]:
        """Tell a universe's bars from a row, and keep to the kind that came first."""
        kind = "pair" if isinstance(bars, Pair) else "single instrument"
        if isinstance(bars, Mapping):
            tables = (
                isinstance(v, pd.DataFrame | pd.Series | Mapping) for v in bars.values()
            )
            kind = (
                "universe"
                if all(tables) and (bars or self._kind == "universe")
                else kind
            )
        if self._kind not in (None, kind):
            raise InputError(
                f"This trader trades a {self._kind}, and was given a {kind}. "
                "Pass the same kind each time: for a universe, a dict of bars by name."
            )
        if isinstance(bars, Pair):
            refuse_limits_on_a_pair(self.settings)
            self._leg_names = bars.names
        if self._kind is None:
            self._kind = kind
            self._reporter = Reporter(kind == "universe", not self._weights)
        named = (
            {str(name): bars[name] for name in bars}
            if kind == "universe"
            else {"": bars}
        )
        for name in named:
            if (
                name in self._instruments
                and self._instruments[name].ended
                and len(named[name])
            ):
                raise InputError(
                    f"{name or 'The market'} has ended, and takes no more bars."
                )
        return named

    def _instrument(self, name: str) -> LiveInstrument:
        if name not in self._instruments:
            model = (
                self._model.for_instrument(name)
                if self._kind == "universe"
                else self._model
            )
            history = History(self._interval, self.settings)
            self._instruments[name] = LiveInstrument(
                name, model, history, self.settings
            )
        return self._instruments[name]

    def _with_traded_bars(self) -> list[LiveInstrument]:
        """Give each instrument that has begun to trade its place in the account."""
        if len(self._trading) < len(self._instruments):
            begun = (
                each for _, each in sorted(self._instruments.items()) if each.wanted
            )
            self._trading += [each for each in begun if each not in self._trading]
        return self._trading

    def _trade(self) -> list[Event]:
        """Trade the bars that are decided, and report what happened."""
        trading, account, events = self._with_traded_bars(), self._account, []
        for until in self._pauses(trading):
            known = [each.as_known(account.resumes_at, until) for each in trading]
            instruments = [instrument for instrument, _ in known]
            if self._weights:
                self._check_weights(instruments)
            market, first_step = account.advance(
                instruments, [orders for _, orders in known]
            )
            events += self._reporter.events(
                account, trading, instruments, market, first_step
            )
        return events

    def _pauses(self, trading: Sequence[LiveInstrument]) -> list[int]:
        """Return the times up to which the bars are traded, one stretch after another.

        A session that stops early is known to have ended only once the next begins.
        Pausing there makes many bars at once give the events of one at a time.
        """
        times = self._account.times.values
        latest = times[-1] if len(times) else np.iinfo(np.int64).min
        new, late = [], list[int]()
        for each in trading:
            opens = each.history.opens[each.first : len(each)]
            new.append(opens[np.searchsorted(opens, latest) :])
            late += each.history.late_ends(latest)
        if not len(clock := clock_of(new) if new else times):
            return []
        regular = clock[_STEPS_AT_ONCE::_STEPS_AT_ONCE].tolist()
        pauses = {
            *regular,
            *(time for time in late if time >= clock[0]),
            int(clock[-1]),
        }
        return sorted(pauses)

    def _check_weights(self, instruments: Sequence[Any]) -> None:
        recent = [
            each.wanted.values[
                max(known.first - (each.first or 0) - 1, 0) : max(
                    len(known.bars) - (each.first or 0), 0
                )
            ]
            for each, known in zip(self._trading, instruments, strict=True)
        ]
        refuse_excess_weights(instruments, recent, self.settings)
