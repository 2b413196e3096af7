import json
from pathlib import Path

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main


@pytest.fixture(autouse=True)
def market(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ao.simulate(2500, edge_bps=12).to_parquet("bars.parquet")
    return ao.load("bars.parquet")


@pytest.fixture
def printed(capsys):
    def run(line):
        assert main(["audit", *line.split()]) == 0
        return capsys.readouterr().out

    return run


def test_the_verdict_comes_first_and_nothing_is_written(printed):
    assert printed("--data bars.parquet --no-report").startswith("Edge below costs: ")
    assert not Path("reports").exists()


def test_json_equals_the_python_audit(printed, market):
    flags = "--model EC --model HBOS --hold 2 --trials 3 --json --no-report"
    found = json.loads(printed(f"--data bars.parquet {flags}"))
    audit = ao.audit(market, ["EC", "HBOS"], hold_bars=2, trials=3)
    assert (found["verdict"], found["tried"]) == (audit.verdict, 5)
    assert found["p_value"] == audit.p_value
    profits = [step["profit"] for step in found["waterfall"]]
    assert profits == audit.waterfall["profit"].tolist()


def test_a_grid_is_written_and_its_record_repeats_the_search(printed):
    grid = "--percentile 90,95 --hold 1:3"
    found = json.loads(printed(f"--data bars.parquet {grid} --json --out first"))
    assert found["tried"] == 6
    tables = {"summary", "waterfall", "cost_curve", "moves", "controls", "candidates"}
    assert {path.stem for path in Path("first").glob("*.csv")} == tables | {"delays"}
    assert pd.read_csv("first/summary.csv").loc[0, "verdict"] == found["verdict"]
    assert Path("first/report.html").read_text("utf-8").count("<figure data-chart") == 5
    assert json.loads(printed("--strategy first/run.json --json --no-report")) == found


@pytest.mark.parametrize("flags", ["--trials -1", "--hold 0", "--percentile 9:x"])
def test_bad_input_exits_with_two(flags):
    assert main(["audit", "--data", "bars.parquet", *flags.split()]) == 2
    assert not Path("reports").exists()
