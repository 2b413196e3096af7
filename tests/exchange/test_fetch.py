import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import ExchangeError, Store
from tests.exchange.checks import EXCHANGES, assert_candles, fetch, market, minute
from tests.exchange.server import Server

every_exchange = pytest.mark.parametrize("exchange", EXCHANGES)


def gaps_of(fetched):
    return [tuple(gap) for gap in fetched.gaps.to_numpy()]


@every_exchange
def test_short_pages_neither_end_the_download_nor_repeat_a_bar(tmp_path, exchange):
    with Server(market()) as server:
        server.page_size = 100
        fetched = fetch(server, tmp_path, 0, 250, exchange)
    assert_candles(tmp_path, market()[:250])
    assert (fetched.rows, fetched.added, len(fetched.gaps)) == (250, 250, 0)
    assert len(server.asked("candles")) == 3


def test_a_page_cut_at_its_old_end_is_no_gap(tmp_path):
    with Server(market()) as server:
        server.okx_newest = 100
        fetch(server, tmp_path, 0, 650, "okx")
    assert_candles(tmp_path, market()[:650])


@every_exchange
@pytest.mark.parametrize("hole", [(100, 300), (50, 680)])
def test_a_hole_is_crossed_reported_and_not_asked_for_again(tmp_path, exchange, hole):
    bars = market().drop(market().index[slice(*hole)])
    with Server(bars) as server:
        server.page_size = 100
        fetched = fetch(server, tmp_path, 0, 700, exchange)
        server.requests.clear()
        again = fetch(server, tmp_path, 0, 700, exchange)
    assert_candles(tmp_path, bars)
    missing = hole[1] - hole[0]
    assert gaps_of(fetched) == gaps_of(again) == [(*map(minute, hole), missing)]
    assert f"({missing} missing)" in repr(fetched)
    assert not server.asked("candles")


def test_empty_pages_in_a_hole_skip_nothing_beyond_it(tmp_path):
    bars = market()[:500].drop(market().index[100:300])
    with Server(bars) as server:
        server.page_size = 100
        server.fail([], on="candles", after=1, times=2)
        fetched = fetch(server, tmp_path, 0, 500)
    assert_candles(tmp_path, bars)
    assert gaps_of(fetched) == [(minute(100), minute(300), 200)]


@every_exchange
def test_an_exchange_that_ignores_the_start_is_an_error(tmp_path, exchange):
    with Server(market()) as server:
        server.ignores_start = True
        with pytest.raises(ExchangeError, match="unavailable"):
            fetch(server, tmp_path, 0, 50, exchange)
        assert len(server.asked("candles")) <= 2
        assert not list(tmp_path.rglob("*.parquet"))
        server.ignores_start = False
        assert fetch(server, tmp_path, 0, 50, exchange).rows == 50


def test_what_an_exchange_withheld_is_a_gap_and_is_asked_for_again(tmp_path):
    with Server(market()) as server:
        server.ignores_start = True
        assert gaps_of(fetch(server, tmp_path, 0, 700)) == [
            (minute(0), minute(600), 600)
        ]
        server.ignores_start = False
        assert fetch(server, tmp_path, 0, 700).added == 600
    assert_candles(tmp_path, market())


def test_an_update_after_kraken_forgot_some_candles_lists_them(tmp_path):
    with Server(market(2000), minute(100.5)) as server:
        fetch(server, tmp_path, 0, None, "kraken")
        server.clock.set(minute(1999.5))
        updated = fetch(server, tmp_path, exchange="kraken")
    assert gaps_of(updated) == [(minute(100), minute(1280), 1180)]


def test_kraken_says_that_it_serves_only_its_latest_candles(tmp_path):
    with Server(market(2000), minute(1999.5)) as server:
        with pytest.raises(ExchangeError, match=r"only its latest 720.*The other 719"):
            fetch(server, tmp_path, 0, None, "kraken")
        assert fetch(server, tmp_path, None, None, "kraken").added == 0
    assert_candles(tmp_path, market(2000)[1280:1999])


@every_exchange
@pytest.mark.parametrize("shows_unfinished", [True, False])
def test_the_unfinished_candle_is_dropped_by_time(tmp_path, exchange, shows_unfinished):
    with Server(market(), "2024-01-01 10:05:30") as server:
        server.shows_unfinished = shows_unfinished
        fetch(server, tmp_path, 590, None, exchange)
    assert_candles(tmp_path, market()["2024-01-01 09:50":"2024-01-01 10:04"])


@every_exchange
def test_a_fast_local_clock_stores_no_unfinished_candle(tmp_path, exchange):
    with Server(market(), "2024-01-01 10:08:30") as server:
        server.ahead_ms = -180_000
        fetch(server, tmp_path, 590, None, exchange)
    assert_candles(tmp_path, market()["2024-01-01 09:50":"2024-01-01 10:04"])


@every_exchange
@pytest.mark.parametrize(("delay_ms", "rows"), [(0, 100), (14_000, 99)])
def test_a_candle_still_being_filled_is_left_for_later(
    tmp_path, exchange, delay_ms, rows
):
    with Server(market(), "2024-01-01 01:40:04") as server:
        server.delay_ms = delay_ms
        fetch(server, tmp_path, 0, None, exchange)
        assert_candles(tmp_path, market()[:rows])
        server.clock.sleep(30)
        fetch(server, tmp_path, 0, None, exchange)
    assert_candles(tmp_path, market()[:100])


def test_a_candle_published_late_is_fetched_by_the_next_run(tmp_path):
    with Server(market(), minute(100.5)) as server:
        server.delay_ms, server.shows_unfinished = 90_000, False
        assert gaps_of(fetch(server, tmp_path, 0)) == [(minute(99), minute(100), 1)]
        server.delay_ms = 0
        assert fetch(server, tmp_path).added == 1
    assert_candles(tmp_path, market()[:100])


@every_exchange
def test_a_rate_limit_on_one_page_is_waited_out(tmp_path, exchange):
    said = []
    with Server(market()) as server:
        server.page_size = 100
        server.fail(429, on="candles", after=1, times=2)
        fetch(server, tmp_path, 0, 300, exchange, say=said.append)
    assert_candles(tmp_path, market()[:300])
    waits = np.diff([request.time for request in server.asked("candles")])
    assert 1000 <= waits[1] < waits[2]
    assert [sentence[-4:] for sentence in said] == ["1 s.", "2 s."]


@every_exchange
def test_a_lasting_rate_limit_fails_clearly_and_the_rerun_resumes(tmp_path, exchange):
    with Server(market()) as server:
        server.page_size = 100
        server.fail(429, on="candles", after=1)
        words = "after 7 tries. The download is incomplete from 2024-01-01 01:40"
        with pytest.raises(ExchangeError, match=words):
            fetch(server, tmp_path, 0, 300, exchange)
        assert len(server.asked("candles")) == 1 + 7
        server.faults.clear()
        assert fetch(server, tmp_path, 0, 300, exchange).added == 200
    assert_candles(tmp_path, market()[:300])


def test_ctrl_c_saves_the_pages_that_were_waiting(tmp_path):
    def interrupt(sentence):
        raise KeyboardInterrupt

    reports = []
    with Server(market()) as server:
        server.page_size = 100
        server.fail(503, on="candles", after=4)
        with pytest.raises(KeyboardInterrupt):
            fetch(
                server,
                tmp_path,
                0,
                say=interrupt,
                progress=lambda task, *_: reports.append(task),
            )
    assert reports == ["Saved 100 candles", "Saved 400 candles"]
    assert_candles(tmp_path, market()[:400])


def test_start_may_be_a_length_of_time_before_the_end(tmp_path):
    with Server(market(), minute(600.5)) as server:
        for name, end, last in [("now", None, 600), ("then", minute(300), 300)]:
            out = tmp_path / name
            ao.fetch("okx", "BTC/USDT", "2h", end, out=out, **server.options)
            assert_candles(out, market()[last - 120 : last])


def test_simulated_candles_are_marked_and_never_join_real_ones(tmp_path):
    real = {"exchange": "binance", "symbol": "BTC/USDT", "kind": "candles"}
    with Store(tmp_path / "real", **real, interval_ms=60_000) as store:
        store["bars"].append(market()[:5].reset_index())
    with Server(market()) as server:
        fetched = fetch(server, tmp_path / "new", 0)
        with pytest.raises(ao.InputError, match="holds real data"):
            fetch(server, tmp_path / "real", 0)
    assert "(simulated)" in repr(fetched)
    assert ao.backtest(fetched).summary["simulated"]


def test_a_wider_range_fetches_only_its_two_ends_and_loads_in_order(tmp_path):
    reports = []
    with Server(market()) as server:
        fetch(server, tmp_path, 200, 400)
        server.requests.clear()
        fetched = fetch(server, tmp_path, 0, 700, progress=lambda *r: reports.append(r))
    starts = [int(request.query["startTime"]) for request in server.asked("candles")]
    assert pd.to_datetime(starts, unit="ms", utc=True).tolist() == [
        minute(0),
        minute(400),
    ]
    assert reports == [("Saved 400 candles", 200, 500), ("Saved 700 candles", 500, 500)]
    loaded = ao.load(fetched)
    # Binance also serves the value, the number of trades and the takers' buying.
    assert loaded.shape == (700, 8)
    assert loaded.index.equals(market().index)
    np.testing.assert_array_equal(loaded, market()[loaded.columns])


@pytest.mark.parametrize(("interval", "rows"), [("5min", 24 * 12 * 20), ("1w", 2)])
def test_longer_candles_keep_the_exchanges_own_opens(tmp_path, interval, rows):
    bars = ao.simulate(24 * 12 * 20, interval="5min")
    with Server(bars) as server:
        fetched = fetch(server, tmp_path, 0, interval=interval)
        assert fetch(server, tmp_path, 0, interval=interval).added == 0
    assert (fetched.rows, len(fetched.gaps)) == (rows, 0)
    assert ao.load(tmp_path).index[1] == minute(0) + pd.Timedelta(
        interval.replace("w", "W")
    )


def test_a_perpetuals_volume_is_in_the_base_asset(tmp_path):
    with Server(market()) as server:
        fetch(server, tmp_path, 0, 50, "okx", symbol="BTC/USDT:USDT")
    assert_candles(tmp_path, market()[:50])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"start": 10, "end": 10}, "start must be before end"),
        ({"start": 9000}, "No finished candles"),
        ({"interval": "7min"}, "no candles of 7min. Choose from: 1s, 1m, 3m"),
        ({"interval": "1m", "trades": True}, "Trades have no interval"),
    ],
)
def test_a_meaningless_request_is_refused_and_writes_nothing(tmp_path, options, words):
    with Server(market()) as server, pytest.raises(ao.InputError, match=words):
        fetch(server, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
