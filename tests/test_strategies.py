import runpy
from pathlib import Path

import pytest

import aita_obs as ao
from aita_obs.cli import main

STRATEGIES = Path(__file__).parents[1] / "strategies"


@pytest.mark.parametrize(
    "recipe", sorted(STRATEGIES.glob("*.toml")), ids=lambda p: p.name
)
def test_each_recipe_runs(recipe, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, bars in zip("ab", ao.simulate_universe(2, 3000).values(), strict=True):
        bars.to_parquet(f"{name}.parquet")
    bars["close"].pct_change(5).to_csv("scores.csv")
    market = {
        "universe": "--universe a.parquet --universe b.parquet",
        "pair": "--pair a.parquet b.parquet",
        "signed_forecast": "--data b.parquet --scores scores.csv",
    }.get(recipe.stem, "--data a.parquet")
    flags = [f"--strategy={recipe}", *market.split(), "--no-report"]
    assert main(["backtest", *flags]) == 0
    assert "simulated" in capsys.readouterr().out


@pytest.mark.parametrize(
    "script", sorted(STRATEGIES.glob("*.py")), ids=lambda p: p.name
)
def test_each_script_finds_no_edge_where_there_is_none(script, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [script.name])
    runpy.run_path(str(script), run_name="__main__")
    assert "no edge found" in capsys.readouterr().out.lower()
