import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import aita_obs as ao
from aita_obs.cli import main
from tests.markets import random_walk

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def market(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    market = random_walk(1000).rename_axis("time")
    market.to_csv("bars.csv")
    return market


@pytest.fixture
def summary_of(capsys):
    def run(line):
        capsys.readouterr()
        assert main(["backtest", "--json", "--no-report", *line.split()]) == 0
        [summary] = json.loads(capsys.readouterr().out)
        return summary

    return run


def test_the_main_job_writes_reports_and_its_record_repeats_it(summary_of):
    command = [sys.executable, ROOT / "run_backtest.py", "--model", "EC", "--hold", "2"]
    printed = subprocess.check_output(command, encoding="utf-8")
    assert "simulated" in printed
    assert "--data" in printed
    [folder] = Path("reports").iterdir()
    tables = {f"{name}.csv" for name in ("summary", "signals", "trades", "equity")}
    pages = {"report.html", "tearsheet-EC.html", "run.json"}
    assert tables | pages <= {path.name for path in folder.iterdir()}
    again = summary_of(f"--strategy {folder / 'run.json'}")
    assert again == summary_of("--hold 2") != summary_of("")


def test_flags_give_what_python_gives_and_no_report_writes_nothing(market, summary_of):
    market[:500].to_csv("a.csv")
    market[500:].to_csv("b.csv")
    summary = summary_of("--data a.csv b.csv --fee-bps 2 --features return,range")
    expected = ao.backtest(market, fee_bps=2, features=["return", "range"]).summary
    assert summary["net_profit"] == pytest.approx(expected["net_profit"])
    assert not Path("reports").exists()


def test_a_scores_file_trades_like_its_series(market, summary_of):
    market.volume.rename("score").to_csv("mine.csv")
    summary = summary_of("--data bars.csv --scores mine.csv")
    expected = ao.backtest(market, market.volume).summary
    assert summary["net_profit"] == pytest.approx(expected["net_profit"])
    assert (summary["model"], summary["uses_future"]) == ("mine", None)
    assert summary["verdict"] == ao.backtest(market, market.volume).verdict


def test_flags_override_a_recipe_whose_paths_are_its_own(summary_of):
    Path("mine").mkdir()
    Path("mine/a.toml").write_text('data = "../bars.csv"\nhold_bars = 3\nfee_bps = 1\n')
    expected = summary_of("--data bars.csv --hold 3 --fee-bps 8")
    assert summary_of("--strategy mine/a.toml --fee-bps 8") == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--data absent.csv", "absent.csv"),
        ("--model ECC", "Did you mean EC"),
        ("--data short.csv", "Too few bars"),
        ("--size 33", "0.33"),
        ("--data text.csv", "close"),
        ("--strategy typo.toml", "Did you mean percentile"),
        ("--strategy grid.toml", "aita-obs sweep"),
        ("--strategy bars.csv", "not a recipe"),
        ("--scores bars.csv", "--data"),
        ("--out .", "--out"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(market, capsys, line, message):
    market[:50].to_csv("short.csv")
    market.assign(close="soon").to_csv("text.csv")
    Path("typo.toml").write_text("percentil = 90")
    Path("grid.toml").write_text("percentile = [90, 95]")
    before = set(Path().iterdir())
    assert main(["backtest", *line.split()]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.err.count("\n") == 1
    assert not printed.out
    assert set(Path().iterdir()) == before


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from aita_obs.cli import main; main(['backtest', '--help']); "
        "sys.exit(sorted({'numpy', 'pandas', 'numba'} & set(sys.modules)) or None)"
    )
    assert "--fee-bps" in subprocess.check_output(
        [sys.executable, "-c", code], text=True
    )


def test_parameters_come_from_recipes_and_flags_alike(market, summary_of):
    Path("knn.toml").write_text('model = "KNN"\n[params.KNN]\nn_neighbors = 3\n')
    expected = ao.backtest(market, ao.detector("KNN", n_neighbors=3)).summary[
        "net_profit"
    ]
    for line in ("--strategy knn.toml", "--model knn --param n_neighbors=3"):
        assert summary_of(f"--data bars.csv {line}")["net_profit"] == pytest.approx(
            expected
        )
    overridden = summary_of(
        "--data bars.csv --strategy knn.toml --param n_neighbors=20"
    )
    assert overridden == summary_of("--data bars.csv --model KNN")


def test_a_failed_model_exits_with_1_after_the_others_finish(capsys):
    line = "--data bars.csv --model EC --model KNN --param KNN.n_neighbors=5000"
    assert main(["backtest", "--json", "--no-report", *line.split()]) == 1
    finished, failed = json.loads(capsys.readouterr().out)
    assert (finished["model"], finished["error"], finished["bars"]) == (
        "EC",
        None,
        1000,
    )
    assert "5,001" in failed["error"].replace("5001", "5,001")


def test_a_record_is_not_repeated_on_changed_data(market, summary_of, capsys):
    line = f"--data bars.csv --end {market.index[900].isoformat()}"
    assert main(["backtest", *line.split(), "--out", "run"]) == 0
    market[:950].to_csv("bars.csv")
    assert summary_of("--strategy run/run.json") == summary_of(line)
    market[1:].to_csv("bars.csv")
    assert main(["backtest", "--strategy", "run/run.json"]) == 2
    assert "data has changed" in capsys.readouterr().err
    assert summary_of("--strategy run/run.json --data bars.csv") == summary_of(line)


def test_a_record_from_python_repeats_its_own_run_or_none(market, summary_of, capsys):
    model = ao.ensemble([ao.detector("KNN", n_neighbors=3), "EC"])
    result = ao.backtest(market, model, features=["return", "range"])
    result.save("run")
    again = summary_of("--strategy run/run.json --data bars.csv")
    assert again["net_profit"] == pytest.approx(result.summary["net_profit"])
    assert main(["backtest", "--strategy", "run/run.json"]) == 2
    assert "names no file" in capsys.readouterr().err

    ao.backtest(market, market.volume.rename("EC")).save("own")
    assert main(["backtest", "--strategy", "own/run.json", "--data", "bars.csv"]) == 2
    assert "Repeat it from Python" in capsys.readouterr().err


def test_a_record_is_not_repeated_on_changed_scores(market, summary_of, capsys):
    line = "--data bars.csv --scores mine.csv"
    market.volume.rename("score").to_csv("mine.csv")
    assert main(["backtest", *line.split(), "--out", "run"]) == 0
    assert summary_of("--strategy run/run.json") == summary_of(line)
    market.close.rename("score").to_csv("mine.csv")
    assert main(["backtest", "--strategy", "run/run.json"]) == 2
    assert "mine.csv has changed" in capsys.readouterr().err
    assert summary_of("--strategy run/run.json --scores mine.csv") == summary_of(line)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_reports_are_written_though_nobody_reads_the_output(monkeypatch, flags):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stdout", pipe)
        assert main(["backtest", "--data", "bars.csv", "--out", "run", *flags]) == 0
    assert Path("run/report.html").exists()


def test_help_shows_values_as_they_are_typed(capsys):
    assert main(["backtest", "--help"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert not [line for line in lines if "list[" in line]
    (switch,) = (line for line in lines if "--json" in line)
    assert "<" not in switch
