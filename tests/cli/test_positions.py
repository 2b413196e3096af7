import json

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main


def trend(bars):
    return 0.3 * np.sign(bars.close - bars.close.rolling(60).mean())


def summaries(capsys, *flags):
    assert main(["backtest", *map(str, flags), "--json", "--no-report"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_file_of_positions_with_vetoes_equals_the_python_runs(tmp_path, capsys):
    bars, data, file = (
        ao.simulate(1500),
        tmp_path / "bars.parquet",
        tmp_path / "own.csv",
    )
    bars.to_parquet(data)
    trend(bars).to_csv(file)
    flags = ["--veto", "KNN", "--param", "n_neighbors=9", "--veto-bars", 10]
    (row,) = summaries(capsys, "--data", data, "--positions", file, *flags)
    model = ao.positions(trend, veto=ao.detector("KNN", n_neighbors=9))
    expected = ao.backtest(bars, model, veto_bars=10).summary["net_profit"]
    assert row["model"] == "own (veto: KNN)"
    assert row["net_profit"] == pytest.approx(expected)
    assert expected != ao.backtest(bars, ao.positions(trend)).summary["net_profit"]


def test_a_universe_takes_a_column_for_each_instrument(tmp_path, capsys):
    coins, folder = ao.simulate_universe(2, 800), tmp_path / "coins"
    folder.mkdir()
    for name, bars in coins.items():
        bars.to_parquet(folder / f"{name}.parquet")
    weights = pd.DataFrame({name: trend(bars) for name, bars in coins.items()})
    weights.to_csv(tmp_path / "own.csv")
    (row,) = summaries(
        capsys, "--universe", folder, "--positions", tmp_path / "own.csv"
    )
    expected = ao.backtest(coins, ao.positions(trend)).summary["net_profit"]
    assert row["net_profit"] == pytest.approx(expected)


def test_a_veto_needs_positions(capsys):
    assert main(["backtest", "--veto", "EC", "--no-report"]) == 2
    assert "--positions" in capsys.readouterr().err
