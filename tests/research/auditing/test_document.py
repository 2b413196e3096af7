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
