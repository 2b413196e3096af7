import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aita_obs as ao
from aita_obs.predictors import CLASSIFIERS, Examples, LabelRules, Ranker, auc
from aita_obs.research.forecasting import Listing
from tests.markets import random_walk

MADE = ao.simulation(8000, seed=3)
RULES = {"p": 0.03, "n": 300}
LISTING = Listing.of(MADE.bars, MADE.other, rules=LabelRules(**RULES))
LABELS = LISTING.table()


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_each_classifier_predicts_the_last_fifth(classifier):
    forecast = ao.forecast(MADE.bars, "mr", classifier.lower(), **RULES)
    chances = forecast.probabilities
    assert chances.index.equals(MADE.bars.index[6400:])
    assert forecast.auc == pytest.approx(roc_auc_score(LABELS.MR[6400:], chances))
    assert forecast.auc > 0.65
    assert forecast.auc_interval[0] < forecast.auc < forecast.auc_interval[1]
    assert chances.sum() == pytest.approx(forecast.positives, rel=0.5)
    assert chances.equals(LISTING.forecast("MR", classifier).probabilities)


@pytest.mark.parametrize("horizon", [1, 2])
def test_lr_is_a_balanced_logistic_regression_on_standardised_features(horizon):
    rows, labels = LISTING.features().shift(horizon).dropna().astype(float), LABELS.NR
    # The first test bar is 6,400. When it is predicted, NR lags 10 more bars.
    known = labels[: 6400 - horizon - 10 + 1].dropna()
    plain = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    model = make_pipeline(StandardScaler(), plain).fit(rows.loc[known.index], known)
    forecast = LISTING.forecast("NR", "LR", horizon=horizon)
    assert forecast.training_bars == len(known)
    expected = pd.Series(model.decision_function(rows[-1600:]), rows.index[-1600:])
    assert forecast.probabilities.corr(expected, "spearman") > 0.99999


@pytest.mark.parametrize(
    "classifier",
    [
        GaussianNB(),
        RidgeClassifier(),
        KNeighborsClassifier(50),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
)
def test_any_scikit_learn_classifier_serves_and_is_left_unfitted(classifier):
    forecast = LISTING.forecast("MR", classifier, features="extended")
    assert forecast.auc > 0.7
    assert forecast.probabilities.between(0, 1).all()
    assert not hasattr(classifier, "classes_")


@settings(max_examples=8)
@given(
    cut=st.integers(6400, 7900),
    target=st.sampled_from(["POT", "CV", "NR", "ANY"]),
    features=st.sampled_from(["paper", "extended"]),
)
def test_later_bars_change_no_probability(cut, target, features):
    def disturbed(bars):
        factor = np.exp(np.random.default_rng(cut).normal(0, 0.003, len(bars)))
        factor[:cut] = 1
        prices = ["open", "high", "low", "close"]
        return bars.assign(
            **{name: bars[name] * factor for name in [*prices, "volume"]}
        )

    for at in (cut, 6400):
        cut = at
        changed = ao.forecast(
            disturbed(MADE.bars),
            target,
            features=features,
            other=disturbed(MADE.other),
            **RULES,
        )
        original = LISTING.forecast(target, features=features)
        kept = cut - 6400 + 1
        assert changed.probabilities[:kept].equals(original.probabilities[:kept])
        assert changed.probabilities.iloc[kept] != original.probabilities.iloc[kept]
        assert changed.threshold == original.threshold


@pytest.mark.parametrize(
    ("classifier", "features"), [("LR", "extended"), ("LightGBM", "paper")]
)
def test_shuffled_labels_give_an_auc_near_a_half(classifier, features):
    listing = Listing.of(MADE.bars, rules=LabelRules(p=0.2, n=300))
    model = ao.predictor(f"{classifier}:MR", p=0.2, n=300)
    table, labels = listing._table(features, "cumulative"), listing.labels
    np.random.default_rng(0).shuffle(labels["MR"][300:])
    ranker = Ranker.of(Examples.of(model, table, labels, 4000))
    test = np.arange(4001, len(listing.moves))
    chances = ranker.margins(table.take(test - 1))
    assert auc(labels["MR"][test] == 1, chances) == pytest.approx(0.5, abs=0.04)


def test_both_modes_can_be_scored_on_the_same_bars():
    whole, session = (
        LISTING.forecast(mode=mode, same_bars=True)
        for mode in ("cumulative", "session")
    )
    assert whole.probabilities.index.equals(session.probabilities.index)
    assert len(whole.probabilities) == 1600 - 30
    assert not whole.probabilities.equals(session.probabilities)


def test_baselines_and_alarms_equal_their_definitions():
    forecast = LISTING.forecast("MR")
    returns, truth = np.log(MADE.bars.close).diff(), LABELS.MR[6400:]
    rallies = ao.labels(1 / MADE.bars[["close"]], **RULES).MR[6400:]
    assert forecast.baselines == pytest.approx(
        {
            "rule": forecast.baselines["rule"],
            "volatility": roc_auc_score(
                truth, returns.rolling(30).std().shift()[6400:]
            ),
            "condition": roc_auc_score(
                truth, returns.rolling(5).sum().shift()[6400:] > 0
            ),
            "mirrored": roc_auc_score(rallies, forecast.probabilities),
        }
    )
    assert (
        forecast.precision == truth[forecast.probabilities > forecast.threshold].mean()
    )
    assert forecast.alarms.uses_future.tolist() == [False, True]
    assert forecast.summary["paper_f1"] >= forecast.f1


def test_importance_finds_the_one_feature_that_matters():
    noise = np.random.default_rng(0).normal(size=(8000, 2))
    own = pd.DataFrame(noise, MADE.bars.index, ["noise", "leak"])
    own["leak"] += 3 * LABELS.POT.shift(-1).fillna(0)
    own.iloc[7000, 0] = np.inf
    forecast = LISTING.forecast(features=own)
    assert forecast.importance().to_dict() == pytest.approx(
        {"leak": 0.48, "noise": 0}, abs=0.1
    )
    assert forecast.probabilities.index.equals(MADE.bars.index[6400:].delete(601))
    assert "not verified" in repr(forecast)


@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize("market", [{}, {"hours": "09:00-17:30", "inactive": 0.3}])
def test_a_perfect_forecast_traded_short_earns_exactly_the_labelled_bars(
    market, horizon
):
    bars = ao.simulate(6000, seed=1, **market)
    forecast = ao.forecast(bars, "POT", horizon=horizon, p=0.02)
    perfect = dataclasses.replace(forecast, probabilities=forecast.outcomes)
    result = ao.backtest(bars, perfect, direction="short")

    labelled = forecast.outcomes.reindex(bars.index) == 1
    held = pd.Series(False, bars.index)
    for entry, leave in result.trades[["entry_time", "exit_time"]].to_numpy():
        held |= (bars.index >= entry) & (bars.index < leave)
    assert labelled.sum() > 5
    assert held.equals(labelled)
    assert perfect.auc == 1
    assert result.summary["uses_future"] is None


def test_a_forecast_is_traded_from_its_first_bar_and_counts_as_causal():
    forecast = LISTING.forecast()
    result = ao.backtest(MADE.bars, forecast, threshold="native", direction="short")
    assert result.scores.dropna().tolist() == forecast.probabilities.tolist()
    assert result.scores.first_valid_index() == MADE.bars.index[6399]
    assert -result.signals.sum() == (forecast.probabilities > forecast.threshold).sum()
    assert result.summary["uses_future"] is False


def test_probabilities_traded_as_a_plain_series_are_said_to_be_late():
    forecast = LISTING.forecast()
    plain = ao.backtest(MADE.bars, forecast.probabilities)
    assert plain.scores.first_valid_index() == MADE.bars.index[6400]
    assert "one bar late" in " ".join(repr(plain).split())
    assert not any("late" in note for note in ao.backtest(MADE.bars, forecast).notes)


@pytest.mark.parametrize(
    ("target", "given", "named"),
    [
        ("POT", {"other": MADE.other}, "the second listing"),
        ("MR", {"K": 3, "c": 0.5, "n": 300}, "K, c."),
        ("POT", {"n": 300}, "n."),
        ("ANY", {"other": MADE.other, "K": 3, "n": 300}, None),
    ],
)
def test_what_has_no_effect_on_the_target_is_named(target, given, named):
    model = ao.predictor(f"LR:{target}", **given)
    traded = ao.backtest(MADE.bars, model, predictor_refit_bars=5000)
    for notes in (ao.forecast(MADE.bars, target, **given).notes, traded.notes):
        said = [note for note in notes if note.startswith("No effect")]
        assert [f": {named}" in note for note in said] == [True] * bool(named)


def test_a_forecast_can_be_sent_to_another_process():
    forecast = LISTING.forecast("MR", "RF")
    copy = pickle.loads(pickle.dumps(forecast))
    assert copy.verified
    assert ao.backtest(MADE.bars, copy).signals.equals(
        ao.backtest(MADE.bars, forecast).signals
    )


def test_a_saved_forecast_says_that_it_is_simulated(tmp_path):
    forecast = LISTING.forecast()
    folder = forecast.save(tmp_path / "out")
    assert "simulated" in (folder / "report.html").read_text(encoding="utf-8")
    assert "simulated" in forecast._repr_html_()
    assert pd.read_csv(folder / "summary.csv").auc[0] == pytest.approx(forecast.auc)
    assert len(pd.read_csv(folder / "probabilities.csv")) == 1600
    assert json.loads((folder / "run.json").read_text())["recipe"]["n"] == 300


def calm_at_the_end():
    returns = np.random.default_rng(0).normal(0, 1e-3, 3000) * np.repeat(
        [1, 0.01], [2300, 700]
    )
    return random_walk(3000)[["close"]].assign(close=np.exp(returns.cumsum()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"market": random_walk(400)}, "Too few anomalies to fit"),
        ({"market": calm_at_the_end()}, "Too few anomalies to score"),
        ({"market": random_walk(400), "target": "NR"}, "lower n"),
        ({"target": "CV"}, "--other"),
        ({"target": "POTS"}, "Did you mean POT"),
        ({"classifier": StandardScaler()}, "not a classifier"),
        ({"classifier": "RF", "n_estimator": 5}, "Did you mean n_estimators"),
        ({"classifier": "RF", "num_leaves": -1}, "could not be fitted"),
        ({"features": ["rsi_5"]}, "'paper', 'extended'"),
        ({"features": random_walk(2000), "mode": "session"}, "would be ignored"),
        ({"horizon": 0}, "horizon must be"),
        ({"horizon": 10**6}, "No training bar"),
    ],
)
def test_what_cannot_be_forecast_is_explained(arguments, message):
    with pytest.raises(ao.InputError, match=message):
        ao.forecast(**{"market": random_walk(2000), **arguments})


def test_extended_features_beat_the_papers_on_real_bars(shared):
    listing = Listing.of(ao.load(shared / "data/two_venues/okx_eth.parquet")[-50_000:])
    paper, extended = (
        np.mean(
            [
                listing.forecast(target, features=features).auc
                for target in ("POT", "NR", "MR")
            ]
        )
        for features in ("paper", "extended")
    )
    assert extended - paper > 0.03
