import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import ExchangeError, Recorder, Store
from aita_obs.market import About
from tests.exchange.checks import (
    EXCHANGES,
    OHLCV,
    assert_trades,
    market,
    minute,
    record,
    stamps,
)
from tests.exchange.server import Server
from tests.exchange.venue import ms

every_exchange = pytest.mark.parametrize("exchange", EXCHANGES)
LEVELS = list(market().filter(regex=r"_\d$").columns)


@pytest.fixture
def server():
    with Server(market(), minute(9.8), trades_per_bar=20) as server:
        yield server


def assert_unbroken(folder, server):
    held = pd.read_parquet(folder / "trades")
    time = stamps(held["time"])
    assert_trades(held, server, time[0], time[-1] + 1)


@every_exchange
def test_a_recording_loads_as_the_markets_own_bars(server, tmp_path, exchange):
    recorded = record(server, tmp_path, 85, exchange)
    assert_unbroken(tmp_path, server)
    assert recorded.gaps.empty
    columns = [*OHLCV, "buy_volume", "bid", "ask", *LEVELS]
    bar = ao.load(recorded).loc[minute(10), columns]
    np.testing.assert_allclose(bar, market().loc[minute(10), columns])
    book = pd.read_parquet(tmp_path / "book")
    assert len(book) == recorded.snapshots >= 17
    assert book["exchange_time"].notna().all() == (exchange in ("okx", "coinbase"))
    assert (book["time"] == book["received"]).all()


@pytest.mark.parametrize("exchange", ["binance", "okx"])
def test_a_perpetuals_book_has_the_depth_asked_in_base_units(
    server, tmp_path, exchange
):
    record(server, tmp_path, 1, exchange, symbol="BTC/USDT:USDT", depth=7)
    (row,) = pd.read_parquet(tmp_path / "book").to_dict("records")
    assert [row[name] for name in LEVELS] == pytest.approx(
        market()[LEVELS].iloc[9].tolist()
    )
    assert np.isnan(row["ask_size_7"])
    assert "ask_size_8" not in row


@pytest.mark.parametrize(
    ("exchange", "how", "words"),
    [
        ("binance", 429, "limiting the rate"),
        ("okx", "html", "a web page"),
        ("kraken", "drop", "connection"),
        ("coinbase", 503, "HTTP 503"),
        ("binance", 403, "HTTP 403"),
    ],
)
def test_an_outage_is_survived_and_stays_a_gap(server, tmp_path, exchange, how, words):
    server.fail(how, during=(minute(10.5), minute(15.5)))
    recorded = record(server, tmp_path, "7min", exchange, every=20)
    gaps = pd.read_csv(tmp_path / "gaps.csv", parse_dates=["start", "end"])
    assert sorted(gaps["table"]) == ["book", "trades"]
    assert gaps["reason"].str.contains(words).all()
    assert gaps["start"].between(minute(10.3), minute(10.9)).all()
    assert gaps["end"].between(minute(15.5), minute(16.6)).all()
    assert recorded.gaps["end"].tolist() == gaps["end"].tolist()
    # Minute 10 lost half of its trades, and would look like a collapse in volume.
    loaded = ao.load(tmp_path)
    assert not len(loaded[minute(10) : minute(14)])
    assert any("outage" in note for note in About.of(loaded).notes)
    during = [
        r for r in server.requests if ms(minute(10.5)) < r.time < ms(minute(15.5))
    ]
    assert len(during) < 30


def test_beside_candles_a_partly_recorded_bar_keeps_its_candle(server, tmp_path):
    server.fail(503, during=(minute(11.5), minute(14.5)))
    recorded = record(server, tmp_path, "6min", every=20)
    candles = market()[OHLCV][:20]
    np.testing.assert_allclose(ao.load(candles, recorded)[OHLCV], candles)


def test_a_short_outage_loses_snapshots_but_no_trade(server, tmp_path):
    server.fail(503, during=(minute(10), minute(10.4)))
    recorded = record(server, tmp_path, 60)
    assert recorded.gaps["table"].tolist() == ["book"]
    assert_unbroken(tmp_path, server)


def test_a_failing_book_does_not_hold_up_the_trades(server, tmp_path):
    server.fail(503, on="book", after=1)
    recorded = record(server, tmp_path, 60)
    assert (recorded.snapshots, recorded.trades >= 18) == (1, True)


@every_exchange
def test_restarts_repeat_no_trade_and_long_pauses_are_gaps(server, tmp_path, exchange):
    for pause in (0, 40, 600):
        record(server, tmp_path, 12, exchange)
        assert_unbroken(tmp_path, server)
        server.clock.sleep(pause)
    record(server, tmp_path, 12, exchange)
    gaps = record(server, tmp_path, 1, exchange).gaps
    assert (gaps["table"] == "trades").sum() == 1
    assert set(gaps["reason"]) == {"The recorder was not running"}
    assert pd.read_parquet(tmp_path / "trades")["id"].is_unique


def test_a_region_block_stops_the_recorder_with_all_saved(server, tmp_path):
    server.fail(451, on="book", after=3)
    with pytest.raises(ExchangeError, match="your region"):
        record(server, tmp_path, None, every=0.5)
    assert len(server.asked("book")) == 4
    assert len(pd.read_parquet(tmp_path / "book")) == 3


def test_ctrl_c_saves_what_was_received(server, tmp_path, monkeypatch):
    sleep = server.clock.sleep

    def interrupted(seconds):
        if len(server.asked("book")) == 3:
            raise KeyboardInterrupt
        sleep(seconds)

    monkeypatch.setattr(server.clock, "sleep", interrupted)
    assert record(server, tmp_path, None, every=0.5).snapshots == 3


@pytest.mark.parametrize("every", [500, 1000, 60_000])
def test_no_row_waits_in_memory_for_over_two_seconds(server, tmp_path, every):
    with Store(tmp_path) as store:
        recorder = Recorder(server.client(), store, every_ms=every)
        for _ in range(12):
            server.clock.sleep(recorder.poll() / 1000)
            unsaved = server.asked("book")[store["book"].rows :]
            assert all(server.now - request.time <= 2000 for request in unsaved)


def test_a_slow_local_clock_does_not_date_a_book_early(server, tmp_path):
    server.ahead_ms = 30_000
    record(server, tmp_path, 10)
    book = pd.read_parquet(tmp_path / "book")
    assert stamps(book["time"]).tolist() == [r.time for r in server.asked("book")]
    assert set(stamps(book["time"]) - stamps(book["received"])) == {30_000}


@pytest.mark.parametrize("step", [-3600, 3600])
def test_setting_the_local_clock_disturbs_nothing(server, tmp_path, step):
    with Store(tmp_path) as store:
        recorder = Recorder(server.client(), store, every_ms=5000)
        for poll in range(8):
            server.clock.sleep(recorder.poll() / 1000)
            if poll == 3:
                server.clock.seconds += step
                server.ahead_ms -= step * 1000
        recorder.save()
    assert np.diff(stamps(pd.read_parquet(tmp_path / "book")["time"])).max() < 6000
    assert recorder.gaps.table().empty
    assert_unbroken(tmp_path, server)


def test_a_second_recorder_on_the_folder_is_refused(server, tmp_path):
    def intrude(snapshots, trades):
        with pytest.raises(ao.InputError, match="already writing"):
            record(server, tmp_path, 1)

    assert record(server, tmp_path, 1, saved=intrude).snapshots == 1


@pytest.mark.parametrize(
    "options",
    [{"depth": 0}, {"depth": 101}, {"depth": 2.5}, {"every": 0}, {"every": "x"}],
)
def test_bad_options_are_refused_before_any_request(server, tmp_path, options):
    with pytest.raises(ao.InputError, match=f"{next(iter(options))} must be"):
        record(server, tmp_path, 1, **options)
    assert not server.requests
