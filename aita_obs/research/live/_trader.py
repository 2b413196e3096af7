"""A backtest that takes its bars as they finish."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from aita_obs.core import (
    InputError,
    Progress,
    Settings,
    counted,
    no_progress,
)
from aita_obs.engine import rules_of
from aita_obs.reporting import show
from aita_obs.research._backtest import with_short_side
from aita_obs.research._market import (
    Loaded,
    Market,
    refuse_latency,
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
from aita_obs.research.live._market import SINGLE, UNIVERSE, LiveMarket
from aita_obs.research.live._reporter import Reporter
from aita_obs.signals import Positions

_SKIPS = ("bad", "repeated", "padding")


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
        self.name = self._model.name
        self._other = None if other is None else History(interval, self.settings)
        if self._other is not None:
            self._other.add(self._model.other)
        self._weights = isinstance(self._model, Positions)
        self._account = Account(rules_of(self.settings, follows_weights=self._weights))
        if ticks is not None:
            self._account.fill_on(ticks)
        self._market = LiveMarket(self._model, interval, self.settings)
        self._reporter = Reporter(gives_signals=not self._weights)

    @property
    def position(self) -> int | dict[str, int]:
        """-1, 0 or +1, at the last close. For a universe, one for each instrument."""
        sides = dict.fromkeys(sorted(self._market.instruments), 0)
        for place, instrument in enumerate(self._market.trading()):
            sides[instrument.name] = int(np.sign(self._reporter.units[place]))
        return sides if self._market.kind == UNIVERSE else sum(sides.values())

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
        counts = [
            each.history.validator.skipped for each in self._market.instruments.values()
        ]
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
        named = self._market.by_instrument(finished_bars)
        if ticks is not None:
            self._account.fill_on(ticks)
        if self._account.ticks is None:
            refuse_latency(self.settings)
        elif self._market.kind != SINGLE:
            refuse_ticks_of_several()
        self._market.add(named, not_before=self._account.latest)
        self._decide(progress)
        return self._trade()

    def end(self, name: str | None = None) -> list[Event]:
        """Say that an instrument's last bar has come, and close it at that bar's close.

        Call it straight after the update that holds that bar. By default, all end.
        """
        self._market.end(name)
        return self._trade()

    def market(self) -> Loaded:
        """Return a copy of every bar that was not skipped, in the form that it came."""
        return self._market.tables()

    def result(self, progress: Progress = no_progress) -> Result:
        """Report what this trader did, as if it closed all at the last close."""
        self._decide(progress)
        ticks = self._account.ticks and self._account.ticks.all()
        market = Market.of(self.market(), self.settings, ticks)
        names = [window.name if market.is_universe else "" for window in market.windows]
        scores = [
            self._market.instruments[n].scored(w)
            for n, w in zip(names, market.windows, strict=True)
        ]
        scored = ScoredMarket(market, scores)
        strategy = Strategy.of(scored, self.settings)
        # The trader goes on, so only a copy of its account closes its positions.
        account, trading = deepcopy(self._account), self._market.trading()
        known = [each.as_known(account.resumes_at) for each in trading]
        ended = [replace(instrument, ended=True) for instrument, _ in known]
        account.advance(ended, [orders for _, orders in known])
        columns = [names.index(each.name) for each in trading]
        columns = [0, 1] if market.leg_names else columns
        ledger = account.ledger(market.arrays, strategy.orders, np.array(columns))
        return with_short_side(result_from(strategy, ledger), scored)

    def __repr__(self) -> str:
        bars = sum(len(each.history) for each in self._market.instruments.values())
        position = self.position
        if isinstance(position, dict):
            held = counted(np.count_nonzero(list(position.values())), "position")
        else:
            held = ("short", "flat", "long")[position + 1]
        equity = show(self.equity)
        return f"<PaperTrader: {self.name}, {bars:,} bars, {held}, equity {equity}>"

    def _decide(self, progress: Progress) -> None:
        for instrument in self._market.instruments.values():
            instrument.decide(self._other, progress)

    def _trade(self) -> list[Event]:
        """Trade the bars that are decided, and report what happened."""
        trading, account, events = self._market.trading(), self._account, []
        for until in self._market.pauses(account.latest):
            known = (each.as_known(account.resumes_at, until) for each in trading)
            instruments, orders = zip(*known, strict=True)
            if self._weights:
                pairs = zip(trading, instruments, strict=True)
                weights = [each.decided(i.first - 1, len(i.bars)) for each, i in pairs]
                refuse_excess_weights(instruments, weights, self.settings)
            market, first_step = account.advance(instruments, orders)
            events += self._reporter.events(
                account, trading, instruments, market, first_step
            )
        return events
