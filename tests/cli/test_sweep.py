import json
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import _sweep, main
from tests.research.sweeping.test_sweep import spread_out

RECIPES = sorted((Path(__file__).parents[2] / "strategies" / "sweeps").glob("*.toml"))


@pytest.fixture(autouse=True)
def bars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spread_out(1100).to_parquet("a.parquet")
    spread_out(1000, 1).to_parquet("b.parquet")


def rows(capsys, flags):
    assert main(["sweep", "--json", *flags.split()]) == 0
    return pd.DataFrame(json.loads(capsys.readouterr().out))


def test_lists_and_ranges_give_the_table_of_the_python_call(capsys):
    flags = (
        "--percentile 90.1:90.3:0.1,99 --hold 1:3 --stop-loss-bps none,5 --fee-bps -1"
    )
    table = rows(capsys, f"--data a.parquet --no-report --book-costs false {flags}")
    expected = ao.sweep(
        "a.parquet",
        percentile=[90.1, 90.2, 90.3, 99],
        hold_bars=[1, 2, 3],
        stop_loss_bps=[None, 5],
        fee_bps=-1,
    )
    names = [*expected.swept, "net_profit"]
    pd.testing.assert_frame_equal(table[names], expected.table[names])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--hold 5:1", "Cannot read '5:1'"),
        ("--hold 1:5:0", "Cannot read"),
        ("--hold 1,,2", "Cannot read ''"),
        ("--hold 1:2:0.5", "whole number"),
        ("--hold 1:1e30 --data missing.csv", "the limit is"),
        ("--direction long,shrot", "Did you mean short"),
        ("--data a.parquet --markets b.parquet", "Leave one kind out"),
    ],
)
def test_bad_flags_give_one_message(flags, words, capsys):
    assert main(["sweep", "--no-report", *flags.split()]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.name)
def test_each_recipe_runs(recipe, capsys):
    assert main(["sweep", f"--strategy={recipe}", "--no-report"]) == 0
    assert "simulated" in capsys.readouterr().out


def test_out_resumes_and_its_record_repeats_the_sweep(capsys, monkeypatch):
    steps = []

    def progress(task, done, total):
        if task == "Sweeping":
            steps.append(done)
            if steps == [0, 1, 2]:
                raise KeyboardInterrupt

    monkeypatch.setattr(
        _sweep, "progress_shown", contextmanager(lambda: (yield progress))
    )
    flags = (
        "--markets a.parquet b.parquet --delay 0:1 --start none,2024-03-10 --out run"
    )
    assert main(["sweep", *flags.split()]) != 0
    table = rows(capsys, flags)
    assert steps[3] == 2
    written = {"report.html", "summary.csv", "selection.csv", "equity.csv", "run.json"}
    assert {path.name for path in Path("run").iterdir()} == written
    assert pd.read_csv("run/summary.csv")["market"].tolist() == [*"aaaabbbb"]
    assert rows(capsys, "--strategy run/run.json --no-report").equals(table)


def test_a_sweep_is_not_repeated_on_changed_data(capsys):
    rows(capsys, "--data a.parquet --hold 1:2 --out run")
    assert len(rows(capsys, "--strategy run/run.json --no-report")) == 2
    spread_out(1100, 2).to_parquet("a.parquet")
    assert main(["sweep", "--strategy=run/run.json"]) == 2
    assert "has changed" in capsys.readouterr().err


def test_records_saved_from_python_claim_no_other_run():
    def recipe(found, folder):
        return json.loads((found.save(folder) / "run.json").read_text())["recipe"]

    model = ao.detector("KNN", n_neighbors=7)
    swept = recipe(ao.sweep(["a.parquet", "b.parquet"], model), "swept")
    audited = recipe(ao.audit("a.parquet", model, trials=3), "audited")
    assert swept["params"] == audited["params"] == {"KNN": {"n_neighbors": 7}}
    assert swept["python_only"] == ["several markets"]
    assert audited["trials"] == 3
