import errno
import json
import os
import signal

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.exchange import ExchangeError
from aita_obs.exchange.live import Observer, TraderConfig, trade_live, trade_stored
from aita_obs.exchange.recording import _recorder
from aita_obs.market import ORDER_FLOW
from tests.exchange.formats import SYMBOLS
from tests.exchange.server import Server
from tests.research.live.parity import QUICK, assert_agree, column, logged

SETTINGS = ao.Settings(**QUICK | {"percentile": 60, "hold_bars": 2})
CONFIG = TraderConfig(settings=SETTINGS)
MARKET = ao.simulate(bars=260, seed=5, start="2024-01-01")
NOW = "2024-01-01 03:00:20"
START = "2024-01-01 03:00"


def follow(server, out, duration, exchange="binance", config=CONFIG, **options):
    said = []
    observer = Observer(say=said.append, clock=server.clock)
    options |= {"out": out, "api_url": server.url, "duration": duration}
    symbol = options.pop("symbol", SYMBOLS[exchange])
    trader = trade_live(exchange, symbol, config, observer, **options)
    return trader, " ".join(said)


def backtest(market, **changes):
    return ao.backtest(market, settings=SETTINGS, start=START, **changes)


@pytest.mark.parametrize("exchange", SYMBOLS)
def test_it_warms_up_and_then_trades_as_the_backtest(exchange, tmp_path):
    with Server(MARKET, NOW) as server:
        trader, _ = follow(server, tmp_path, "15min", exchange)
    stored, events = ao.load(tmp_path), logged(tmp_path)
    prices = ["open", "high", "low", "close", "volume"]
    assert stored.index.tolist() == MARKET.index[30:195].tolist()
    np.testing.assert_allclose(stored[prices], MARKET[prices].iloc[30:195])
    assert_agree(events, backtest(stored))
    assert trader.result().equity.equals(backtest(stored).equity)
    for event in events:
        late = pd.Timestamp(event["written"]) - event["time"]
        assert pd.Timedelta("60s") < late < pd.Timedelta("65s")
    assert len(server.asked("candles")) <= 40


def test_restarts_outages_and_late_candles_change_no_event(tmp_path):
    with Server(MARKET, NOW) as server:
        follow(server, tmp_path / "calm", "1h")
    with Server(MARKET, NOW) as server:
        follow(server, tmp_path / "rough", "4min")
        server.clock.set("2024-01-01 03:17:40")
        server.delay_ms = 7000
        for how, minute in [
            (503, 20),
            ("html", 28),
            ("drop", 34),
            (429, 40),
            (403, 47),
        ]:
            during = [f"2024-01-01 03:{m}" for m in (minute, minute + 4)]
            server.fail(how, on="candles", during=during)
        _, said = follow(server, tmp_path / "rough", "2560s")
    assert said.count("Candles arrive again") == 5
    assert "Continuing EC" in said
    calm, rough = (logged(tmp_path / name, clock=False) for name in ("calm", "rough"))
    assert rough == calm
    assert len(column(calm, "mark", "time")) == 60


def test_a_blocked_region_ends_the_run_and_keeps_its_bars(tmp_path):
    with Server(MARKET, NOW) as server:
        server.fail(451, during=("2024-01-01 03:05", "2024-01-02"))
        with pytest.raises(ExchangeError, match="region"):
            follow(server, tmp_path, "1h")
    assert len(column(logged(tmp_path), "mark", "time")) == 4


def test_start_and_end_bound_the_run_and_bad_candles_are_skipped(tmp_path):
    market = MARKET.copy()
    market.loc["2024-01-01 02:55", "high"] = 1
    settings = SETTINGS.updated(start="2024-01-01 02:50", end="2024-01-01 03:05")
    with Server(market, NOW) as server:
        config = TraderConfig(settings=settings)
        trader, said = follow(server, tmp_path, None, config=config, warm_up=500)
    assert "served 170 of the 500" in said
    assert trader.skipped["bad"] == 1
    assert "impossible prices; 1 so far" in said
    assert_agree(logged(tmp_path), ao.backtest(tmp_path, settings=settings))
    assert len(trader.result().equity) == 14


def test_a_flash_crash_inside_an_exchanges_candle_is_traded_as_real(tmp_path):
    market = MARKET.copy()
    market.loc["2024-01-01 03:02", "low"] /= 100
    with Server(market, NOW) as server:
        trader, _ = follow(server, tmp_path, "5min")
    assert trader.market()["low"].min() == market["low"].min()
    assert_agree(logged(tmp_path), backtest(tmp_path))


def test_backtesting_the_recording_matches_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(_recorder, "POLL_MS", 5000)
    monkeypatch.setattr(_recorder, "SAVE_MS", 60_000)
    short = {"first_fit_bars": 6, "refit_bars": 4, "train_bars": 8, "min_scores": 3}
    settings = SETTINGS.updated(**short, cash=1e6)
    options = {"config": TraderConfig(settings=settings), "warm_up": 4, "depth": 3}
    with Server(MARKET, NOW) as server:
        server.fail(503, during=("2024-01-01 03:03:10", "2024-01-01 03:03:20"))
        follow(server, tmp_path, "7min", every="30s", **options)
        server.clock.set("2024-01-01 03:10:30")
        follow(server, tmp_path, "6min", every="30s", **options)
    recorded, traded = ao.load(tmp_path / "recording"), ao.load(tmp_path)
    pd.testing.assert_frame_equal(recorded, traded[recorded.columns], check_exact=True)
    result = ao.backtest(recorded, settings=settings, start=START)
    assert_agree(logged(tmp_path), result)
    # Only bars in which the stream never broke have an order flow.
    flow = traded[[*ORDER_FLOW, "micro_price"]].dropna()
    assert flow.index.minute.tolist() == [1, 2, 4, 5, 6, 11, 12, 13, 14, 15]
    of_ticks = ao.load(ao.load_ticks(tmp_path / "recording"), interval="1m")
    np.testing.assert_allclose(flow, of_ticks.loc[flow.index, flow.columns])
    assert flow["bid_added"].all()
    assert "imbalance" in result.features
    assert "walk through the book" in result.charged
    # Bars that were recorded in part keep their candle.
    np.testing.assert_allclose(traded["volume"], MARKET["volume"].iloc[176:196])
    assert traded["trade_gap"].notna().sum() == 11


def test_limit_orders_wait_in_the_recorded_queue_across_a_restart(tmp_path, capsys):
    bars = ao.simulate(bars=400, seed=5, start="2024-01-01", interval="1s")
    settings = SETTINGS.updated(entry="limit", limit_bars=3, latency_ms=5, cash=1e5)
    config = TraderConfig(settings=settings, queue_fills=True)
    options = {"config": config, "depth": 2, "interval": "1s"}
    with Server(bars, bars.index[200]) as server:
        for _ in range(2):
            trader, _ = follow(server, tmp_path, "25s", **options)
    given = {"settings": trader.settings}
    result = ao.backtest(tmp_path, ticks=ao.load_ticks(tmp_path / "recording"), **given)
    marks = column(logged(tmp_path), "mark", "equity")
    np.testing.assert_allclose(marks[:-1], result.equity[:-1], 1e-12)
    assert "maker" in set(result.fills["liquidity"])
    assert not result.equity.equals(ao.backtest(tmp_path, **given, latency_ms=0).equity)
    recipe = str(tmp_path / "recipe.json")
    assert main(["backtest", "--strategy", recipe, "--no-report", "--json"]) == 0
    assert f'"net_profit": {result.summary["net_profit"]!r}' in capsys.readouterr().out


def test_a_predictor_follows_a_second_market(tmp_path):
    market = ao.simulate(bars=700, seed=1, start="2024-01-01")
    settings = SETTINGS.updated(predictor_refit_bars=600)
    config = TraderConfig(model=ao.predictor("LR:ANY", n=100), settings=settings)
    options = {"config": config, "other_market": "okx:BTC/USDT"}
    with Server(market, "2024-01-01 10:30:20") as server:
        for _ in range(2):
            trader, _ = follow(server, tmp_path, "8min", **options)
    other = pd.read_parquet(tmp_path / "other")
    assert other["time"].tolist() == market.index[30:646].tolist()
    result = ao.backtest(tmp_path, config.model, other=other, settings=trader.settings)
    assert_agree(logged(tmp_path), result)


def replay(out, market=MARKET, config=CONFIG, **observer):
    return trade_stored(market, config, Observer(**observer), out=out)


def test_a_log_cut_anywhere_is_completed_with_nothing_repeated(tmp_path):
    replay(tmp_path)
    whole, path = logged(tmp_path, clock=False), tmp_path / "events.jsonl"
    assert [event["seq"] for event in whole] == list(range(1, len(whole) + 1))
    for cut in [0, 7, *np.random.default_rng(0).integers(0, path.stat().st_size, 8)]:
        os.truncate(path, cut)
        kept, new = path.read_bytes().count(b"\n"), []
        replay(tmp_path, report=new.extend)
        assert logged(tmp_path, clock=False) == whole
        assert [event["seq"] for event in new] == list(range(kept + 1, len(whole) + 1))


def test_a_full_disk_leaves_whole_lines_and_loses_nothing(tmp_path, monkeypatch):
    replay(tmp_path, MARKET.iloc[:200])
    before, sync = (tmp_path / "events.jsonl").read_bytes(), os.fsync

    def full(file):
        if os.fstat(file).st_ino == (tmp_path / "events.jsonl").stat().st_ino:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(ao.InputError, match="No space left"):
            replay(tmp_path)
    assert (tmp_path / "events.jsonl").read_bytes() == before
    replay(tmp_path)
    assert_agree(logged(tmp_path), ao.backtest(MARKET, settings=SETTINGS))


def test_ctrl_c_in_the_middle_of_a_bar_finishes_that_bar(tmp_path):
    def moves(bars):
        signal.raise_signal(signal.SIGINT)
        return bars["close"].diff().abs()

    trader = replay(tmp_path, config=TraderConfig(model=moves, settings=SETTINGS))
    assert logged(tmp_path)[-1]["equity"] == trader.equity != SETTINGS.cash


@pytest.mark.parametrize(
    ("market", "config", "words"),
    [
        (MARKET, TraderConfig(model="KNN", settings=SETTINGS), "model is EC, not KNN"),
        (MARKET, TraderConfig(settings=SETTINGS.updated(fee_bps=2)), "fee_bps is 8"),
        (MARKET.iloc[1:], CONFIG, "do not begin with"),
        (MARKET.iloc[:99], CONFIG, "do not begin with"),
        (
            MARKET,
            TraderConfig(features="return", settings=SETTINGS),
            "no longer lead to",
        ),
    ],
)
def test_another_run_is_refused_and_changes_nothing(market, config, words, tmp_path):
    replay(tmp_path, MARKET.iloc[:200])
    before = logged(tmp_path)
    with pytest.raises(ao.InputError, match=words):
        replay(tmp_path, market, config)
    assert logged(tmp_path) == before


def test_a_second_process_is_refused(tmp_path):
    def intrude(events):
        with pytest.raises(ao.InputError, match="Another process"):
            replay(tmp_path)
        tried.append(events)

    tried = []
    replay(tmp_path, report=intrude)
    assert tried


def test_a_failed_start_leaves_the_folder_free(tmp_path):
    misspelt = TraderConfig(features="retrun", settings=SETTINGS)
    with Server(MARKET, NOW) as server:
        with pytest.raises(ao.InputError, match="Unknown feature"):
            follow(server, tmp_path, "1min", config=misspelt, depth=2)
        follow(server, tmp_path, "1min")
    assert logged(tmp_path)


def test_events_of_format_1_have_these_fields(tmp_path):
    replay(tmp_path)
    lines = (tmp_path / "events.jsonl").read_text().splitlines()
    common = {"format_version", "seq", "event", "time", "simulated", "written"}
    found = {}
    for event in map(json.loads, lines):
        assert event.keys() > common
        assert (event["format_version"], event["simulated"]) == (1, True)
        found[event["event"]] = " ".join(key for key in event if key not in common)
    assert found == {
        "anomaly": "score threshold",
        "signal": "side",
        "entry": "side price units",
        "exit": "side price units entry_price return_bps costs_paid net_profit reason",
        "mark": "close score threshold position units equity",
    }
