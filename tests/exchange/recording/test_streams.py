"""ccxt's own streaming classes, against each exchange's format on loopback."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange.recording import _channel
from aita_obs.market.ticks import GAP, SNAPSHOT, UPDATE
from tests.exchange import streams
from tests.exchange.checks import (
    EXCHANGES,
    assert_unbroken,
    at,
    books_after_each_message,
    market,
    minute,
    record,
    stamps,
)
from tests.exchange.server import Server
from tests.exchange.venue import ms
from tests.exchange.websocket import WebSocket

every_exchange = pytest.mark.parametrize("exchange", EXCHANGES)
DEPTHS = {"bybit": 50, "kraken": 100}


def second(number):
    return minute(0) + pd.Timedelta(seconds=number)


@cache
def deep_market(levels=110):
    """A bar a second, whose book walks along a grid and is deeper than some feeds."""
    rng, bars = np.random.default_rng(0), ao.simulate(60, interval="1s")
    middle = 1000 + np.cumsum(rng.choice([-2, -1, 1, 3], len(bars)))
    sizes = rng.integers(1, 99, 2000) / 4
    book = {}
    for name, sign in [("bid", -1), ("ask", 1)]:
        for level in range(1, levels + 1):
            price = middle + sign * level
            book[f"{name}_price_{level}"] = price / 2
            book[f"{name}_size_{level}"] = sizes[price] + (level < 4) * rng.random(
                60
            ).round(2)
    return pd.DataFrame({"close": middle / 2, **book}, bars.index)


@pytest.fixture
def server():
    with Server(deep_market(), second(2.5), trades_per_bar=10) as server:
        yield server


def assert_books_are_true(folder, server, exchange):
    """Check the book after each message against the server's; return the bars seen."""
    seen = []
    for time, bids, asks in books_after_each_message(folder):
        bar = int(server.opens.searchsorted(time // 10**6, side="right")) - 1
        # A message is read at the end of the sleep in which it was sent.
        true = {
            late: list(map(dict, server.book(DEPTHS.get(exchange, 999), bar - late)))
            for late in (0, 1)
        }
        assert [bids, asks] in true.values()
        seen.append(bar if [bids, asks] == true[0] else bar - 1)
    return seen


@every_exchange
def test_the_updates_rebuild_every_book_that_was_streamed(server, tmp_path, exchange):
    recorded = record(server, tmp_path, 12, exchange)
    seen = assert_books_are_true(tmp_path, server, exchange)
    assert seen == list(range(seen[0], server.running_bar() + 1))
    assert len(seen) >= 12
    assert recorded.gaps.empty
    assert_unbroken(tmp_path, server)


@pytest.mark.parametrize("exchange", ["bybit", "kraken"])
def test_levels_that_slide_out_of_a_fixed_depth_are_not_orders(
    server, tmp_path, exchange
):
    record(server, tmp_path, 12, exchange)
    updates = pd.read_parquet(tmp_path / "updates")
    later = updates[updates["time"] > updates["time"][0]]
    middle = deep_market()[["bid_price_1", "ask_price_1"]][:20].to_numpy().mean()
    far = (later["price"] - middle).abs() > 15
    assert far.any()
    assert (later["kind"] == np.where(far, SNAPSHOT, UPDATE)).all()


@every_exchange
def test_a_burst_loses_no_trade_and_no_snapshot(tmp_path, exchange):
    with Server(deep_market(5)[:8], second(0.1), trades_per_bar=1100) as server:
        recorded = record(server, tmp_path, 3, exchange, every="100ms")
    assert recorded.trades >= 3000
    assert recorded.snapshots >= 29
    assert recorded.gaps.empty
    assert_unbroken(tmp_path, server)


@every_exchange
def test_a_dropped_connection_is_a_gap_in_the_book_alone(server, tmp_path, exchange):
    for time in (6, 12):
        at(server, second(time), server.drop)
    recorded = record(server, tmp_path, 18, exchange)
    assert recorded.gaps["table"].tolist() == ["book", "book"]
    assert recorded.gaps["reason"].str.contains("was dropped").all()
    assert_unbroken(tmp_path, server)
    assert assert_books_are_true(tmp_path, server, exchange)[-1] == server.running_bar()
    updates = pd.read_parquet(tmp_path / "updates")
    marks = updates.loc[updates["kind"] == GAP, "time"]
    assert stamps(marks).tolist() == stamps(recorded.gaps["start"]).tolist()
    assert updates["time"].is_monotonic_increasing


@every_exchange
def test_a_lost_update_is_noticed_and_the_book_resynchronised(
    server, tmp_path, exchange
):
    at(server, second(7), lambda: server.lose.update(book=2))
    recorded = record(server, tmp_path, 12, exchange)
    (gap,) = recorded.gaps.to_dict("records")
    assert (gap["table"], gap["reason"]) == (
        "book",
        f"A message from {exchange} was lost",
    )
    assert assert_books_are_true(tmp_path, server, exchange)[-1] == server.running_bar()
    assert not server.asked("trades")
    # The message that showed the loss, at 10.5 s, vouches for no time before it.
    assert gap["start"] < second(10) < gap["end"]
    times = pd.read_parquet(tmp_path / "book")["time"]
    assert not times.between(gap["start"], gap["end"], inclusive="neither").any()


@pytest.mark.parametrize("exchange", ["binance", "kraken", "coinbase"])
def test_lost_trades_are_noticed_and_fetched(server, tmp_path, exchange):
    at(server, second(7), lambda: server.lose.update(trades=1))
    assert record(server, tmp_path, 14, exchange).gaps.empty
    assert_unbroken(tmp_path, server)


@pytest.mark.parametrize("answer", [[], 503])
def test_lost_trades_that_are_not_served_again_are_a_gap(server, tmp_path, answer):
    at(server, second(7), lambda: server.lose.update(trades=4))
    server.fail(answer, on="trades")
    (gap,) = record(server, tmp_path, 14).gaps.to_dict("records")
    ids = pd.read_parquet(tmp_path / "trades")["id"].astype(int)
    lost = sorted(set(range(ids.min(), ids.max())) - set(ids))
    times = server.tape["time"][np.array(lost) - 1]
    assert (gap["table"], len(lost)) == ("trades", 4)
    assert times.between(ms(gap["start"]), ms(gap["end"]) - 1).all()


def test_trades_that_bybit_no_longer_serves_are_a_gap(tmp_path):
    dropped = []
    with Server(deep_market(5), second(2.5), trades_per_bar=200) as server:
        at(server, second(6), lambda: (server.drop(), dropped.append(server.now)))
        gaps = record(server, tmp_path, 8, "bybit").gaps
    (gap,) = gaps[gaps["table"] == "trades"].to_dict("records")
    ids = pd.read_parquet(tmp_path / "trades")["id"].str[3:].astype(int)
    lost = np.setdiff1d(np.arange(ids.min(), ids.max()), ids)
    assert ids.is_unique
    # Of the trades between the drop and the request, it serves 60. The pair in their
    # oldest millisecond may be incomplete, and is left out.
    missed = server.tape["time"].between(dropped[0] + 1, server.asked("trades")[0].time)
    assert len(lost) == missed.sum() - 58
    assert server.tape["time"][lost - 1].between(ms(gap["start"]), ms(gap["end"])).all()


@pytest.mark.parametrize("exchange", ["binance", "okx"])
def test_fills_that_come_both_alone_and_as_an_order_count_once(
    server, tmp_path, exchange
):
    # Each pair of trades becomes one order, and Binance's stream loses half of one.
    server.tape["price"], server.tape["buy"], server.aggregates = 100.0, True, True
    if exchange == "binance":
        at(server, second(5), lambda: server.lose.update(trades=1))
    at(server, second(11), server.drop)
    record(server, tmp_path, 16, exchange)
    held = pd.read_parquet(tmp_path / "trades")
    time = stamps(held["time"])
    tape = server.tape[server.tape["time"].between(time[0], time[-1])]
    assert held["id"].is_unique
    assert held["fills"].sum() == len(tape) > len(held)
    np.testing.assert_allclose(
        held.groupby("time")["size"].sum(), tape.groupby("time")["size"].sum()
    )


def test_a_dead_link_is_noticed_and_its_time_is_not_counted(server, tmp_path):
    def mute():
        for socket in server.sockets:
            socket.muted = True

    at(server, second(6), mute)
    recorded = record(server, tmp_path, 28, "okx", every=1)
    (gap,) = recorded.gaps.to_dict("records")
    assert "fell silent" in gap["reason"]
    assert gap["start"] < second(7) < second(21) < gap["end"]
    times = pd.read_parquet(tmp_path / "book")["time"]
    assert not times.between(gap["start"], gap["end"], inclusive="neither").any()
    assert_unbroken(tmp_path, server)


def test_polling_stands_in_until_the_stream_is_back(server, tmp_path):
    server.fail(503, on="stream", during=(second(6), second(15)))
    said = []
    gaps = record(server, tmp_path, 30, "okx", every=1, say=said.append).gaps
    length = (gaps["end"] - gaps["start"]).groupby(gaps["table"]).sum()
    assert length["book"] < pd.Timedelta("7s") < length["updates"]
    assert "Streaming the book again" in str(said)
    # As ticks, the polled snapshots fill the time without updates.
    bars = ao.load(ao.load_ticks(tmp_path))[second(13) : second(30)]
    assert bars["bid_price_1"].notna().sum() == 18
    assert_unbroken(tmp_path, server)


@pytest.mark.parametrize("status", [200, 403, 404, 501])
def test_a_mirror_without_streams_is_polled_from_the_start(server, tmp_path, status):
    server.streams, server.unknown_path = False, status
    recorded = record(server, tmp_path, 3, "bybit", every=1)
    assert pd.read_parquet(tmp_path / "book")["time"][0] < second(3)
    assert (recorded.snapshots, len(recorded.gaps)) == (4, 0)
    assert_unbroken(tmp_path, server)


def test_a_refused_subscription_falls_back_to_polling(server, tmp_path, monkeypatch):
    def refuse(server, socket, message):
        socket.subscribed.set()
        return {"event": "error", "code": "60018", "msg": "No such channel"}

    monkeypatch.setattr(streams, "answer", refuse)
    said = []
    assert record(server, tmp_path, 4, "okx", every=1, say=said.append).gaps.empty
    assert "No stream of the trades" in str(said)
    assert_unbroken(tmp_path, server)


def test_a_stream_that_never_answers_holds_up_no_polling(server, tmp_path, monkeypatch):
    monkeypatch.setattr(WebSocket, "write", lambda socket, frames: None)
    monkeypatch.setattr(WebSocket, "wait_until_read", lambda socket: None)
    monkeypatch.setattr(_channel, "_CONNECTING_SECONDS", 0)
    server.clock.before_sleeping.clear()
    recorded = record(server, tmp_path, 3, "okx", every=1)
    assert (recorded.snapshots, recorded.updates) == (4, 0)
    assert_unbroken(tmp_path, server)


def test_a_stream_that_lags_vouches_for_no_trade_that_it_has_yet_to_bring(tmp_path):
    with Server(deep_market(5), second(9.5), trades_per_bar=200) as server:
        server.delay_ms = 6000
        at(server, second(18), lambda: setattr(server, "delay_ms", 7000))
        at(server, second(19), lambda: (server.drop(), setattr(server, "delay_ms", 0)))
        gaps = record(server, tmp_path, 13, "bybit").gaps
    (gap,) = gaps[gaps["table"] == "trades"].to_dict("records")
    ids = pd.read_parquet(tmp_path / "trades")["id"].str[3:].astype(int)
    lost = np.setdiff1d(np.arange(ids.min(), ids.max()), ids)
    assert server.tape["time"][lost - 1].between(ms(gap["start"]), ms(gap["end"])).all()


def test_a_ban_from_bybit_is_met_with_ten_minutes_of_silence(tmp_path):
    with Server(market(), minute(9.9)) as server:
        at(server, minute(10), lambda: (server.fail(403, times=1), server.drop()))
        at(server, minute(10.2), lambda: server.clock.set(minute(19.8)))
        recorded = record(server, tmp_path, 640, "bybit")
    quiet = np.diff([request.time for request in server.requests]).max()
    assert quiet >= 600_000
    assert recorded.gaps["end"].between(minute(20), minute(20.5)).all()
    assert len(recorded.gaps)
