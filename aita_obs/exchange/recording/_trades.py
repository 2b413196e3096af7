"""Recording trades: each exactly once, whether a stream or REST brought it."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aita_obs.exchange._client import SETTLE_MS, Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._gaps import GapLog
from aita_obs.exchange._store import Store
from aita_obs.exchange._time import MILLISECOND_NS, MINUTE, SECOND, as_milliseconds
from aita_obs.exchange._trade_pages import latest_range, pages_by_time, trade_ranges
from aita_obs.exchange._trades import Trade, in_order, trade_table
from aita_obs.exchange.recording._channel import NOT_RUNNING, Channel, emptied
from aita_obs.exchange.recording._stream import EventLoop
from aita_obs.exchange.recording._trade_stream import TradeStream
from aita_obs.market.stored import Span

CATCH_UP_MS = 2 * MINUTE
"""Trades missed for up to this long are fetched afterwards. Longer is a gap."""

# A request looks back at most this far for trades that were published late.
_LATE_MS = 30 * SECOND
# Binance stamps an order's fills with the time of the first, so requests overlap.
_OVERLAP_MS = SECOND
_REMEMBERED_MS = 5 * SECOND
_LONGEST_HOLD_MS = 5 * SECOND
_NOT_SERVED = "The exchange did not serve every trade"


@dataclass
class _Hole:
    """A time that no stream vouches for, and that REST is asked about.

    `ask_from` lies before `start`, at the last known trade. `numbers` are those of the
    trades that are known to be missing. `found` is when the latest part that has not
    been asked for was noticed, and 0 if there is none.
    """

    start: int
    end: int
    ask_from: int
    found: int
    numbers: list[range] = field(default_factory=list)


class SeenTrades:
    """The latest trades by their ids or numbers, to tell new ones from repeats.

    A row may stand for several fills, of which some have already come alone.
    """

    def __init__(self) -> None:
        self._fills: dict[int | str, tuple[int, float]] = {}
        self.newest = 0

    def __contains__(self, number: int) -> bool:
        return number in self._fills

    def unseen(self, trade: Trade) -> Trade | None:
        """Remember a trade, and return the part of it that is new."""
        fills, self.newest = self._fills, max(self.newest, trade.time)
        if trade.number is None or trade.fills == 1:
            key = trade.id if trade.number is None else trade.number
            if key in fills:
                return None
            fills[key] = trade.time, trade.size
            return trade
        numbers = range(trade.number - trade.fills + 1, trade.number + 1)
        if not (new := [number for number in numbers if number not in fills]):
            return None
        size = trade.size - sum(fills[n][1] for n in numbers if n in fills)
        fills |= dict.fromkeys(new, (trade.time, size / len(new)))
        return trade._replace(
            id=str(new[-1]), number=new[-1], size=size, fills=len(new)
        )

    def forget_before(self, time: int) -> None:
        self._fills = {
            key: fill for key, fill in self._fills.items() if fill[0] >= time
        }


class TradeChannel(Channel[TradeStream]):
    name, watch_call = "trades", "watchTrades"

    def __init__(
        self, client: Client, store: Store, loop: EventLoop, gaps: GapLog, every_ms: int
    ) -> None:
        super().__init__(client, store, loop, gaps)
        self._every_ms = min(max(every_ms, SECOND), 5 * SECOND)
        self._trades: list[Trade] = []
        self._covers: list[Span] = []
        self._seen = SeenTrades()
        self._hole: _Hole | None = None
        self._until, self._earliest = store["trades"].until, 0
        # These number their trades without a break, so a lost message shows.
        self._numbered = client.family == "kraken" or (
            client.family == "binance" and client.market["spot"]
        )
        self._last_number = self._lag_ms = 0
        if self._until:
            self._remember(store["trades"].read(self._until - _LATE_MS))
        self.interrupted(NOT_RUNNING)

    @property
    def final_until(self) -> int:
        until = self._hole.start if self._hole else self._until
        return max(until, self.client.now() - CATCH_UP_MS)

    def open_stream(self) -> TradeStream:
        return TradeStream(self.client, self.loop)

    def join(self, since: int) -> None:
        # An exchange may answer before it has begun to send.
        self._skip_to(since, margin_ms=SECOND)
        self._lag_ms = 0

    def drain(self, stream: TradeStream) -> None:
        alive = stream.intact_ns // MILLISECOND_NS
        trades = emptied(stream.trades)
        for trade in trades:
            first_number = (trade.number or 0) - trade.fills + 1
            if 0 < self._last_number < first_number - 1:
                self._lost(range(self._last_number + 1, first_number), trade.time)
            self._add(trade)
        # In a burst the stream may be behind, and only its trades show how far it is.
        if trades:
            self._lag_ms = (trades[-1].arrival or 0) // MILLISECOND_NS - trades[-1].time
            self._cover_to(trades[-1].time)
        else:
            # A stream that was behind may have fallen further behind since.
            self._cover_to(alive - max(SETTLE_MS, 2 * self._lag_ms))

    def interrupted(self, reason: str) -> None:
        start = self._hole.start if self._hole else self._until
        self.gaps.explain(self.name, start, reason)

    def request(self) -> bool:
        now, asked = self.client.now(), self.client.local_time()
        if self.polling:
            self._skip_to(now + 1)
        elif self._hole and now - self._hole.start > CATCH_UP_MS:
            self._give_up()
        if self._hole is None:
            return False
        settled = min(self._hole.end, self._hole.found + SECOND) + SETTLE_MS
        if not self.polling and pages_by_time(self.client) and now < settled:
            return False
        self._fill(self._hole, now - SETTLE_MS)
        every_ms = self._every_ms if self.polling else SECOND
        self.requests.due = (asked // every_ms + 1) * every_ms
        return True

    def save(self, final: bool = False) -> None:
        hole = self._hole
        if hole and not self.polling:
            if final:
                with suppress(ExchangeError):
                    self._fill(hole, hole.end)
            elif 0 <= self.client.now() - hole.found < _LONGEST_HOLD_MS:
                # Waiting a moment for the missed trades keeps the table in order.
                return
        # Taken first: a saving that fails may lose these, but never repeat them.
        trades, self._trades = in_order(self._trades), []
        covers, self._covers = self._covers, []
        if trades or covers:
            arrivals = [max(t.arrival or 0, t.time * MILLISECOND_NS) for t in trades]
            arrival = pd.DatetimeIndex(np.array(arrivals, "datetime64[ns]"), tz="UTC")
            rows = trade_table(trades).assign(arrival=arrival)
            self.store["trades"].append(rows, covers, state={})
        oldest = self._seen.newest - _REMEMBERED_MS
        self._seen.forget_before(min(oldest, hole.ask_from) if hole else oldest)

    def _add(self, trade: Trade) -> None:
        if new := self._seen.unseen(trade):
            self._trades.append(new)
        if self._numbered:
            self._last_number = max(self._last_number, trade.number or 0)

    def _cover_to(self, end: int) -> None:
        if end > self._until:
            self._covers.append((self._until, end))
            self._until = end

    def _skip_to(self, end: int, margin_ms: int = 0) -> None:
        """Leave the time up to `end` for REST to fill, unless that is too much."""
        now = self.client.now()
        if now - (self._hole.start if self._hole else self._until) > CATCH_UP_MS:
            self._give_up()
            self._until = self._earliest = max(end, self._until)
            if not self.polling:
                return
        if self._hole is None:
            known = max(self._seen.newest - _OVERLAP_MS, self._until - _LATE_MS)
            ask_from = max(min(known, self._until), self._earliest)
            self._hole = _Hole(self._until, end, ask_from, now)
        self._until = max(end, self._until + (not self.polling))
        self._hole.found = self._hole.found or now
        self._hole.end = max(self._hole.end, self._until + margin_ms)

    def _lost(self, numbers: range, until: int) -> None:
        """Note the trades that are missing between the newest and a time."""
        self._cover_to(self._seen.newest)
        self.interrupted(f"A message from {self.client.name} was lost")
        self._skip_to(until + 1)
        if hole := self._hole:
            hole.numbers.append(numbers)
            hole.ask_from = min(hole.ask_from, self._seen.newest)

    def _give_up(self) -> None:
        self._hole, self._last_number = None, 0

    def _fill(self, hole: _Hole, published: int) -> None:
        """Ask for a hole's trades. Those up to `published` are taken to be all."""
        client = self.client
        if not client.api.has.get("fetchTrades"):
            self._give_up()
            return
        read = trade_ranges if pages_by_time(client) else latest_range
        ranges = list(read(client, hole.ask_from, hole.end))
        trades = [trade for each in ranges for trade in each.trades]
        for trade in trades:
            # Binance's stream numbers single fills, and REST's own ids are of orders.
            named = client.family == "binance" and trade.number is not None
            self._add(trade._replace(id=str(trade.number)) if named else trade)
        latest = trades[-1].time if trades else 0
        reached = min(hole.end, max(published, latest, hole.start))
        if all(number in self._seen for lost in hole.numbers for number in lost):
            spans = [
                (max(each.start, hole.start), min(each.end, reached)) for each in ranges
            ]
            self._covers += spans
            if self.polling and not (spans and spans[0][0] == hole.start):
                self.interrupted(_NOT_SERVED)
            hole.start, hole.numbers, hole.found = reached, [], 0
            hole.ask_from = max(hole.ask_from, latest - _OVERLAP_MS, reached - _LATE_MS)
        if reached == hole.end and not self.polling:
            self._hole = None

    def _remember(self, saved: pd.DataFrame) -> None:
        """Take up the last trades of an earlier run."""
        times = as_milliseconds(saved["time"]).tolist()
        if not times:
            return
        fills = saved["fills"] if "fills" in saved else pd.Series(np.nan, saved.index)
        if self.client.family == "binance" and fills.isna().iloc[-1]:
            # These rows have the ids of orders, which say nothing of their fills.
            self._earliest = times[-1] + 1
            return
        counts = fills.fillna(1).astype(int).tolist()
        for time, name, size, count in zip(
            times, saved["id"], saved["size"], counts, strict=True
        ):
            number = int(name) if name.isdecimal() else None
            self._add(Trade(time, name, 0, size, None, 0, count, number))
        self._trades.clear()
