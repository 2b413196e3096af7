"""Live runs on several markets, on perpetuals, and with alerts."""

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.exchange._store import Table
from aita_obs.exchange.live import TraderConfig, _delistings
from tests.exchange.checks import at
from tests.exchange.live.test_trade import MARKET, NOW, SETTINGS, START, follow, replay
from tests.exchange.server import Server
from tests.exchange.venue import ms
from tests.research.alerts import thin
from tests.research.live.parity import assert_agree, column, logged, of_kind

ETHER = ao.simulate(bars=260, seed=6, start="2024-01-01")
BOTH = ["ETH/USDT:USDT", "BTC/USDT:USDT"]


def exchange():
    server = Server(MARKET, NOW, coins={"ETH": ETHER})
    for sign, venue in zip((1, -1), server.coins.values(), strict=True):
        # Real stamps are some milliseconds late.
        venue.funding = {
            ms(f"2024-01-01 0{h}:00") + 3: sign * h / 1e3 for h in range(5)
        }
    return server


def assert_same_story(events, result):
    marks = pd.DataFrame(of_kind(events, "mark")).groupby("time")["equity"].last()
    # An instrument's last mark comes before its position is closed.
    closings = result.trades.query("exit_reason == 'end-of-data'")["exit_time"]
    np.testing.assert_allclose(
        marks.drop(closings), result.equity.drop(closings), 1e-12
    )
    entries = {(e["time"], e["instrument"]) for e in of_kind(events, "entry")}
    trades = result.trades
    assert entries == set(zip(trades["entry_time"], trades["instrument"], strict=True))
    assert trades["instrument"].nunique() > 1


def test_a_universe_of_perpetuals_trades_as_its_recipes_backtest(tmp_path, capsys):
    settings = SETTINGS.updated(hold_bars=50)
    with exchange() as server:
        options = {"symbol": BOTH, "config": TraderConfig(settings=settings)}
        follow(server, tmp_path, "1min", **options)
        server.clock.set("2024-01-01 03:57:30")
        trader, _ = follow(server, tmp_path, "10min", **options)
    coins = ao.universe(tmp_path / "markets")
    rates = coins["ETH-USDT_USDT"]["funding_rate"]
    assert rates[rates != 0].to_dict() == {
        pd.Timestamp(f"2024-01-01 0{h}:00", tz="UTC"): -h / 1e3 for h in range(1, 5)
    }
    result = ao.backtest(coins, settings=settings, start=START)
    assert_same_story(logged(tmp_path), result)
    assert trader.result().summary["funding"] == result.summary["funding"] != 0
    recipe = str(tmp_path / "recipe.json")
    assert main(["backtest", "--strategy", recipe, "--no-report", "--json"]) == 0
    assert f'"net_profit": {result.summary["net_profit"]!r}' in capsys.readouterr().out


def test_a_late_market_is_waited_for_but_does_not_hold_up_the_rest(tmp_path):
    with exchange() as server:
        server.coins["ETH"].delay_ms = 9000
        stall = lambda: setattr(server.coins["ETH"], "delay_ms", 10**9)  # noqa: E731
        at(server, pd.Timestamp("2024-01-01 03:05:40"), stall)
        follow(server, tmp_path, "10min", symbol=BOTH)
    marked = column(logged(tmp_path), "mark", "instrument")
    assert (marked.count("BTC-USDT_USDT"), marked.count("ETH-USDT_USDT")) == (9, 5)


def delist_ether(server, listing):
    """From 03:05 on, ETH has no more candles, and Binance lists it thus."""

    def delist():
        server.coins["ETH"].delay_ms, server.coins["ETH"].listing = 10**9, listing

    at(server, pd.Timestamp("2024-01-01 03:05:40"), delist)
    settings = SETTINGS.updated(hold_bars=50, percentile=1)
    return {"symbol": BOTH, "config": TraderConfig(settings=settings)}


@pytest.mark.parametrize("listing", ["SETTLING", None])
def test_a_delisted_market_is_closed_as_in_the_backtest(tmp_path, listing):
    with exchange() as server:
        options = delist_ether(server, listing)
        _, said = follow(server, tmp_path, "7min", **options)
        trader, _ = follow(server, tmp_path, "2min", **options)
        with pytest.raises(ao.InputError, match="no market 'SOL/USDT'"):
            follow(server, tmp_path, "2min", symbol=[*BOTH, "SOL/USDT"])
    assert "ETH-USDT_USDT has stopped trading" in said
    events = logged(tmp_path)
    (last,) = (e for e in of_kind(events, "exit") if e["reason"] == "end-of-data")
    assert (last["instrument"], last["time"].minute) == ("ETH-USDT_USDT", 4)
    assert trader.position["ETH-USDT_USDT"] == 0
    result = ao.backtest(ao.universe(tmp_path / "markets"), settings=trader.settings)
    assert_same_story(events, result)
    assert len(result.equity) == 9


def test_a_market_delisted_between_two_recorded_runs_stops_no_other(tmp_path):
    options = {"symbol": BOTH, "depth": 2, "every": "20s", "warm_up": 5}
    with exchange() as server:
        follow(server, tmp_path, "1s", **options)
        server.coins["ETH"].delay_ms, server.coins["ETH"].listing = 10**9, "SETTLING"
        _, said = follow(server, tmp_path, "75s", **options)
    assert "ETH-USDT_USDT has stopped trading" in said
    assert column(logged(tmp_path), "mark", "instrument") == ["BTC-USDT_USDT"]


def test_a_market_that_stays_listed_is_closed_after_a_long_silence(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(_delistings, "DAY", 0)
    with exchange() as server:
        options = delist_ether(server, "TRADING")
        trader, _ = follow(server, tmp_path, "10min", **options)
        assert trader.position["ETH-USDT_USDT"]
        for _ in range(2):
            trader, _ = follow(server, tmp_path, "6min", **options)
    (last,) = (e for e in logged(tmp_path) if e.get("reason") == "end-of-data")
    assert last["time"].minute == 13
    assert last["price"] == pytest.approx(ETHER["close"]["2024-01-01 03:04"], 1e-3)
    assert trader.position["ETH-USDT_USDT"] == 0
    assert len(trader.result().trades.query("instrument == 'ETH-USDT_USDT'"))


def test_a_kill_between_two_markets_savings_changes_no_event(tmp_path, monkeypatch):
    append = Table.append

    def dying(table, *rows, **state):
        if table.folder.parent.name.startswith("ETH") and table.rows == 153:
            raise SystemExit
        append(table, *rows, **state)

    with exchange() as server:
        follow(server, tmp_path / "calm", "8min", symbol=BOTH)
        server.clock.set(NOW)
        with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
            patch.setattr(Table, "append", dying)
            follow(server, tmp_path / "rough", "8min", symbol=BOTH)
        for _ in range(2):
            follow(server, tmp_path / "rough", "2min", symbol=BOTH)
    calm, rough = (logged(tmp_path / name, clock=False) for name in ("calm", "rough"))
    assert rough == calm


def test_each_market_of_a_universe_is_recorded(tmp_path):
    with exchange() as server:
        follow(server, tmp_path, "110s", symbol=BOTH, depth=2, every="20s", warm_up=5)
    for name, bars in [("BTC-USDT_USDT", MARKET), ("ETH-USDT_USDT", ETHER)]:
        last = ao.universe(tmp_path / "markets")[name].iloc[-1]
        assert last["ask_size_2"] == bars.loc[last.name, "ask_size_2"]
        assert last["message_count"] > 0


def test_markets_in_two_currencies_are_refused(tmp_path):
    with exchange() as server, pytest.raises(ao.InputError, match="USD and USDT"):
        follow(server, tmp_path, "1min", symbol=["BTC/USDT", "BTC/USD:BTC"])


def test_a_replayed_universe_closes_what_ends_early_and_can_be_extended(tmp_path):
    third = ao.simulate(bars=260, seed=7, start="2024-01-01")
    tables = {"a/b": MARKET, "late": ETHER[50:], "Short": third[:150]}
    for bars in (150, 200, 260, 260):
        coins = ao.universe({n: t[: MARKET.index[bars - 1]] for n, t in tables.items()})
        replay(tmp_path / "in steps", coins)
    replay(tmp_path / "at once", coins)
    events = logged(tmp_path / "at once", clock=False)
    assert_same_story(events, ao.backtest(coins, settings=SETTINGS))
    assert logged(tmp_path / "in steps", clock=False) == events


def test_a_pair_is_replayed_and_continued(tmp_path):
    for bars in (200, 260):
        spread = ao.pair(MARKET[:bars], ETHER[:bars], hedge=0.5)
        trader = replay(tmp_path, spread)
    result = ao.backtest(spread, settings=SETTINGS)
    assert trader.result().equity.equals(result.equity)
    assert (
        column(logged(tmp_path), "mark", "equity")[:-1] == result.equity[:-1].tolist()
    )


def test_alerts_in_the_events_are_those_of_the_same_bars(tmp_path, capsys):
    bars = thin.coin(pumps=(2.5,), days=3)
    words = "live", "--replay", str(tmp_path / "coin.parquet"), "--interval", "25s"
    for count in (len(bars) - 150, len(bars)):
        bars[:count].to_parquet(tmp_path / "coin.parquet")
        options = "--alerts", "--per-day", "2", "--out", str(tmp_path / "run")
        assert main([*words, *options]) == 0
    events, incidents = logged(tmp_path / "run"), ao.alerts(bars, per_day=2)
    assert column(events, "alert", "time") == incidents["time"].tolist()
    assert thin.at(2.5) in incidents["time"].tolist()
    peaks = list(map(pd.Timestamp, column(events, "alert_end", "peak_time")))
    assert peaks == incidents["peak_time"].tolist()[: len(peaks)] != []
    assert column(events, "alert", "reason")[-1] in capsys.readouterr().out
    trading = [event for event in events if not event["event"].startswith("alert")]
    assert_agree(trading, ao.backtest(bars), 1e-9)
