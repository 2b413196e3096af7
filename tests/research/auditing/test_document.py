import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.auditing._charts import panels


@pytest.fixture(scope="module")
def audit():
    return ao.audit(ao.simulate(1500))


def test_each_bar_of_the_waterfall_starts_where_the_last_one_ended(audit):
    panel, steps = panels(audit)["waterfall"], audit.waterfall
    bars = pd.concat(
        pd.DataFrame({"base": x.base, "length": x.values, "label": x.labels})
        for x in panel.plotted
    ).loc[panel.names]
    profit = steps["profit"].to_numpy()
    np.testing.assert_allclose(bars["base"], [0, *profit[:-1], 0])
    np.testing.assert_allclose(bars["base"] + bars["length"], [*profit, profit[-1]])
    assert bars["label"]["Fees"] == f"{steps['change']['Fees']:+.2f}"


def test_the_waterfall_says_what_took_the_profit_and_whose_figures_it_shows(audit):
    text = " ".join(repr(audit).split())
    fees = -audit.waterfall["change"]["Fees"]
    assert f'The step "Fees" takes the most: {fees:.2f}' in text
    assert "re-run of your model on your data" in text
    assert "Letteri (2025)" in text
    # That name belongs to a comparison's baseline.
    assert "largest moves" not in text.lower()


def test_the_delays_say_how_many_trades_each_made(audit):
    text = " ".join(repr(audit).split())
    trades, edge = audit.delays.loc[1, ["trades", "edge_bps"]]
    assert f" 1 {trades:.0f} {edge:+.2f} " in text


def test_the_edge_of_positions_is_in_bps_of_equity_throughout():
    market = ao.simulate(1500)
    audit = ao.audit(market, ao.positions(np.sign(market.close.diff(50)).fillna(0)))
    assert panels(audit)["delays"].title == "Edge, bps of equity"
    text = " ".join(repr(audit).split())
    assert "Smallest detectable edge, bps of equity" in text
    assert "what a trade gains" not in text
