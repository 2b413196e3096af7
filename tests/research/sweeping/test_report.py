import numpy as np
import pytest

import aita_obs as ao
from aita_obs.research.sweeping import _heat_maps
from aita_obs.research.sweeping._wording import sweep_caveats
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


@pytest.mark.parametrize("most_cells", [50, 2])
def test_a_pages_frame_holds_the_best_rows_own_figure(sweep, most_cells, monkeypatch):
    monkeypatch.setattr(_heat_maps, "MOST_CELLS", most_cells)
    best = sweep.table.loc[sweep.best]
    sections = list(_heat_maps.heat_map_sections(sweep))
    assert len(sections) == 3
    for section in sections:
        panels = section.blocks[0].panels
        for panel, key in zip(panels, (sweep.ranked_by, "edge_bps"), strict=True):
            (grid,) = panel.marks
            assert grid.values.iloc[grid.framed] == best[key]
            assert grid.values.stack().isin(sweep.table[key]).all()


def test_a_median_is_called_one_and_has_no_frame(sweep):
    axes = sweep.plot("hold_bars", "percentile").axes[0]
    assert "median of up to 2 rows" in axes.get_title("left")
    assert not axes.patches


def test_the_costs_come_before_the_figures(sweep):
    assert "Charged a fee of" in repr(sweep).split("\n\n")[0]


def test_every_output_keeps_names_as_text_and_carries_the_caveats(sweep, tmp_path):
    folder = sweep.save(tmp_path / "out")
    page, selection = (folder / "report.html").read_text("utf-8"), sweep.walk_forward()
    for html in (page, sweep._repr_html_(), selection._repr_html_()):
        assert NAME not in html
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
