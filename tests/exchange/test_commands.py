"""`aita-obs fetch` and `aita-obs record`."""

import json
import os
import signal
from pathlib import Path

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.exchange import Clock
from tests.exchange.checks import at, market, minute
from tests.exchange.server import Server


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(market(1010), minute(1000.5), trades_per_bar=20) as server:
        monkeypatch.setattr(Clock, "time", server.clock.time)
        monkeypatch.setattr(Clock, "sleep", server.clock.sleep)
        yield server


def run(server, *words):
    return main([*words, "--api-url", server.url])


def test_fetched_candles_go_under_data_and_backtest_as_they_are(server, capsys):
    start, end = map(str, server.bars.index[[0, 900]])
    words = "fetch", "binance", "btc/usdt", "--start", start, "--end", end
    assert run(server, *words) == 0
    assert "900 of them new. No gaps." in capsys.readouterr().out
    assert run(server, *words, "--json") == 0
    outcome = json.loads(capsys.readouterr().out)
    assert (outcome["rows"], outcome["added"], outcome["gaps"]) == (900, 0, [])
    assert Path(outcome["folder"]) == Path("data/binance/BTC-USDT/1m")
    assert main(["backtest", "--data", outcome["folder"], "--no-report", "--json"]) == 0
    (summary,) = json.loads(capsys.readouterr().out)
    direct = ao.backtest(server.bars.iloc[:900, :8], "EC").summary
    assert summary["net_profit"] == pytest.approx(direct["net_profit"])


@pytest.mark.parametrize("flag", ["--funding", "--trades"])
def test_several_symbols_are_fetched_into_a_universe(server, capsys, flag):
    words = "fetch", "binance", "BTC/USDT:USDT", "BTC/USD:BTC", flag, "--start", "2min"
    assert run(server, *words, "--json") == 0
    outcome = json.loads(capsys.readouterr().out)
    assert Path(outcome["folder"]).parent == Path("data/binance/universe")
    assert len(outcome["markets"]) == 2
    coins = ao.universe(outcome["folder"])
    assert list(coins) == ["BTC-USDT_USDT", "BTC-USD_BTC"]
    assert all(("funding_rate" in coins[n]) == (flag == "--funding") for n in coins)


def test_a_refusal_is_one_message_and_exit_code_2(server, capsys):
    server.fail(451)
    assert run(server, "fetch", "okx", "BTC/USDT") == 2
    assert capsys.readouterr().err == (
        "Error: okx does not serve your region (HTTP 451). "
        "Choose an exchange that does.\n"
    )


def test_record_stops_after_its_duration(server, capsys):
    words = "--duration", "0.4s", "--every", "100ms", "--depth", "3", "--json"
    assert run(server, "record", "binance", "BTC/USDT", *words) == 0
    outcome = json.loads(capsys.readouterr().out)
    book = pd.read_parquet("data/binance/BTC-USDT/recording/book")
    assert book.shape == (outcome["snapshots"], 3 + 3 * 4)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_record_saves_and_exits_cleanly_when_told_to_terminate(server, capsys):
    at(server, minute(1000.55), lambda: signal.raise_signal(signal.SIGTERM))
    assert run(server, "record", "okx", "BTC/USDT", "--out", "r") == 0
    assert len(pd.read_parquet("r/book"))
    assert "r holds" in capsys.readouterr().out
