import json
import re
import shlex
import signal
import subprocess
import sys

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli._app import main
from aita_obs.exchange import Clock
from tests.exchange.conftest import no_real_timers, only_loopback  # noqa: F401
from tests.exchange.server import Server
from tests.research.live.parity import QUICK, assert_agree, column, logged

FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]


@pytest.fixture(autouse=True)
def market(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bars = ao.simulate(bars=200, seed=5)
    bars.to_parquet("bars.parquet")
    return bars


def test_a_replay_shows_events_and_the_summary(market, tmp_path, capsys):
    assert main(["live", "--replay", "bars.parquet", *FLAGS]) == 0
    shown = capsys.readouterr().out
    (folder,) = (tmp_path / "reports").iterdir()
    events = logged(folder)
    assert_agree(events, ao.backtest(market, **QUICK))
    for kind in ("anomaly", "entry", "exit"):
        assert shown.count(f"  {kind} ") == len(column(events, kind, "time"))
    assert f"equity {events[-1]['equity']:,.2f}" in shown
    assert f"{market.index[-1]:%Y-%m-%d %H:%M:%S}  mark" in shown
    assert "simulated" in shown
    assert "Charged a fee" in shown


def test_json_prints_the_files_lines_and_nothing_else(tmp_path, capsys):
    models = ["--model", "EC", "--model", "HBOS", "--ensemble", "mean"]
    words = ["live", "--replay", "bars.parquet", "--out", "run", "--json"]
    assert main([*words, *models, *FLAGS]) == 0
    shown = capsys.readouterr()
    assert shown.out == (tmp_path / "run" / "events.jsonl").read_text()
    assert "mean:EC+HBOS" in shown.err


def test_it_follows_an_exchange_in_real_time(tmp_path, capsys):
    now = pd.Timestamp.now("UTC").floor("s")
    start, end = (now + pd.Timedelta(seconds, "s") for seconds in (-5, 1))
    market = ao.simulate(500, start=str(now - pd.Timedelta("200s")), interval="1s")
    with Server(market, clock=Clock()) as server:
        words = ["live", "binance", "btcusdt", "--api-url", server.url, "--record"]
        words += ["--interval=1s", f"--start={start}", f"--end={end}"]
        assert main([*words, *FLAGS]) == 0
    folder = tmp_path / "data" / "binance" / "BTC-USDT" / "live-1s-EC"
    assert (
        column(logged(folder), "mark", "time") == market[start:end].index[:-1].tolist()
    )
    assert len(pd.read_parquet(folder / "recording" / "book"))
    assert "Charged a fee" in capsys.readouterr().out


@pytest.mark.parametrize(
    "model",
    [
        "--model KNN --param n_neighbors=3 --model EC --ensemble vote "
        "--features return,range",
        "--model LR:ANY --param n=100 --predictor-refit-bars 600 "
        "--other-market okx:BTC/USDT",
    ],
)
def test_the_folders_recipe_backtests_the_run(model, tmp_path, monkeypatch, capsys):
    with Server(ao.simulate(700, seed=1), "2024-01-01 10:30:20") as server:
        monkeypatch.setattr(Clock, "time", server.clock.time)
        monkeypatch.setattr(Clock, "sleep", server.clock.sleep)
        words = ["live", "binance", "BTC/USDT", "--api-url", server.url, "--out=a run"]
        words += [*model.split(), *FLAGS, "--percentile=50", "--duration=20m"]
        assert main(words) == 0
    (command,) = re.findall("run: aita-obs (.*)", capsys.readouterr().out)
    assert main([*shlex.split(command), "--no-report", "--json"]) == 0
    # An ensemble is compared with its members.
    summary = max(json.loads(capsys.readouterr().out), key=lambda s: len(s["model"]))
    events = logged(tmp_path / "a run")
    assert summary["bars"] == len(column(events, "mark", "time")) == 20
    sides = column(events, "entry", "side")
    assert (summary["long_trades"], summary["short_trades"]) == (
        sides.count(1),
        sides.count(-1),
    )
    assert sides


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_kills_lose_no_event_and_ctrl_c_gives_the_summary(tmp_path):
    market = ao.simulate(bars=400, seed=5)
    market.to_parquet("bars.parquet")
    words = ["live", "--replay", "bars.parquet", "--out", "run", "--json", *FLAGS]
    command = [sys.executable, "-m", "aita_obs", *words, "--pace", "1ms"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A small pipe stops the run from finishing while this process is held up.
    pipes["pipesize"], printed = 4096, []
    for stop, lines in [(signal.SIGKILL, 90), (signal.SIGINT, 60)]:
        with subprocess.Popen(command, **pipes) as process:
            printed += [json.loads(process.stdout.readline()) for _ in range(lines)]
            process.send_signal(stop)
            said = process.communicate(timeout=600)[1]
    assert process.returncode == 0
    assert "Charged a fee" in said
    assert len(ao.load("run")) < len(market)
    assert main(words) == 0
    events = logged(tmp_path / "run")
    assert_agree(events, ao.backtest(market, **QUICK))
    assert all(events[one["seq"] - 1]["written"] == one["written"] for one in printed)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name an exchange and a symbol"),
        ("--replay --universe bars.parquet", "Leave --replay out"),
        ("--replay bars.parquet --universe bars.parquet", "Leave --replay out"),
        ("--replay bars.parquet --record", "--record is for an exchange"),
        ("--replay bars.parquet --model EC --model KNN", "one model"),
        ("--replay bars.parquet --protocol paper", "uses the future"),
        ("--replay bars.parquet --pace soon", "pace must be"),
        ("--replay bars.parquet", "Too few bars"),
        ("--replay bars.parquet --out .", "already holds other files"),
        ("binance BTC/USDT --pace 1s", "--pace is for --replay"),
        ("binance BTC/USDT --depth 5", "--depth needs --record"),
        ("binance BTC/USDT --model ECC", "Did you mean EC"),
        ("binance BTC/USDT --other-market okx", "EXCHANGE:SYMBOL"),
        ("binance BTC/USDT --other-market okx:BTC/USDT", "only a predictor"),
        ("binance BTC/USDT --end 2020-01-01", "has passed"),
    ],
)
def test_mistakes_exit_with_one_message(words, message, market, capsys):
    with Server(market, clock=Clock()) as server:
        reach = ["--api-url", server.url] if "binance" in words else []
        assert main(["live", *words.split(), *reach]) == 2
    assert message in capsys.readouterr().err


def test_a_replay_fills_on_ticks_as_the_backtest_does(tmp_path):
    ao.simulate_ticks(seconds=200, seed=1).ticks.save("ticks.parquet")
    assert main(["live", "--ticks", "ticks.parquet", "--out", "run", *FLAGS]) == 0
    ticks = ao.load_ticks("ticks.parquet")
    result = ao.backtest(ao.load(ticks), ticks=ticks, **QUICK)
    marks = column(logged(tmp_path / "run"), "mark", "equity")
    assert marks[:-1] == pytest.approx(result.equity[:-1].tolist(), 1e-12)
    assert len(result.trades)


def test_a_universe_is_replayed_with_each_line_naming_its_instrument(market, capsys):
    market.to_parquet("BTC.parquet")
    ao.simulate(bars=200, seed=6).to_parquet("ETH.parquet")
    assert main(["live", "--universe", "BTC.parquet", "ETH.parquet", *FLAGS]) == 0
    shown = capsys.readouterr().out
    assert "  BTC  entry" in shown
    assert "  ETH  entry" in shown


def test_a_tested_run_goes_live_on_its_own_interval(tmp_path, monkeypatch):
    bars = ao.simulate(700, seed=1, interval="1h")
    bars.to_parquet("hours.parquet")
    test = ["backtest", "--data=hours.parquet", "--end=2024-01-20", "--out=tested"]
    assert main([*test, "--stamps=open", *FLAGS]) == 0
    with Server(bars, "2024-01-25 10:30") as server:
        monkeypatch.setattr(Clock, "time", server.clock.time)
        monkeypatch.setattr(Clock, "sleep", server.clock.sleep)
        words = ["live", "binance", "BTC/USDT", "--api-url", server.url, "--out=run"]
        assert main([*words, "--strategy=tested/run.json", "--duration=2h"]) == 0
    times = column(logged(tmp_path / "run"), "mark", "time")
    assert times == bars["2024-01-25 10:00":"2024-01-25 11:00"].index.tolist()
