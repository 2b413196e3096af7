"""Replays the orders of every step, and keeps the tables that the engine reads."""

from collections import deque

import numpy as np

from aita_obs.engine.ticks._replay import Replay
from aita_obs.engine.ticks._tables import (
    CLOSED_NS,
    NEVER,
    PRINT,
    TICK_FILL,
    TICK_ORDER,
    TickTables,
)
from aita_obs.market.ticks import BUY, SELL, TRADE, Chunk, Events, Ticks

# The book is recorded deep enough for a stake this many times the first one.
_STAKE_GROWTH = 4
_STEPS_AT_ONCE = 20_000


class FillRecorder:
    """Takes ticks and steps as they come. A backtest gives all of them at once."""

    def __init__(self, rules: np.ndarray) -> None:
        """Prepare for the runs of `rules`, which share one latency."""
        limits = rules[rules["limit_entries"] | rules["limit_exits"]]
        self.latency_ns = int(rules["latency_ns"][0])
        self.offsets = np.unique(limits["limit_offset"])
        self.limit_bars = int(limits["limit_bars"].max(initial=0))
        self.stake = float((rules["cash"] * rules["max_gross"]).max())
        self._replay, self._steps = Replay(), 0
        self._chunks: deque[Chunk] = deque()
        self._unread, self._clock = Events.of([]), -NEVER
        self._arrives_ns = [np.empty(0, np.int64)]
        self._fills, self._prints = [np.empty(0, TICK_FILL)], [np.empty(0, PRINT)]
        self._first_print_ns = NEVER

    def serves(self, other: "FillRecorder") -> bool:
        """Return whether these tables hold all that another recorder's would."""
        return (
            self.latency_ns == other.latency_ns
            and self.limit_bars >= other.limit_bars
            and self.stake >= other.stake
            and bool(np.isin(other.offsets, self.offsets).all())
        )

    def add_ticks(self, ticks: Ticks) -> None:
        """Queue ticks that follow the earlier ones. They are read when needed."""
        self._chunks += ticks.parts

    def add_steps(
        self, opens: np.ndarray, before_ns: int, interval_ns: int, prices: np.ndarray
    ) -> None:
        """Send the orders of some new bars, and replay the ticks up to their close.

        `before_ns` is the close of the bar before them, and `prices` are about what a
        unit costs in each.
        """
        closes = opens + interval_ns
        sent = np.minimum(np.append(before_ns, closes[:-1]), opens)
        # An order that is decided as a market closes is sent when it opens again.
        sent = np.where(opens - sent >= CLOSED_NS, opens, sent)
        arrives = sent + self.latency_ns
        self._arrives_ns.append(arrives)
        late = np.where(arrives < closes, closes - 1, arrives + interval_ns)
        cancelled = np.full(len(opens), NEVER)
        cancelled[: max(len(opens) - self.limit_bars, 0)] = arrives[self.limit_bars :]
        width = 2 + 2 * len(self.offsets)
        self._replay.cancel_before((self._steps - self.limit_bars) * width)
        for first in range(0, len(opens), _STEPS_AT_ONCE):
            some = slice(first, first + _STEPS_AT_ONCE)
            orders = np.zeros((len(sent[some]), width), TICK_ORDER)
            orders["side"] = np.resize([BUY, SELL], width)
            orders["sent_ns"] = sent[some, None]
            orders["arrives_ns"] = arrives[some, None]
            markets, limits = orders[:, :2], orders[:, 2:]
            markets["units"] = _STAKE_GROWTH * self.stake / prices[some, None]
            markets["expires_ns"] = late[some, None]
            limits["expires_ns"] = cancelled[some, None]
            limits["is_limit"], limits["units"] = 1, np.inf
            limits["offset"] = np.repeat(self.offsets, 2)
            in_turn = orders.reshape(-1)
            in_turn["id"] = self._steps * width + np.arange(orders.size)
            self._replay.submit(in_turn)
            self._steps += len(orders)
            self.read_until(int(np.append(sent[some.stop :], closes[-1])[0]))

    def read_until(self, time_ns: int) -> None:
        """Replay the ticks before `time_ns`. One that comes late counts from now."""
        while True:
            ready, self._unread = self._unread.split(time_ns)
            done = self._unread.rows > 0 or not self._chunks
            if ready.rows and ready.time[0] < self._clock:
                ready = ready._replace(time=np.maximum(ready.time, self._clock))
            self._clock = max(
                self._clock, time_ns if done else ready.time.max(initial=0)
            )
            self._replay.advance(ready, self._clock)
            self._keep(ready)
            if done:
                return
            self._unread = self._chunks.popleft().events()

    def tables(self, first_step: int = 0, since_ns: int = -NEVER) -> TickTables:
        """Return the tables from a step on, and forget what came before `since_ns`."""
        arrives = np.concatenate(self._arrives_ns)
        arrives = arrives[len(arrives) - (self._steps - first_step) :]
        fills, prints = (
            log[np.searchsorted(log["time"], since_ns) :]
            for log in map(np.concatenate, (self._fills, self._prints))
        )
        self._arrives_ns, self._fills, self._prints = [arrives], [fills], [prints]
        return TickTables(arrives, self.offsets, fills, prints, self._first_print_ns)

    def _keep(self, events: Events) -> None:
        traded = np.flatnonzero(events.kind == TRADE)
        if len(traded) and self._first_print_ns == NEVER:
            self._first_print_ns = int(events.time[traded[0]])
        if self._steps:
            prints = np.empty(len(traded), PRINT)
            prints["time"], prints["price"] = events.time[traded], events.price[traded]
            self._prints.append(prints)
            self._fills.append(self._replay.take_fills())
