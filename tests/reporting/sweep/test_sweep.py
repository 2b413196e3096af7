import numpy as np
import pytest

import aita_obs as ao
from aita_obs.reporting import sweep_caveats
from aita_obs.reporting.charts import WIDE
from aita_obs.reporting.sweep._charts import beside_the_best, heat_map
from tests.research.sweeping.test_sweep import QUICK, spread_out

NAME = "<b>$x_$ [red]"


@pytest.fixture(scope="module")
def sweep():
    market = spread_out(700)
    models = {NAME: market["volume"], "=other": -market["volume"]}
    return ao.sweep(market, models, hold_bars=[9, 1, 4], percentile=[80, 95], **QUICK)


def test_a_heat_map_holds_the_median_over_the_other_settings(sweep):
    figure = sweep.plot("hold_bars", "percentile", "edge_bps")
    medians = sweep.table.pivot_table("edge_bps", "percentile", "hold_bars", "median")
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), medians)
    assert "not verified" in figure.get_supxlabel()


def test_a_page_takes_no_median_over_models_or_directions(sweep):
    model = sweep.table["model"][sweep.best]
    rows = sweep.table[sweep.table["model"] == model]
    beside, held = beside_the_best(sweep.view, ["hold_bars", "percentile"])
    assert held == ["model"]
    figure = heat_map(beside, "hold_bars", "percentile", "edge_bps", WIDE)
    own = rows.pivot(index="percentile", columns="hold_bars", values="edge_bps")
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), own)


def test_every_output_keeps_names_as_text_and_carries_the_caveats(sweep, tmp_path):
    folder = sweep.save(tmp_path / "out")
    page, selection = (folder / "report.html").read_text("utf-8"), sweep.walk_forward()
    for html in (page, sweep._repr_html_(), selection._repr_html_()):
        assert "<b>$" not in html
        assert "not verified" in html
    for title in (
        "The best row",
        "Deflated Sharpe",
        "Walk-forward",
        "By hold_bars and",
    ):
        assert title.lower() in page.lower()
    assert NAME in repr(sweep)
    table = (folder / "summary.csv").read_text("utf-8")
    assert "'=other" in table
    assert "not verified" in table
    assert len(selection.plot().axes[0].get_legend().get_texts()) == 2


def test_stops_that_flatter_the_edge_are_flagged(sweep):
    label = "stops flatter the edge"
    assert label not in sweep_caveats(sweep.table)
    owed = sweep.table.assign(stop_overshoot_bps=[0.8, 0.1, *[0] * 10])
    assert "In 2 rows" in sweep_caveats(owed)[label]
    assert "up to 0.80 bps" in sweep_caveats(owed)[label]


def test_one_row_on_one_date_without_trades_still_has_a_report(tmp_path):
    sweep = ao.sweep(ao.simulate(500), lambda bars: 0 * bars["close"])
    page = (sweep.save(tmp_path / "out") / "report.html").read_text("utf-8")
    assert "needs 4 dates" in page
    assert "simulated" in repr(sweep)
    assert sweep.plot().axes[0].images[0].get_array().shape == (1, 1)
