"""Slow and obvious twins of the tick kernels, and random feeds to try them on."""

from itertools import groupby

import numpy as np

TRADE, UPDATE, CLEAR, SNAPSHOT, GAP = range(5)
START_NS = 1_700_000_000 * 10**9


class NaiveBook:
    def __init__(self):
        self.sides, self.synced = {1: {}, -1: {}}, False

    def apply(self, kind, side, price, size):
        if kind in (CLEAR, GAP):
            self.sides, self.synced = {1: {}, -1: {}}, kind == CLEAR
        elif kind != TRADE and self.synced:
            self.sides[side][price] = size
            if not size:
                del self.sides[side][price]

    def levels(self, side):
        return sorted(self.sides[side].items(), reverse=bool(side == 1))

    @property
    def whole(self):
        bids, asks = self.sides[1], self.sides[-1]
        return bool(bids and asks) and max(bids) < min(asks)


def messages(rows):
    """Yield each stamp with its rows, trades first."""
    for time, group in groupby(sorted(rows, key=lambda r: r[0]), key=lambda r: r[0]):
        yield time, sorted((row[1:] for row in group), key=lambda r: r[0] != TRADE)


def random_feed(seed, count=1500, faults=True):
    """Return rows of a wandering book that is sometimes crossed or lost."""
    random = np.random.default_rng(seed)
    rows, time, centre, book = [], START_NS, 100, NaiveBook()

    def send(*row):
        rows.append((time, *row))
        book.apply(*row)

    for step in range(count):
        time += (
            int(random.choice([0, 1, 20, 90, 900], p=[0.3, 0.3, 0.3, 0.09, 0.01]))
            * 10**6
        )
        draw, side = random.random(), int(random.choice([1, -1]))
        if step == 3 * faults or (draw < 0.03 and not book.synced):
            send(CLEAR, 0, 0.0, 0.0)
            for away in range(1, 15):
                send(SNAPSHOT, 1, float(centre - away), 5.0)
                send(SNAPSHOT, -1, float(centre + away), 5.0)
        elif draw > 0.998 and faults:
            send(GAP, 0, 0.0, 0.0)
        elif draw < 0.25:
            price = centre + side * int(random.choice([0, 1, 1, 1, 2]))
            send(
                TRADE, side * (draw > 0.04), float(price), float(random.integers(1, 6))
            )
        elif draw < 0.3:
            centre += side
            if not faults or draw < 0.29:
                for price in [p for p in book.sides[-side] if side * (p - centre) <= 0]:
                    send(UPDATE, -side, price, 0.0)
        else:
            price = centre - side * min(int(random.geometric(0.25)), 30)
            send(UPDATE, side, float(price), float(random.integers(0, 9)))
    return rows
