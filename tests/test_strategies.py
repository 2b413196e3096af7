import runpy
from pathlib import Path

import pytest

import aita_obs as ao
from aita_obs.cli import main

STRATEGIES = Path(__file__).parents[1] / "strategies"


@pytest.mark.parametrize(
    "recipe", sorted(STRATEGIES.glob("*.toml")), ids=lambda p: p.name
)
def test_each_recipe_runs(recipe, tmp_path, capsys):
    ao.simulate(3000).to_parquet(bars := tmp_path / "bars.parquet")
    flags = [f"--strategy={recipe}", f"--data={bars}", "--no-report"]
    assert main(["backtest", *flags]) == 0
    assert "simulated" in capsys.readouterr().out


def test_the_example_score_finds_no_edge_where_there_is_none(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["own_score.py"])
    runpy.run_path(str(STRATEGIES / "own_score.py"))
    assert "no edge found" in capsys.readouterr().out.lower()
