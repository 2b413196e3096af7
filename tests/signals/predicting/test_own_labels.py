import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.tree import ExtraTreeRegressor

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.research._models import as_model
from aita_obs.signals import join_scores
from tests.markets import as_bars, random_walk

MARKET = random_walk(2000)
QUICK = {"predictor_refit_bars": 500, "min_scores": 50, "direction": "sign"}


def next_return(bars):
    return bars.close.shift(-3) / bars.close - 1


def lags(bars):
    return pd.DataFrame({f"lag_{n}": bars.close.pct_change(n) for n in (1, 5)})


def test_each_score_is_that_of_a_fit_on_the_labels_known_by_then():
    model = ao.predictor(
        Ridge(1e-4), target=next_return, horizon=3, features=lags, train_bars=700
    )
    result = ao.backtest(MARKET, model, **QUICK)
    rows, labels = lags(MARKET).to_numpy(), next_return(MARKET).to_numpy()
    for at in (500, 1000, 1500):
        known = slice(max(5, at - 700), at - 3)
        oracle = Ridge(1e-4).fit(rows[known], labels[known])
        expected = oracle.predict(rows[at : at + 500])
        np.testing.assert_allclose(result.scores[at : at + 500], expected, atol=1e-14)
    assert result.scores[:500].isna().all()
    assert result.summary["model"] == "Ridge:next_return"
    assert result.summary["uses_future"] is False


@pytest.mark.parametrize(
    "target",
    [
        next_return,
        lambda bars: (next_return(bars) > 0).astype(int),
        lambda bars: bars.close.pct_change().shift(-1).rank(pct=True),
    ],
)
def test_a_label_that_needs_more_bars_than_its_horizon_is_refused(target):
    with pytest.raises(ao.InputError, match="further than horizon=2"):
        ao.backtest(MARKET, ao.predictor(Ridge(), target=target, horizon=2), **QUICK)


def test_a_feature_function_that_looks_ahead_is_refused():
    model = ao.predictor(Ridge(), target=next_return, horizon=3)
    with pytest.raises(ao.InputError, match=r"feature function.*looks ahead"):
        ao.backtest(
            MARKET, model, features=lambda b: lags(b).assign(y=next_return(b)), **QUICK
        )


def test_a_table_of_features_or_a_ready_made_label_is_not_verified():
    table = ao.predictor(Ridge(), target=next_return, horizon=3, features=lags(MARKET))
    column = ao.predictor(Ridge(), target=lambda bars: bars["y"])
    for model in (table, column):
        result = ao.backtest(MARKET.assign(y=next_return(MARKET)), model, **QUICK)
        assert result.summary["uses_future"] is None


@pytest.mark.parametrize("estimator", [LogisticRegression(), "XGBoost"])
def test_a_classifier_finds_a_planted_pattern_on_both_sides(estimator):
    noise = np.random.default_rng(0).normal(0, 1e-3, 2001)
    close = 100 * np.exp(np.cumsum(noise[1:] + 0.8 * noise[:-1]))
    market = MARKET[["close"]].assign(close=close)
    model = ao.predictor(
        estimator,
        target=lambda bars: np.sign(bars.close.diff().shift(-1)),
        features=lambda bars: 1e3 * lags(bars),
    )
    signals = ao.backtest(market, model, **QUICK, percentile=80).signals
    came = np.sign(market.close.diff().shift(-1))
    for side in (-1, 1):
        assert (came[signals == side] == side).mean() > 0.7


def test_an_estimator_that_knows_its_rows_by_heart_has_no_edge_and_still_trades():
    model = ao.predictor(ExtraTreeRegressor(), target=next_return, horizon=3)
    result = ao.backtest(MARKET, model, **QUICK)
    assert 2 < result.summary["flagged_pct"] < 10
    assert abs(result.scores.corr(next_return(MARKET))) < 0.12
    assert result.scores.equals(ao.backtest(MARKET, model, **QUICK).scores)


@pytest.mark.parametrize("features", ["paper", "extended", lags])
def test_bar_by_bar_and_through_a_pickle_equals_all_at_once(features):
    model = ao.predictor(Ridge(), target=next_return, horizon=3, features=features)
    bars, settings = as_bars(MARKET[:1010]), ao.Settings(**QUICK)
    whole = as_model(model).scorer(bars, settings).score(bars, 0, no_progress)
    live, steps = as_model(model).scorer(bars[:400], settings), []
    live.score(bars[:400], 0, no_progress)
    for at in range(995, 1010):
        steps += live.score(bars[: at + 1], at, no_progress)
        live = pickle.loads(pickle.dumps(live))
    expected = join_scores(whole, 0, 1010)[995:]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(join_scores(steps, 995, 1010), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        ("LR", {}, "Pass a regressor"),
        (Ridge, {}, "no classifier or regressor"),
        (Ridge(), {"target": next_return(MARKET)}, "function of the bars"),
        (Ridge(), {"target": "POT"}, "A regressor needs labels of your own"),
        (Ridge(), {"K": 3}, "would be ignored"),
        (LinearRegression(), {"target": lambda b: b.close * 0}, "not all alike"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_the_reason(estimator, options, message):
    options = {"target": next_return, "horizon": 3} | options
    with pytest.raises(ao.InputError, match=message):
        ao.backtest(MARKET, ao.predictor(estimator, **options), **QUICK)
