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
