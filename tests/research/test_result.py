import pandas as pd
import pytest

import aita_obs as ao
from tests.markets import random_walk

CURVES = "scores normalised threshold signals equity gross_equity benchmark"


def spoil(given):
    if isinstance(given, pd.Series | pd.DataFrame):
        given.iloc[-1] = given.iloc[0]
        given.index = given.index[::-1]
    else:
        given.clear()


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (ao.backtest, f"{CURVES} returns trades anomalies summary notes"),
        (ao.compare, "table overlap"),
        (ao.audit, "waterfall cost_curve moves controls candidates summary notes"),
    ],
)
def test_editing_what_a_result_hands_out_leaves_the_result_as_it_was(call, names):
    result = call(random_walk(1000), "EC")
    for name in names.split():
        before = str(getattr(result, name))
        spoil(getattr(result, name))
        assert str(getattr(result, name)) == before, name


def test_no_edit_of_an_input_or_an_earlier_result_changes_a_sweeps_rows():
    market = random_walk(1000)
    scores, features = market["volume"].copy(), market[["volume"]].copy()
    sweep = ao.sweep(market, [scores, "EC"], features=features, hold_bars=[1, 2])
    given = sweep.arguments(0) | {"features": sweep.arguments(2)["features"]}
    handed = [given[name] for name in ("market", "features")]
    for table in [market, scores, features, *handed, sweep.result(0).benchmark]:
        table.iloc[:] = table.to_numpy()[::-1].copy()

    for label, row in sweep.table.iterrows():
        for result in (sweep.result(label), ao.backtest(**sweep.arguments(label))):
            for key in ("net_profit", "buy_hold_profit"):
                assert result.summary[key] == row[key]


def test_editing_the_market_afterwards_leaves_a_result_as_it_was():
    market = ao.simulate(1000, seed=1)
    result, expected = ao.backtest(market), ao.backtest(market.copy()).anomalies
    market.iloc[:] = market.to_numpy()[::-1].copy()
    assert result.anomalies.equals(expected)
