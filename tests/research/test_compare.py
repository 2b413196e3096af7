import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.comparing import merged_notes, takeaway
from tests.markets import random_walk

MARKET = ao.simulate(3000, seed=2)


def surge(bars):
    return bars.volume / bars.volume.rolling(500).mean()


def noise(market, seed):
    return pd.Series(np.random.default_rng(seed).random(len(market)), market.index)


def test_a_row_is_the_models_own_backtest_and_rows_rank_by_edge():
    table = ao.compare(MARKET, ["EC", "KNN", "HBOS"], hold_bars=2).table
    assert table["edge_bps"].is_monotonic_decreasing
    for name, row in table.iterrows():
        alone = ao.backtest(MARKET, name, hold_bars=2)
        summary = pd.Series(alone.summary)
        pd.testing.assert_series_equal(row[summary.index], summary, check_names=False)
        assert (row["edge_low_bps"], row["edge_high_bps"]) == alone.edge_interval


def test_every_model_trades_from_the_latest_warm_up():
    comparison = ao.compare(MARKET, {"quick": "EC", "slow": surge})
    quick = comparison.results["quick"]
    assert not quick.signals[:799].any()
    assert quick.signals[799:].equals(ao.backtest(MARKET, "EC").signals[799:])
    assert quick.benchmark.equals(ao.backtest(MARKET, surge).benchmark)
    assert quick.benchmark.equals(comparison.baseline.benchmark)


def test_a_model_that_fails_is_listed_and_the_others_finish():
    models = {
        "peek": lambda bars: bars.close.shift(-1),
        "EC": "EC",
        "late": surge(MARKET)[-99:],
    }
    comparison = ao.compare(MARKET, models)
    assert comparison.table["model"].tolist() == ["EC", "peek", "late"]
    assert "looks ahead" in comparison.table.loc["peek", "error"]
    assert "late failed: Too few bars" in repr(comparison)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": ["EC", "KNNN"]}, "Did you mean KNN"),
        ({"models": []}, "no model"),
        ({"market": MARKET[:100]}, "Too few bars"),
        ({"percentiles": {"LOF": 99}}, "Unknown model in percentiles"),
        ({"other": MARKET}, "would be ignored"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ao.InputError, match=message):
        ao.compare(**{"market": MARKET, "models": ["EC", "HBOS"]} | arguments)


def test_noise_is_seldom_told_apart_and_a_real_edge_is():
    market = random_walk(6000)
    tables = [
        ao.compare(
            market, {str(n): noise(market, 10 * seed + n) for n in range(5)}
        ).table
        for seed in range(20)
    ]
    assert sum(table["behind_best"].any() for table in tables) <= 3
    planted = ao.simulate(edge_bps=30)
    comparison = ao.compare(planted, {"noise": noise(planted, 0), "EC": "EC"})
    assert comparison.table["behind_best"].to_dict() == {"EC": False, "noise": True}
    assert "clearly ahead" in takeaway(comparison)


def test_overlap_is_the_jaccard_index_and_the_baseline_is_the_largest_moves():
    comparison = ao.compare(MARKET, ["EC", "HBOS"], direction="long")
    first, second = (result.signals == 1 for result in comparison.results.values())
    assert (
        comparison.overlap.loc["EC", "HBOS"]
        == (first & second).sum() / (first | second).sum()
    )
    moves = np.log(MARKET.close).diff().abs()
    np.testing.assert_allclose(comparison.baseline.scores[1:], moves[1:], atol=1e-12)


def test_a_model_can_have_its_own_percentile():
    table = ao.compare(
        MARKET, ["EC", "HBOS"], percentiles={"ec": 99}, protocol="paper"
    ).table
    assert table["flagged_pct"].round().to_dict() == {"EC": 1, "HBOS": 5}


def test_local_processes_give_the_same_table():
    models, often = ["EC", "HBOS", surge, "mean:EC+HBOS"], {"refit_bars": 300}
    table = ao.compare(MARKET, models, jobs=2, **often).table
    pd.testing.assert_frame_equal(
        table, ao.compare(MARKET, models, **often).table, check_exact=True
    )


def test_the_report_holds_every_model_and_its_name_stays_text(tmp_path):
    comparison = ao.compare(MARKET, {"=<b>$x$": "EC", "mine": MARKET.volume})
    folder = comparison.save(tmp_path / "out")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "=&lt;b&gt;$x$" in page
    assert "<b>$x$" not in page + comparison._repr_html_()
    assert "mine: Look-ahead is not verified" in page
    assert len(list(folder.glob("tearsheet-*.html"))) == 2
    for name in ("summary", "signals", "trades", "equity", "anomalies"):
        assert set(pd.read_csv(folder / f"{name}.csv")["model"]) == {"'=<b>$x$", "mine"}
    assert len(comparison.plot().axes) == 2


def test_a_note_that_differs_only_in_its_figures_is_said_once():
    comparison = ao.compare(MARKET, ["EC", "HBOS", surge], cash=1e9)
    [note] = [note for note in merged_notes(comparison) if "visible book" in note]
    assert note.endswith("Likewise for 2 others.")


@pytest.mark.filterwarnings("ignore:The score tracks")
@pytest.mark.filterwarnings("ignore:Suspected look-ahead")
def test_the_takeaway_says_when_the_largest_moves_beat_every_model():
    made = ao.simulation(3000, edge_bps=30)
    marked = made.anomalies["edge"].astype(float)
    clock = (made.bars.index.minute.to_series(made.bars.index) == 0).astype(float)
    beaten = ao.compare(made.bars, {"clock": clock}, percentile=50)
    plain = beaten.baseline.summary["edge_bps"]
    assert f"The largest moves, with no model, had {plain:+.2f}" in takeaway(beaten)
    ahead = ao.compare(made.bars, {"oracle": marked}, percentile=50)
    assert "largest moves" not in takeaway(ahead)
