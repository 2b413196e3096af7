import numpy as np
import pytest

import aita_obs as ao
from aita_obs.engine.ticks import RESTED, TICK_ORDER, Replay, replay_orders
from aita_obs.market.ticks import CLEAR, SNAPSHOT, TRADE, UPDATE, Events
from tests.engine.ticks.naive_fills import naive_fills
from tests.market.ticks.naive_book import START_NS, random_feed

MS = 10**6
BOOK = [
    (0, CLEAR, 0, 0, 0),
    *[(0, SNAPSHOT, 1, price, 10) for price in (99.98, 99.99, 100.0)],
    *[(0, SNAPSHOT, -1, price, 10) for price in (100.02, 100.03)],
]


def ticks_of(rows):
    return ao.load_ticks(Events.of(rows).to_arrow().to_pandas())


def orders_of(sent, latency, lasts, side, units, is_limit=True, offset=0.0):
    orders = np.zeros(len(sent), TICK_ORDER)
    orders["id"], orders["side"], orders["units"] = np.arange(len(sent)), side, units
    orders["sent_ns"], orders["is_limit"], orders["offset"] = sent, is_limit, offset
    orders["arrives_ns"] = orders["sent_ns"] + latency
    orders["expires_ns"] = orders["arrives_ns"] + lasts
    return orders


def buy(rows, units, latency=0, **how):
    """Send a buy at 10 ms, and return each fill's milliseconds, price and units."""
    ticks = ticks_of([(START_NS + ms * MS, *rest) for ms, *rest in rows])
    orders = orders_of([START_NS + 10 * MS], latency * MS, 100 * MS, 1, units, **how)
    fills = replay_orders(ticks, orders)[["time", "price", "units"]].tolist()
    return [((time - START_NS) // MS, *rest) for time, *rest in fills]


def test_a_market_order_walks_the_book_as_it_is_after_the_latency():
    rows = [*BOOK, (12, UPDATE, -1, 100.02, 4)]
    assert buy(rows, 12, is_limit=False) == [(10, 100.02, 10), (10, 100.03, 2)]
    assert buy(rows, 12, 5, is_limit=False) == [(15, 100.02, 4), (15, 100.03, 8)]


def test_trades_use_up_the_queue_and_cancellations_only_cap_it():
    rows = [
        *BOOK,
        (20, UPDATE, 1, 100.0, 50),  # Forty join behind us,
        (30, UPDATE, 1, 100.0, 8),  # and at most eight can now be ahead.
        (40, TRADE, -1, 100.0, 11),
        (50, TRADE, -1, 100.0, 1),
        (60, TRADE, -1, 99.99, 1),
    ]
    assert buy(rows, 20) == [(40, 100.0, 3), (50, 100.0, 1), (60, 100.0, 16)]


def test_a_level_that_leaves_the_feeds_view_keeps_its_queue():
    rows = [*BOOK, (20, SNAPSHOT, 1, 100.0, 0), (40, TRADE, -1, 100.0, 10)]
    assert buy(rows, 5) == []


def test_an_offset_is_rounded_away_from_the_market_to_the_grid():
    rows = [*BOOK, (20, TRADE, -1, 99.99, 50), (30, UPDATE, -1, 99.98, 1)]
    rows += [(30, UPDATE, 1, price, 0) for price in (99.98, 99.99, 100.0)]
    rows += [(30, UPDATE, 1, 99.9, 1)]
    assert buy(rows, 5, offset=1e-4) == [(20, 99.99, 5)]
    assert buy(rows, 5, offset=1.2e-4) == [(30, 99.98, 5)]


def test_without_a_book_only_volume_beyond_the_price_fills():
    rows = [(0, TRADE, 1, 100, 1), (20, TRADE, -1, 100, 99), (30, TRADE, -1, 99, 2)]
    assert buy([*rows, (200, TRADE, -1, 98, 9)], 5) == [(30, 100, 2)]


def test_an_order_waits_while_the_market_is_closed():
    hour = 3_600_000
    rows = [(-hour, *row[1:]) for row in BOOK] + [(50, UPDATE, -1, 100.02, 0)]
    assert buy(rows, 1, is_limit=False) == [(50, 100.03, 1)]


def random_orders(rows, seed, count=60):
    random = np.random.default_rng(seed)
    sent = np.sort(random.integers(rows[0][0] // MS, rows[-1][0] // MS, count)) * MS
    return orders_of(
        sent,
        latency=int(random.choice([0, 21])) * MS,
        lasts=random.integers(1, 4000, count) * MS,
        side=random.choice([-1, 1], count),
        units=random.integers(1, 60, count),
        is_limit=random.random(count) < 0.75,
        offset=random.choice([0, 0, 0.005, 0.015], count),
    )


@pytest.mark.parametrize("has_book", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_fills_equal_a_naive_twins(seed, has_book):
    rows = [row for row in random_feed(seed, 700) if has_book or row[1] == TRADE]
    orders = random_orders(rows[20:], seed)
    fills = replay_orders(ticks_of(rows), orders)
    assert (fills["source"] == RESTED).sum() > 10
    for order in orders:
        times = order["sent_ns"], order["arrives_ns"], order["expires_ns"]
        offset = order["offset"] if order["is_limit"] else None
        own = fills[fills["id"] == order["id"]].tolist()
        assert [(t, p, units, source == RESTED) for t, _, source, p, units in own] == (
            naive_fills(rows, order["side"], *times, order["units"], offset)
        )


def test_feeding_a_second_at_a_time_gives_the_same_fills():
    rows = random_feed(4, 3000)
    orders, ticks = random_orders(rows, 4, 2000), ticks_of(rows)
    venue, (left,), parts = Replay(), ticks.chunks(), []
    for close in range(START_NS + 1000 * MS, rows[-1][0] + 2000 * MS, 1000 * MS):
        venue.submit(orders[(orders["sent_ns"] - close) // (1000 * MS) == -1])
        events, left = left.split(close)
        venue.advance(events, close)
        parts.append(venue.take_fills())
    whole = replay_orders(ticks, orders)
    assert len(whole) > 1024
    assert np.concatenate(parts).tolist() == whole.tolist()


def test_fills_equal_hftbacktests_on_the_same_orders():
    pytest.importorskip("hftbacktest")
    from benchmarks import _hftbacktest as peer

    ticks = ao.simulate_ticks(1500, seed=2).ticks
    sent = np.arange(ticks.first_ns + 10**9, ticks.last_ns - 20 * 10**9, 5 * 10**9)
    sides = np.random.default_rng(0).choice([-1, 1], len(sent))
    orders = orders_of(sent, 5 * MS, 5 * 10**9, sides, 30.5)
    fills = replay_orders(ticks, orders)
    ours = np.bincount(fills["id"], fills["units"], len(orders))
    theirs = peer.fills_of(peer.as_feed(Events.joined([*ticks.chunks()])), orders, 0.01)
    assert ours.tolist() == theirs["units"].tolist()
    assert len(set(ours)) > 10
