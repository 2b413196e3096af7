"""Recording a book: each update in the table "updates", and snapshots in "book"."""

from typing import TYPE_CHECKING

from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._gaps import GapLog
from aita_obs.exchange._store import Store
from aita_obs.exchange._time import MILLISECOND_NS, SECOND
from aita_obs.exchange.recording._channel import NOT_RUNNING, Channel, emptied
from aita_obs.exchange.recording._rows import Snapshot, snapshot_table, update_events
from aita_obs.exchange.recording._stream import EventLoop
from aita_obs.market.stored import Span
from aita_obs.market.ticks import GAP, Events

if TYPE_CHECKING:
    from aita_obs.exchange.recording._book_stream import BookStream

# Several exchanges, Binance's futures among them, refuse depths that are not listed.
_DEPTHS = {"kucoin": (20, 100), "htx": (5, 10, 20, 150), "bitfinex": (25, 100)}
_USUAL_DEPTHS = (5, 10, 20, 50, 100, 500, 1000)
_SLOW_ANSWER_MS = 10 * SECOND
_STALLED = "The machine was asleep or stalled, or the exchange was slow"


class BookChannel(Channel["BookStream"]):
    name, watch_call = "book", "watchOrderBook"

    def __init__(
        self,
        client: Client,
        store: Store,
        loop: EventLoop,
        gaps: GapLog,
        depth: int,
        every_ms: int,
    ) -> None:
        super().__init__(client, store, loop, gaps)
        self._depth, self._every_ms = depth, every_ms
        self._snapshots: list[Snapshot] = []
        self._events: list[Events] = []
        self._covers: dict[str, list[Span]] = {"book": [], "updates": []}
        self._until = {name: store[name].until for name in self._covers}
        self._since = 0
        self._unbroken = False
        self._book_is_known = bool(self._until["updates"])
        self.interrupted(NOT_RUNNING)

    @property
    def final_until(self) -> int:
        return self._until["updates"] if self._book_is_known else self.client.now()

    def open_stream(self) -> "BookStream":
        from aita_obs.exchange.recording._book_stream import BookStream

        # The extra millisecond keeps even the briefest interruption a gap.
        after_ns = (self._until["updates"] + 1) * MILLISECOND_NS
        return BookStream(self.client, self.loop, after_ns, self._depth, self._every_ms)

    def join(self, since: int) -> None:
        self._since, self._book_is_known = since, True

    def drain(self, stream: "BookStream") -> None:
        until_ns = stream.intact_ns
        if messages := emptied(stream.messages):
            self._events.append(update_events(messages, self.client.units))
            until_ns = max(until_ns, messages[-1].time_ns)
        self._snapshots += emptied(stream.snapshots)
        for name in self._covers:
            self._cover(name, self._since, until_ns // MILLISECOND_NS + 1)

    def interrupted(self, reason: str) -> None:
        self._unbroken = False
        for name, until in self._until.items():
            self.gaps.explain(name, until, reason)
        if self._book_is_known:
            time_ns = self._until["updates"] * MILLISECOND_NS
            self._events.append(Events.of([(time_ns, GAP, 0, 0, 0)]))
            self._book_is_known = False

    def request(self) -> bool:
        if not self.polling:
            return False
        asked = self.client.local_time()
        snapshot = self._ask()
        self._snapshots.append(snapshot)
        start, until = snapshot.time, self._until["book"]
        if self._unbroken and start - until > _SLOW_ANSWER_MS:
            self.interrupted(_STALLED)
        if self._unbroken:
            start = min(until, start)
        self._cover("book", start, snapshot.time + self._every_ms)
        self._unbroken = True
        # On a fixed grid, so that slow answers do not stretch the spacing.
        self.requests.due = (asked // self._every_ms + 1) * self._every_ms
        return True

    def save(self, final: bool = False) -> None:
        # Taken first: a saving that fails may lose these, but never repeat them.
        snapshots, self._snapshots = self._snapshots, []
        events, self._events = self._events, []
        covers, self._covers = self._covers, {"book": [], "updates": []}
        if events or covers["updates"]:
            rows = Events.joined(events).to_arrow()
            self.store["updates"].append(rows, covers["updates"])
        if snapshots or covers["book"]:
            table = snapshot_table(snapshots, self._depth, self.client.units)
            self.store["book"].append(table, covers["book"])

    def _cover(self, name: str, start: int, end: int) -> None:
        if end > self._until[name]:
            self._covers[name].append((max(start, self._until[name]), end))
            self._until[name] = end

    def _ask(self) -> Snapshot:
        client = self.client
        depths = _DEPTHS.get(client.family, _USUAL_DEPTHS)
        limit = next((listed for listed in depths if listed >= self._depth), depths[-1])

        def request() -> Snapshot:
            book = client.api.fetch_order_book(client.symbol, limit)
            if not book["bids"] and not book["asks"]:
                raise ExchangeError(f"{client.name} sent an empty book", transient=True)
            received, stamp = client.local_time(), book["timestamp"]
            time = max(received + client.offset_ms, stamp or 0)
            return Snapshot(time, stamp, received, book["bids"], book["asks"])

        return client.ask(request)
