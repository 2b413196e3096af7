"""Records that moved, that an earlier release wrote, or that came from a colleague."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError
from aita_obs.cli import main
from aita_obs.cli._backtest import FLAGS
from aita_obs.cli._inputs import build_models, load_market
from aita_obs.cli._job import Job

# Written by release 0.1.0 for `bars.csv` below, and edited only in the file's path.
RELEASED = Path(__file__).with_name("released_run.json")
FROM_TRADES = "ab9f987a9f89e836fd65eb96891d9dfdcfcb8ca7d009a8bd12a67994c8d227f4"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Write bars and trades from whole numbers, which every machine reads alike."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "project" / "run").mkdir(parents=True)
    noise = np.array([pow(7, n + 50, 10_007) for n in range(4000)])
    price = 100_000 + np.cumsum(noise % 41 - 20)
    time = pd.date_range("2024-01-01", periods=4000, freq="15s", tz="UTC", name="time")
    side = np.where(noise % 2, "buy", "sell")
    trades = pd.DataFrame({"price": price, "size": noise % 9 + 1, "side": side}, time)
    trades.to_csv(folder.parent / "trades.csv")
    minutes = trades.resample("min")
    bars = minutes["price"].ohlc().assign(volume=minutes["size"].sum())
    bars.to_csv(folder.parent / "bars.csv")
    bars["close"].diff().abs().rename("score").to_csv(folder.parent / "scores.csv")


@pytest.fixture
def backtest(capsys):
    """Return the summary, or None after an error, and what went to standard error."""

    def run(line):
        code = main(["backtest", "--json", *line.split()])
        out, err = capsys.readouterr()
        return None if code else json.loads(out)[0], err

    return run


def released(net_profit, recipe=None, fingerprint=None, **settings):
    record = json.loads(RELEASED.read_text())
    record["settings"] |= settings
    record["recipe"] = recipe or record["recipe"]
    record["data"]["fingerprint"] = fingerprint or record["data"]["fingerprint"]
    Path("project/run/run.json").write_text(json.dumps(record))
    Path("project/run/summary.csv").write_text(f"net_profit\n{net_profit}\n")
    return "--strategy project/run/run.json --no-report"


def test_a_released_record_repeats_to_the_same_profit(backtest):
    summary, said = backtest(released(-8.077466692902817))
    assert summary["net_profit"] == pytest.approx(-8.077466692902817, rel=1e-9)
    assert "Note:" not in said


def test_a_released_record_of_trades_repeats_though_bars_have_more_columns(backtest):
    recipe = {"model": "EC", "trades": ["/gone/project/trades.csv"]}
    line = released(-27.81270122689648, recipe, FROM_TRADES, start=None, hold_bars=1)
    summary, said = backtest(line)
    assert summary["net_profit"] == pytest.approx(-27.81270122689648, rel=1e-9)
    assert "Note:" not in said


def test_a_released_record_with_a_corrected_rule_says_so_and_carries_on(backtest):
    line = released(-30.128468381109542, start=None, hold_bars=9, stop_loss_bps=2)
    summary, said = backtest(line)
    assert summary["long_trades"] > 0
    assert "a stop fills at its bar's close" in said


def test_another_profit_than_the_recorded_one_is_pointed_out(backtest):
    assert "net profit of 5.00, and this one -8.08" in backtest(released(5))[1]
    assert "Note:" not in backtest(released(5) + " --hold 2")[1]


def test_a_released_record_of_other_bars_is_refused(backtest):
    summary, said = backtest(released(0, fingerprint="0" * 64))
    assert summary is None
    assert "The data has changed" in said


def test_a_record_repeats_after_its_folder_has_moved_with_its_data(backtest):
    flags = "--data project/bars.* --scores project/scores.csv --out project/run"
    first, _ = backtest(flags)
    Path("project").rename("moved")
    again = "--strategy moved/run/run.json --no-report"
    assert backtest(again)[0] == first
    with Path("moved/scores.csv").open("a") as scores:
        scores.write("\n")
    assert "scores.csv has changed" in backtest(again)[1]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('model = "theirs.X"', "--model"),
        ('model = ["EC", "vote:EC+theirs:X.Y"]', "--model"),
        ('model = "theirs:+pyod.models.ecod.ECOD.X"', "--model"),
        ('model = "sklearn.tests.test_base.X"', "--model"),
        ('model = "pyod.models.embedding.EmbeddingOD"', "--model"),
        (
            'model = "pyod.models.suod.SUOD"\nparams.cost_forecast_loc_fit = "a"',
            "--param",
        ),
        ('params.IForest.behaviour = ["old", "a/b.pkl"]', "--param"),
        ('model = "LightGBM:POT"\nparams."a machines=b c" = 1', "--param"),
        ('scheduler = "tcp://127.0.0.1:1"', "--scheduler"),
    ],
)
def test_a_recipe_runs_no_code_that_came_with_it(backtest, monkeypatch, text, remedy):
    Path("theirs.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(Path.cwd())
    Path("a.toml").write_text(text)
    summary, said = backtest("--strategy a.toml --no-report")
    assert summary is None
    assert f"yourself with {remedy}" in said
    assert not Path("ran").exists()


def test_libraries_estimators_may_come_from_a_file_and_anything_from_a_flag():
    path = Path("a.toml")
    options = {"strategy": path}
    path.write_text('model = "sklearn.svm.OneClassSVM"\nparams.kernel = "rbf"')
    assert build_models(Job.of(options, FLAGS))[0].name == "OneClassSVM"
    path.write_text('model = "theirs.X"\nparams.X.memory = "a"')
    job = Job.of(options | {"model": ["theirs.X"], "params": ["X.memory=b"]}, FLAGS)
    assert job.given == {"model": ["theirs.X"], "params": {"X": {"memory": "b"}}}


def test_a_universe_s_record_knows_its_files_wherever_they_move():
    Path("project/coins").mkdir()
    Path("project/bars.csv").rename("project/coins/BTC.csv")
    recipe = Job({"universe": [Path("project/coins")]}).recipe
    record = json.dumps({"settings": {}, "recipe": recipe}, default=str)
    Path("project/run/run.json").write_text(record)
    Path("project").rename("moved")
    options = {"strategy": Path("moved/run/run.json")}
    assert list(load_market(Job.of(options, FLAGS))) == ["BTC"]
    Path("moved/trades.csv").rename("moved/coins/ETH.csv")
    with pytest.raises(InputError, match="coins has changed"):
        Job.of(options, FLAGS)


def test_flags_load_a_universe_a_pair_and_funding():
    Path("project/bars.csv").rename("BTC.csv")
    Path("ETH.csv").write_text(Path("BTC.csv").read_text())
    Path("ETH-funding.csv").write_text("time,rate\n2024-01-01 08:00,0.001")
    files, funding = [Path("BTC.csv"), Path("ETH.csv")], [Path("ETH-funding.csv")]
    coins = load_market(Job({"universe": files, "funding": funding}))
    spread = load_market(Job({"pair": files, "hedge": 2, "funding": funding}))
    alone = load_market(Job({"data": files[1:], "funding": funding}))
    assert (list(coins), spread.hedge) == (["BTC", "ETH"], 2)
    for table in (coins["ETH"], spread.legs[1], alone):
        assert table["funding_rate"].sum() == 0.001


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
def test_a_full_disk_or_a_closed_output_gets_a_message(redirection):
    command = f'"$0" -m aita_obs backtest --json --no-report --data "$1" {redirection}'
    done = subprocess.run(
        ["sh", "-c", command, sys.executable, "project/bars.csv"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: ")
