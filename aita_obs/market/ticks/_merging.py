"""Merging several files' events into one stream, without sorting them again."""

import heapq
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import attrgetter

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._events import TRADE, Events
from aita_obs.market.ticks._ticks import Chunk


def merged(chunks: list[Chunk], streamed: Iterable[Chunk]) -> Iterator[Events]:
    """Yield the events of all chunks in order, never splitting a message.

    `chunks` is emptied, so that each is let go once read. `streamed` is in order.
    """
    first_ns = attrgetter("first_ns")
    chunks.sort(key=first_ns)
    chunks.reverse()
    held = (chunks.pop() for _ in range(len(chunks)))
    waiting: list[Events] = []
    for chunk in heapq.merge(held, streamed, key=first_ns):
        halves = [events.split(chunk.first_ns) for events in waiting]
        if ready := [earlier for earlier, _ in halves if earlier.rows]:
            yield reduce(_merged_pair, ready)
        waiting = [*(later for _, later in halves if later.rows), chunk.events()]
    yield reduce(_merged_pair, waiting)


def _merged_pair(first: Events, second: Events) -> Events:
    both = Events.empty(first.rows + second.rows)
    _merge(first.frozen(), second.frozen(), both)
    return both


@kernel(_nrt=False)
def _merge(first: Events, second: Events, both: Events) -> None:
    """Write two ordered tables into `both`, in the order of `Events.in_order`."""
    i = j = 0
    for row in range(len(both.time)):
        if j == len(second.time) or (
            i < len(first.time) and not _comes_before(second, j, first, i)
        ):
            _copy(first, i, both, row)
            i += 1
        else:
            _copy(second, j, both, row)
            j += 1


@kernel(inline="always")
def _comes_before(these: Events, i: int, those: Events, j: int) -> bool:
    mine, theirs = these.time[np.uint64(i)], those.time[np.uint64(j)]
    if mine != theirs:
        return bool(mine < theirs)
    return bool(these.kind[i] == TRADE and those.kind[j] != TRADE)


@kernel(inline="always")
def _copy(source: Events, row: int, target: Events, to_row: int) -> None:
    i, to = np.uint64(row), np.uint64(to_row)
    target.time[to], target.kind[to] = source.time[i], source.kind[i]
    target.side[to], target.price[to] = source.side[i], source.price[i]
    target.size[to] = source.size[i]
