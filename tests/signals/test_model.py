import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.naive_bayes import GaussianNB

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.research._models import as_model, build_models
from aita_obs.research._params import build_all
from aita_obs.signals import _matching, join_scores, recipe_of
from tests.markets import as_bars, random_walk

MARKET = random_walk(1000)
BARS = as_bars(MARKET)


def scores_of(model, bars, settings):
    folds = model.scorer(bars, settings).score(bars, 0, no_progress)
    return join_scores(folds, 0, len(bars))


@pytest.mark.parametrize(
    ("model", "features", "supplied", "verified"),
    [
        ("EC", ["return"], False, True),
        ("mean:EC+LR:POT", "extended", False, True),
        ("mean:EC+KNN", MARKET[["volume"]], True, False),
        ("LR:POT", MARKET[["volume"]], True, False),
        (IsolationForest(), None, True, True),
        (ao.predictor(GaussianNB(), target="MR"), None, True, True),
        (MARKET.volume, None, True, False),
        (lambda bars: bars.volume, None, True, True),
    ],
)
def test_a_model_says_what_it_holds_of_the_users(model, features, supplied, verified):
    (built,) = build_models(model, features).values()
    assert (built.supplied, built.verified) == (supplied, verified)
    own = built.scorer(BARS, ao.Settings()).supplied_features(BARS)
    assert list(own) == (["volume"] if isinstance(features, pd.DataFrame) else [])


def test_a_table_of_scores_gives_each_instrument_its_column():
    model = as_model(pd.DataFrame({"A": MARKET.volume, "B": MARKET.close}))
    scores = scores_of(model.for_instrument("B"), BARS, ao.Settings())
    np.testing.assert_array_equal(scores, MARKET.close)
    with pytest.raises(ao.InputError, match="have 0 for C"):
        model.for_instrument("C")
    with pytest.raises(ao.InputError, match="Pass the column"):
        ao.backtest(MARKET, model)


def test_on_a_pair_the_cv_predictor_compares_the_legs():
    made, settings = ao.simulation(1500), ao.Settings(predictor_refit_bars=700)
    common = made.bars.index.intersection(made.other.index)
    first, second = made.bars.loc[common], made.other.loc[common]
    ratio = as_bars((first.close / second.close).to_frame())
    model = ao.predictor("LR:CV", p=0.05, n=100)
    on_pair = as_model(model).for_pair(as_bars(first), as_bars(second))
    scores = scores_of(on_pair, ratio[:1200], settings)
    expected = ao.backtest(first, model, other=second, settings=settings).scores
    assert len(np.unique(scores[700:])) > 100
    np.testing.assert_array_equal(scores, expected[:1200])


def test_a_built_in_predictor_is_made_again_from_its_recipe():
    model = ao.predictor("LR:NR", features="extended", n=200, horizon=2, C=0.5)
    recipe = json.loads(json.dumps(recipe_of(build_models([model, "mean:EC+RF:POT"]))))
    again, _ = build_all(recipe["model"], recipe["params"])
    assert "python_only" not in recipe
    assert again.predictor.keywords() == {
        "features": "extended",
        "n": 200,
        "horizon": 2,
        "C": 0.5,
    }


def test_a_live_update_reads_only_the_new_supplied_scores(monkeypatch):
    scorer = as_model(MARKET.volume).scorer(BARS, ao.Settings())
    scorer.score(BARS[:900], 0, no_progress)
    read, rows = [], _matching.Supplied.rows
    monkeypatch.setattr(
        _matching.Supplied,
        "rows",
        lambda *given: read.append(given[2:]) or rows(*given),
    )
    (fold,) = scorer.score(BARS[:901], 900, no_progress)
    assert read == [(900, 901)]
    np.testing.assert_array_equal([*fold.earlier, *fold.scores], MARKET.volume[:901])


@pytest.mark.parametrize(
    ("model", "changes", "setting"),
    [
        ("EC", {}, "min_scores"),
        ("EC", {"first_fit_bars": 450, "delay_bars": 2}, "first_fit_bars"),
        ("EC", {"threshold": 5.0}, "first_fit_bars"),
        ("mean:EC+HBOS", {}, "min_scores"),
        ("LR:POT", {"predictor_refit_bars": 800}, "predictor_refit_bars"),
        (lambda bars: bars.volume.rolling(60).mean(), {}, "min_scores"),
    ],
)
def test_too_few_bars_are_told_how_many_are_enough(model, changes, setting):
    with pytest.raises(ao.InputError, match=f"with {setting}=") as error:
        ao.backtest(MARKET[:250], model, **changes)
    needed = int(str(error.value).split("at least ")[1].split(":")[0])
    ao.backtest(MARKET[:needed], model, **changes)
    with pytest.raises(ao.InputError, match=f"at least {needed}:"):
        ao.backtest(MARKET[: needed - 1], model, **changes)
