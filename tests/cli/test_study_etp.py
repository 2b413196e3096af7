import json

import pandas as pd

import aita_obs as ao
from aita_obs.cli._app import main
from aita_obs.studies.etp import _instruments


def run(capsys, *flags):
    code = main(["study", "etp", "--classifier", "LR", "--json", *map(str, flags)])
    printed = capsys.readouterr()
    assert code == 0, printed.err
    return json.loads(printed.out)


def test_default_is_two_simulated_pairs(capsys, monkeypatch):
    monkeypatch.setattr(_instruments, "_SIMULATED_BARS", 28)
    found = run(capsys, "--no-report")
    assert found["simulated"]
    assert len(found["statistics"]) == 4
    assert [row["share_pct"] for row in found["venues"]] == [50, 50]
    assert len(found["pairs"]) == 2


def test_a_record_repeats_the_study(capsys, tmp_path):
    market = ao.simulation(25)
    market.bars.to_parquet(tmp_path / "a.parquet")
    market.other.to_parquet(tmp_path / "b.parquet")
    files = ["--data", tmp_path / "a.parquet", "--other", tmp_path / "b.parquet"]
    flags = ["--n", 5, "--K", 2, "--p", 0.2, "--venue", "b=Oslo"]
    first = run(capsys, *files, *flags, "--out", tmp_path / "out")
    assert first["pairs"] == [{"first": "a", "second": "b", "basis": "as given"}]
    assert {row["venue"] for row in first["venues"]} == {"Oslo", "unknown"}
    assert first == run(capsys, "--strategy", tmp_path / "out/run.json", "--no-report")
    market.other.to_parquet(tmp_path / "a.parquet")
    assert main(["study", "etp", "--strategy", str(tmp_path / "out/run.json")]) == 2
    assert "a.parquet has changed" in capsys.readouterr().err


def test_symbols_pick_instruments_from_one_file(capsys, tmp_path):
    parts = [ao.simulate(25, seed).assign(symbol=x) for seed, x in enumerate("XYZ")]
    pd.concat(parts).to_csv(tmp_path / "all.csv")
    flags = ["--symbol", "X", "--symbol", "Z", "--no-report"]
    found = run(capsys, "--data", tmp_path / "all.csv", *flags)
    assert [row["instrument"] for row in found["statistics"]] == ["X", "Z"]
    found = run(capsys, "--data", tmp_path / "all.csv", "--select", 1, "--no-report")
    assert {row["instrument"] for row in found["instruments"]} == {"X", "Y", "Z"}


def test_two_real_etps(capsys, shared):
    files = sorted((shared / "formats").glob("yfinance_history_*.csv"))
    flags = ["--calendar", "XNYS", "--n", 300, "--p", 0.03, "--no-report"]
    found = run(capsys, "--data", *files, *flags)
    assert "correlate" in found["pairs"][0]["basis"]
    assert {row["hour"] for row in found["intraday"]} == set(range(9, 16))
    assert {row["target"] for row in found["forecasts"]} >= {"POT", "CV", "ANY"}
