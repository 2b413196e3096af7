"""Each order replayed alone from the first event, as the rules are written."""

import math

from tests.market.ticks.naive_book import SNAPSHOT, TRADE, NaiveBook, messages


def naive_fills(rows, side, sent, arrives, expires, units, offset=None, tick=1.0):
    """Return each fill's (time, price, units, is maker). An `offset` makes a limit."""
    has_book = False
    book, fills, stamp, last_trade = NaiveBook(), [], 0, None
    limit, queue = side * math.inf if offset is None else None, None

    def fill(time, price, offered, maker):
        left = units - sum(each[2] for each in fills)
        if min(left, offered) > 0 and time <= expires:
            fills.append((time, price, min(left, offered), maker))

    def reached():
        return side * (limit - book.levels(-side)[0][0]) >= 0

    for time, message in [*messages(rows), (math.inf, [])]:
        if queue is not None and book.whole and reached():
            fill(stamp, limit, units, True)
        if limit is None and time >= sent:
            if not (quote := book.levels(side)[0][0] if book.whole else last_trade):
                return []
            limit = round(
                quote - side * tick * math.ceil(quote * offset / tick - 1e-9), 8
            )
        if queue is None and time > arrives and book.whole:
            if reached():
                for price, size in book.levels(-side):
                    if side * (limit - price) >= 0:
                        fill(max(arrives, stamp), price, size, False)
                fill(
                    max(arrives, stamp),
                    price if offset is None else limit,
                    units,
                    False,
                )
                return fills
            in_view = side * (limit - book.levels(side)[-1][0]) >= 0
            queue = book.sides[side].get(limit, 0) if in_view else math.inf
        stamp = time
        for kind, its_side, price, size in message:
            book.apply(kind, its_side, price, size)
            has_book |= book.synced
            if kind == TRADE:
                last_trade = price
                if queue is None and time > arrives:
                    if offset is None:
                        fill(time, price, units, False)
                        return fills
                    queue = math.inf
                if queue is None:
                    continue
                if side * (limit - price) > 0:
                    fill(time, limit, units if has_book else size, True)
                elif has_book and price == limit and its_side != side:
                    fill(time, limit, size - queue, True)
                    queue = max(queue - size, 0)
            elif (
                queue is not None and book.synced and (its_side, price) == (side, limit)
            ):
                queue = queue if kind == SNAPSHOT and not size else min(queue, size)
        if time > expires:
            break
    return fills
