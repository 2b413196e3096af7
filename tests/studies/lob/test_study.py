import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.studies.lob._published import published
from tests.markets import random_walk

MARKET = ao.simulate(2000)


@pytest.fixture(scope="module")
def study():
    return ao.study_lob(MARKET, ["EC", "HBOS"], hold_bars=2)


def test_each_row_is_a_backtest_with_or_without_the_book(study):
    rows = study.table.set_index(["model", "protocol", "features"])["gross_profit"]
    plain = MARKET.drop(columns=MARKET.filter(regex="bid|ask|imbalance").columns)
    assert len(rows) == 8
    for features, market in {"with book": MARKET, "without book": plain}.items():
        paper = ao.backtest(market, "EC", protocol="paper").summary
        causal = ao.backtest(market, "HBOS", hold_bars=2).summary
        assert rows["EC", "paper", features] == paper["gross_profit"]
        assert rows["HBOS", "causal", features] == causal["gross_profit"]


def test_detection_is_the_chance_that_a_planted_bar_outscores_an_ordinary_one(study):
    simulated = ao.simulation()
    truth = simulated.anomalies[list(simulated.families)]
    scores = ao.backtest(simulated.bars, "EC", protocol="paper").scores
    ordinary = scores[~truth.any(axis=1)].dropna().to_numpy()
    expected = np.mean(scores[truth["calm"]].to_numpy()[:, None] > ordinary)
    assert study.detection.loc["EC", "calm"] == pytest.approx(expected)


def test_order_flow_shows_manipulation_that_snapshots_hide(study):
    stuffing = study.manipulation.loc["EC"].set_index("features")["quote_stuffing"]
    assert stuffing["with order flow"] > 0.7
    assert stuffing["without order flow"] == pytest.approx(0.5, abs=0.12)


def test_the_report_has_every_table_and_figure_and_the_published_numbers(
    study, tmp_path
):
    folder = study.save(tmp_path / "out")
    page = (folder / "report.html").read_text(encoding="utf-8")
    titles = [
        *(f"Table {n}" for n in (1, 2)),
        *(f"Figure {n}" for n in (1, 2, 3, 5, 6)),
    ]
    for expected in [*titles, "+100.47", "+6.70", "simulated", "uses the future"]:
        assert expected in page
    assert len(pd.read_csv(folder / "summary.csv")) == 8
    assert "+6.70" in repr(study)
    assert "+6.70" in study._repr_html_()


def test_the_command_says_what_closes_alone_cannot_show(tmp_path):
    random_walk(900)[["close"]].rename_axis("time").to_csv(tmp_path / "bars.csv")
    flags = [f"--data={tmp_path}/bars.csv", f"--out={tmp_path}/out", "--model=K-Means"]
    assert main(["study", "lob", *flags]) == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for expected in (
        "Table 3",
        "Figure 4",
        "lacks open",
        "lacks imbalance",
        "no order book",
    ):
        assert expected in page


def test_the_recipes_percentiles_give_the_published_trade_counts():
    recipe = Path(__file__).parents[3] / "strategies" / "paper_tables.toml"
    percentiles = tomllib.loads(recipe.read_text(encoding="utf-8"))["percentiles"]
    scores = np.arange(26_203)
    for name, row in published().iterrows():
        flagged = np.sum(scores > np.percentile(scores, percentiles[name]))
        assert flagged == row["long_trades"] + row["short_trades"]


def test_the_comparisons_that_are_run_again_equal_the_studys_tables(study):
    assert len(study.comparisons) == 4
    for key, comparison in study.comparisons.items():
        pd.testing.assert_frame_equal(comparison.table, study.rankings[key])


def test_a_sample_too_large_for_one_fit_does_not_fail_the_command(
    monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(type(ao.detector("HBOS")), "max_rows", lambda *_: 1500)
    MARKET.to_parquet(data := tmp_path / "bars.parquet")
    flags = [f"--data={data}", "--model=EC", "--model=HBOS", "--train-bars=1000"]
    assert main(["study", "lob", *flags, "--no-report"]) == 0
    assert "at most 1,500 rows" in " ".join(capsys.readouterr().out.split())
