import json
from pathlib import Path

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from tests.research.alerts.thin import at, coin, labelled, trades

PUMP = "2024-03-07 18:00"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trades(0, (6.75,)).to_parquet("trades.parquet")
    pd.DataFrame({"time": [at(6.75)]}).to_csv("pump.csv", index=False)


def run(command):
    return main(command.split())


def test_the_report_has_the_librarys_incidents_and_can_be_repeated(capsys):
    flags = "--trades trades.parquet --interval 25s --per-day 0.5 --start 2024-03-04"
    assert run(f"alerts {flags} --events pump.csv --out first") == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert f"{PUMP}, buying: rose 13%" in printed
    assert "They caught 1 of 1 known event" in printed

    expected = ao.alerts(coin(), per_day=0.5, start="2024-03-04")
    saved = pd.read_csv("first/alerts.csv", parse_dates=["time"])
    assert saved["time"].tolist() == expected["time"].tolist()
    assert "60 buy orders" in Path("first/report.html").read_text("utf-8")
    assert run("alerts --strategy first/run.json --out again") == 0
    for name in ("alerts.csv", "evaluation.csv"):
        assert Path("again", name).read_bytes() == Path("first", name).read_bytes()


def test_a_model_learnt_from_files_serves_other_markets(capsys):
    markets, events = labelled()
    for name, bars in markets.items():
        bars.to_parquet(f"{name}.parquet")
    events.to_csv("events.csv", index=False)
    command = f"learn {' '.join(f'{n}.parquet' for n in markets)} --events events.csv"
    assert run(command) == 0
    assert "caught 4 of 4 events" in capsys.readouterr().out
    assert run(command) == 2
    assert "model.json exists already" in capsys.readouterr().err

    flags = "--markets trades.parquet --interval 25s --model model.json"
    assert run(f"alerts {flags} --json --no-report") == 0
    (incident,) = json.loads(capsys.readouterr().out)
    assert incident["instrument"] == "trades"
    assert pd.Timestamp(incident["time"]) == at(6.75)


def test_a_universe_names_each_incidents_instrument(capsys):
    Path("coins").mkdir()
    coin().to_parquet("coins/AAA.parquet")
    coin(1, (3.25,)).to_parquet("coins/BBB.parquet")
    assert run("alerts --universe coins --threshold 3 --json --out report") == 0
    found = json.loads(capsys.readouterr().out)
    assert [incident["instrument"] for incident in found] == ["BBB", "AAA"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model EC --model HBOS", "takes one model"),
        ("--model absent.json", "Cannot read absent.json"),
        ("--per-day 0", "per_day must be"),
    ],
)
def test_bad_flags_are_refused(flags, message, capsys):
    assert run(f"alerts --trades trades.parquet {flags} --no-report") == 2
    assert message in capsys.readouterr().err


def test_a_short_tick_file_gets_flags_that_give_it_alerts(capsys):
    ao.simulate_ticks(3600, rate=5).ticks.save("ticks.parquet")
    assert run("alerts --ticks ticks.parquet --no-report") == 0
    printed = " ".join(capsys.readouterr().out.split())
    remedy = "--merge-minutes 1 --per-day 20"
    assert "No alert could be raised" in printed
    assert remedy in printed

    assert run(f"alerts --ticks ticks.parquet {remedy} --no-report") == 0
    assert "Alerts could be raised from" in " ".join(capsys.readouterr().out.split())

    Path("ticks.toml").write_text('ticks = "ticks.parquet"')
    assert run(f"alerts --strategy ticks.toml {remedy} --no-report") == 0
    assert "Alerts could be raised from" in " ".join(capsys.readouterr().out.split())
