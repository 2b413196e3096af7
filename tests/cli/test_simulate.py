import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aita_obs.cli import main
from aita_obs.market import (
    BarMetadata,
    load,
    simulate,
    simulate_universe,
    simulation,
    universe,
)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(flags=""):
    return main(["simulate", "--bars", "400", *flags.split()])


@pytest.mark.parametrize("name", ["bars.parquet", "bars.csv", "new/[red]BARS.CSV"])
def test_the_file_loads_as_the_same_bars_and_is_still_simulated(name, capsys):
    assert run(f"--out {name} --seed 5") == 0
    printed = capsys.readouterr().out
    assert "400 simulated bars" in printed
    assert name.split("/")[-1] in printed
    assert "no trading edge" in printed
    loaded = load(name)
    assert_frame_equal(loaded, simulate(400, 5), rtol=1e-14)
    assert BarMetadata.of(loaded).simulated


def test_every_option_reaches_the_simulator(capsys):
    options = {
        "edge_bps": -15,
        "start": "2025-06-02",
        "interval": "5min",
        "hours": "09:00-17:30",
        "timezone": "Europe/Berlin",
        "inactive": 0.2,
    }
    flags = " ".join(f"--{k.replace('_', '-')} {v}" for k, v in options.items())
    assert run(f"--out a.parquet --other b.parquet --truth truth.csv {flags}") == 0
    assert "planted edge of -15 bps" in capsys.readouterr().out
    made = simulation(400, **options)
    assert_frame_equal(load("a.parquet"), made.bars)
    assert_frame_equal(load("b.parquet"), made.other)
    truth = pd.read_csv("truth.csv", index_col="time", parse_dates=True)
    assert_frame_equal(
        truth, made.anomalies.assign(simulated=1), check_index_type=False
    )


def test_without_out_each_run_gets_a_new_file_in_data(tmp_path):
    assert run() == run("--seed 1") == 0
    assert_frame_equal(load(tmp_path / "data/simulated-1.parquet"), simulate(400, 0))
    assert_frame_equal(load(tmp_path / "data/simulated-2.parquet"), simulate(400, 1))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out mine.csv", "already exists"),
        ("--out a.csv --truth mine.csv", "already exists"),
        ("--out a.csv --other ./a.csv", "same file"),
        ("--out a.xlsx", ".parquet or .csv"),
        ("--out a.csv --other mine.csv/b.csv", "Cannot write"),
        ("--out a.csv --hours always", "09:00-17:30"),
        ("--inactive 30", "pass 0.3"),
    ],
)
def test_a_refused_run_changes_no_file(flags, message, tmp_path, capsys):
    mine = tmp_path / "mine.csv"
    mine.write_text("precious")
    assert run(flags) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "precious"


@pytest.mark.parametrize("name", ["all.parquet", "all.csv"])
def test_a_universe_is_written_as_one_file_that_loads_as_it_was_made(name):
    assert not run(f"--instruments 2 --correlation 0.5 --out {name}")
    found = universe(name)
    assert found.metadata.simulated
    assert found == simulate_universe(2, len(found["SIM001"]), correlation=0.5)
