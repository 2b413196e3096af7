import signal

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import ExchangeError
from aita_obs.exchange._history import SAVE_MS
from aita_obs.exchange.recording import _recorder
from aita_obs.exchange.recording._trades import SeenTrades
from aita_obs.market import BarMetadata
from tests.exchange.checks import (
    EXCHANGES,
    OHLCV,
    assert_unbroken,
    at,
    market,
    minute,
    record,
    stamps,
)
from tests.exchange.server import Server
from tests.exchange.venue import ms

every_exchange = pytest.mark.parametrize("exchange", EXCHANGES)
streamed_and_polled = pytest.mark.parametrize("streams", [True, False])
LEVELS = list(market().filter(regex=r"_\d$").columns)


@pytest.fixture
def server():
    with Server(market(), minute(9.9), trades_per_bar=20) as server:
        yield server


@every_exchange
@streamed_and_polled
def test_a_recording_loads_as_the_markets_own_bars(server, tmp_path, exchange, streams):
    server.streams, said = streams, []
    recorded = record(server, tmp_path, 75, exchange, say=said.append)
    assert_unbroken(tmp_path, server)
    assert recorded.gaps.empty
    columns = [*OHLCV, "buy_volume", "bid", "ask", *LEVELS]
    bar = ao.load(recorded).loc[minute(10), columns]
    np.testing.assert_allclose(bar, market().loc[minute(10), columns])
    book = pd.read_parquet(tmp_path / "book")
    assert len(book) == recorded.snapshots >= 15
    assert (book["time"] == book["received"]).all()
    assert not (book["time"] < book["exchange_time"]).any()
    assert bool(recorded.updates) == streams != ("Polling meanwhile" in str(said))
    if streams:
        assert not server.asked("trades")
        assert len(server.asked("book")) == (exchange == "binance")


@streamed_and_polled
@pytest.mark.parametrize(
    ("exchange", "symbol"),
    [
        ("binance", "BTC/USDT:USDT"),
        ("binance", "BTC/USD:BTC"),
        ("okx", "BTC/USDT:USDT"),
        ("bybit", "BTC/USDT:USDT"),
    ],
)
def test_a_perpetual_is_recorded_to_the_depth_asked_in_base_units(
    server, tmp_path, exchange, symbol, streams
):
    server.streams = streams
    recorded = record(server, tmp_path, 13, exchange, symbol=symbol, depth=7)
    row = pd.read_parquet(tmp_path / "book").iloc[-1]
    assert row[LEVELS].tolist() == pytest.approx(market()[LEVELS].iloc[10].tolist())
    assert np.isnan(row["ask_size_7"])
    assert "ask_size_8" not in row
    assert_unbroken(tmp_path, server)
    assert recorded.size_unit == "base"


@pytest.mark.parametrize(
    ("exchange", "how", "streams", "words"),
    [
        ("binance", 429, True, "was dropped"),
        ("bybit", 503, True, "was dropped"),
        ("okx", "html", False, "a web page"),
        ("kraken", "drop", False, "connection"),
        ("coinbase", 403, False, "HTTP 403"),
    ],
)
def test_an_outage_is_survived_and_stays_a_gap(
    server, tmp_path, exchange, how, streams, words
):
    server.streams = streams
    server.fail(how, during=(minute(10.5), minute(13)))
    recorded = record(server, tmp_path, "5min", exchange, every=20)
    gaps = pd.read_csv(tmp_path / "gaps.csv", parse_dates=["start", "end"])
    assert set(gaps["table"]) - {"updates"} == {"book", "trades"}
    assert gaps["reason"].str.contains(words).all()
    assert gaps["start"].between(minute(10.3), minute(10.9)).all()
    assert gaps["end"].between(minute(12.5), minute(14.6)).all()
    assert recorded.gaps["end"].tolist() == gaps["end"].tolist()
    # Minute 10 lost half of its trades, and would look like a collapse in volume.
    loaded = ao.load(tmp_path)
    assert not len(loaded[minute(10) : minute(11)])
    assert any("outage" in note for note in BarMetadata.of(loaded).notes)
    during = [r for r in server.requests if ms(minute(10.5)) < r.time < ms(minute(13))]
    assert len(during) < 50


def test_beside_candles_a_partly_recorded_bar_keeps_its_candle(server, tmp_path):
    record(server, tmp_path, 90)
    server.clock.set(minute(14.5))
    recorded = record(server, tmp_path, 20)
    candles = market()[OHLCV][:20]
    np.testing.assert_allclose(ao.load(candles, recorded)[OHLCV], candles)


@streamed_and_polled
def test_a_short_outage_loses_the_book_but_no_trade(server, tmp_path, streams):
    server.streams = streams
    server.fail(503, during=(minute(10), minute(10.4)))
    recorded = record(server, tmp_path, 60)
    assert set(recorded.gaps["table"]) - {"updates"} == {"book"}
    assert_unbroken(tmp_path, server)


@streamed_and_polled
def test_an_outage_that_lasts_to_the_end_is_a_gap(server, tmp_path, streams):
    server.streams = streams
    server.fail(503, during=(minute(10), minute(99)))
    gaps = record(server, tmp_path, 20, "okx").gaps
    assert sorted(gaps["table"]) == ["book", "trades"]
    assert gaps["start"].between(minute(9.9), minute(10.1)).all()
    assert (stamps(gaps["end"]) >= ms(minute(9.9)) + 20_000).all()


def test_a_failing_book_does_not_hold_up_the_trades(server, tmp_path):
    server.fail(503, on="book")
    recorded = record(server, tmp_path, 30)
    assert (recorded.snapshots, recorded.trades >= 8) == (0, True)


@every_exchange
@streamed_and_polled
def test_restarts_repeat_no_trade_and_long_pauses_are_gaps(
    server, tmp_path, exchange, streams
):
    server.streams = streams
    for pause in (0, 40, 600):
        record(server, tmp_path, 9, exchange, every=1)
        assert_unbroken(tmp_path, server)
        server.clock.sleep(pause)
    gaps = record(server, tmp_path, 7, exchange).gaps
    assert (gaps["table"] == "trades").sum() == 1
    assert set(gaps["reason"]) == {"The recorder was not running"}
    assert pd.read_parquet(tmp_path / "trades")["id"].is_unique


def test_a_region_block_stops_the_recorder_with_all_saved(server, tmp_path):
    server.fail(451, during=(minute(10), minute(99)))
    with pytest.raises(ExchangeError, match="your region"):
        record(server, tmp_path, None, every=1)
    assert len(pd.read_parquet(tmp_path / "book")) >= 5
    assert server.now < ms(minute(10.1))


def test_ctrl_c_saves_what_was_received(server, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    at(server, minute(10.15), interrupt)
    recorded = record(server, tmp_path, None)
    assert (
        recorded.trades
        == server.tape["time"].between(ms(minute(9.9)), server.now).sum()
    )


def test_ctrl_c_while_trades_are_being_taken_in_loses_none(
    server, tmp_path, monkeypatch
):
    unseen = SeenTrades.unseen

    def interrupted(seen, trade):
        if trade.time > ms(minute(10.1)):
            signal.raise_signal(signal.SIGINT)
        return unseen(seen, trade)

    monkeypatch.setattr(SeenTrades, "unseen", interrupted)
    recorded = record(server, tmp_path, None, "okx")
    happened = server.tape["time"].between(ms(minute(9.9)), server.now)
    assert recorded.trades == happened.sum()


def test_no_row_waits_in_memory_for_over_two_seconds(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_recorder, "SAVE_MS", SAVE_MS)
    savings = [server.now]
    record(server, tmp_path, 12, every=60, saved=lambda *_: savings.append(server.now))
    assert np.diff(savings).max() <= 2000


@streamed_and_polled
def test_a_slow_local_clock_does_not_date_a_book_early(server, tmp_path, streams):
    server.ahead_ms, server.streams, start = 30_000, streams, server.now
    record(server, tmp_path, 10)
    book = pd.read_parquet(tmp_path / "book")
    assert stamps(book["time"]).min() >= start + 30_000
    assert set(stamps(book["time"]) - stamps(book["received"])) == {30_000}


@streamed_and_polled
@pytest.mark.parametrize("step", [-3600, 3600])
def test_setting_the_local_clock_loses_no_trade(server, tmp_path, step, streams):
    def set_clock():
        server.clock.seconds += step
        server.ahead_ms -= step * 1000

    server.streams = streams
    at(server, minute(10.2), set_clock)
    recorded = record(server, tmp_path, 40)
    time = stamps(pd.read_parquet(tmp_path / "book")["time"])
    assert 0 < np.diff(time).min() <= np.diff(time).max() < 7000
    assert time[-1] - time[0] > 30_000
    assert "trades" not in set(recorded.gaps["table"])
    assert_unbroken(tmp_path, server)


def test_several_symbols_are_recorded_side_by_side(tmp_path):
    ether = ao.simulate(20, seed=1)
    with Server(market(), minute(9.9), coins={"ETH": ether}) as server:
        recorded = record(server, tmp_path, 70, "okx", symbol=["BTC/USDT", "eth/usdt"])
    assert list(recorded.markets) == ["BTC/USDT", "ETH/USDT"]
    for name, bars in [("BTC-USDT", market()), ("ETH-USDT", ether)]:
        columns = [*OHLCV, *LEVELS]
        bar = ao.load(tmp_path / name).loc[minute(10), columns]
        np.testing.assert_allclose(bar, bars.loc[minute(10), columns])
    assert len(server.asked("markets")) == 1


def test_a_second_recorder_on_the_folder_is_refused(server, tmp_path):
    def intrude(snapshots, trades):
        with pytest.raises(ao.InputError, match="already writing"):
            record(server, tmp_path, 1)

    assert record(server, tmp_path, 1, saved=intrude).snapshots


@pytest.mark.parametrize(
    "options",
    [{"depth": 0}, {"depth": 101}, {"depth": 2.5}, {"every": 0}, {"every": "x"}],
)
def test_bad_options_are_refused_before_any_request(server, tmp_path, options):
    with pytest.raises(ao.InputError, match=f"{next(iter(options))} must be"):
        record(server, tmp_path, 1, **options)
    assert not server.requests
