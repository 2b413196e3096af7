import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.research._models import as_model
from aita_obs.signals import join_scores
from tests.markets import as_bars, random_walk

MADE = ao.simulation(3300, seed=2, hours="09:00-17:30", inactive=0.1)
RULES = {"p": 0.05, "n": 100}
QUICK = {"predictor_refit_bars": 1000}


def scorer(model, bars, **changes):
    return as_model(model).bind(bars, ao.Settings(**QUICK | changes)).scorer


def scores_of(model, bars, first=0, **changes):
    folds = scorer(model, bars, **changes).score(bars, first, no_progress)
    return join_scores(folds, first, len(bars))


class Spy:
    """Keeps the first feature of the rows that each fit learns from."""

    def __init__(self, seen):
        self.record = lambda rows: seen.append(rows[:, 0])

    def fit(self, rows, outcomes):
        self.record(rows)

    def decision_function(self, rows):
        return rows[:, 0]


@pytest.mark.parametrize(("target", "last"), [("NR", 90), ("ANY", 90), ("MR", 100)])
def test_a_fit_at_bar_100s_close_learns_no_label_that_is_still_unknown(target, last):
    bars, seen = random_walk(150), []
    own = pd.DataFrame({"position": np.arange(150.0)}, bars.index)
    model = ao.predictor((Spy(seen), target), features=own, p=0.4, n=10)
    ao.backtest(bars, model, predictor_refit_bars=101, min_scores=10)
    # The first label is bar 11's, and every bar from there has one.
    assert len(seen[0]) == last - 11 + 1
    assert np.ptp(np.diff(seen[0])) < 1e-9


def test_training_is_bounded():
    seen = []
    scores_of(
        ao.predictor((Spy(seen), "POT"), p=0.1, train_bars=500),
        as_bars(random_walk(4100)),
    )
    # The first fit is rehearsed on 75% of its rows, and calibrates the second.
    assert [len(rows) for rows in seen] == [500, 375, 500, 500, 500]


def test_fits_on_a_sample_of_ordinary_bars_stay_calibrated():
    # One market's calm and wild spells alone move the ratio by a quarter.
    predicted = came = 0
    for seed in range(5):
        bars = ao.simulate(45_000, seed)
        scores = ao.backtest(bars, ao.predictor("LR:NR", p=0.02)).scores
        predicted += scores.shift()[20_161:].sum()
        came += ao.labels(bars, p=0.02).NR[20_161:].sum()
    assert predicted == pytest.approx(came, rel=0.15)


@pytest.mark.parametrize("features", ["paper", "extended"])
@settings(max_examples=5)
@given(
    cut=st.integers(1001, 3200),
    target=st.sampled_from(["POT", "NR", "MR", "CV", "ANY"]),
)
def test_cutting_off_later_bars_changes_no_earlier_signal(features, cut, target):
    def run(end):
        model = ao.predictor(
            f"LR:{target}", features=features, other=MADE.other[:end], **RULES
        )
        result = ao.backtest(MADE.bars[:end], model, **QUICK)
        return pd.concat([result.scores, result.threshold, result.signals], axis=1)

    part = run(MADE.bars.index[cut + 2])
    assert part.score.nunique() > 2
    pd.testing.assert_frame_equal(part, run(None)[: len(part)], check_exact=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LR:ANY", {"features": "extended", "other": MADE.other, "horizon": 2}),
        ("RF:MR", {}),
        ("XGBoost:NR", {"features": "extended"}),
        ("LightGBM:POT", {"features": MADE.bars[["volume", "imbalance"]]}),
    ],
)
def test_bar_by_bar_equals_all_at_once(name, options):
    model, bars = ao.predictor(name, **RULES, **options), as_bars(MADE.bars[:2030])
    live = scorer(model, bars[:1970])
    steps = [live.score(bars[: at + 1], at, no_progress)[0] for at in range(1970, 2030)]
    whole = scorer(model, bars).score(bars, 0, no_progress)
    np.testing.assert_array_equal(
        join_scores(steps, 1970, 2030), join_scores(whole, 0, 2030)[1970:]
    )
    np.testing.assert_array_equal(
        steps[-1].earlier, [*whole[-1].earlier, *whole[-1].scores[:-1]]
    )
    assert len({step.scores[0] for step in steps}) > 20


def test_a_live_run_that_reads_only_recent_bars_equals_the_backtest():
    made = ao.simulation(24_010, seed=1, inactive=0.05)
    model = ao.predictor(
        "LR:ANY", features="extended", other=made.other, train_bars=4000
    )
    bars, every = as_bars(made.bars), {"predictor_refit_bars": 12_500}
    live = scorer(model, bars, **every)
    steps = [
        live.score(bars[: at + 1], at, no_progress)[0] for at in range(24_000, 24_010)
    ]
    expected = scores_of(model, bars, **every)[24_000:]
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(join_scores(steps, 24_000, 24_010), expected)


@pytest.mark.parametrize(
    ("name", "options"), [("LightGBM:POT", {"n_estimators": 20}), ("LR:NR", {})]
)
def test_scores_do_not_depend_on_where_a_run_starts_or_pauses(name, options):
    model = ao.predictor(name, train_bars=500, **RULES, **options)
    bars = as_bars(MADE.bars)
    # Nineteen fits, which is more than share one table of features.
    often = {"predictor_refit_bars": 170, "threshold_scores": 300}
    whole, paused = scores_of(model, bars, **often), scorer(model, bars, **often)
    assert len(np.unique(whole[3100:])) > 20
    for first, last in [(3100, 3300), (0, 340), (340, 700), (650, 900), (1500, 1600)]:
        part = paused.score(bars[:last], first, no_progress)
        np.testing.assert_array_equal(join_scores(part, first, last), whole[first:last])


@pytest.mark.parametrize("horizon", [1, 3])
def test_a_score_is_for_the_next_bar_whatever_the_horizon(horizon):
    bars = random_walk(2000)
    truth = ao.labels(bars, **RULES).MR
    leak = truth.shift(-horizon).fillna(0).to_frame()
    result = ao.backtest(
        bars, ao.predictor("LR:MR", features=leak, horizon=horizon, **RULES), **QUICK
    )
    assert ((result.scores > 0.3).shift()[1001:] == truth[1001:]).all()
    assert result.summary["uses_future"] is None


def test_a_window_without_an_anomaly_gives_no_trade_and_a_note():
    # Each fall is smaller than the last, and so is never among the worst.
    calm = np.tile([1, -1], 500) * np.linspace(2e-3, 1e-3, 1000)
    returns = np.append(calm, np.random.default_rng(0).normal(0, 1e-3, 2000))
    bars = random_walk(3000)[["close"]].assign(close=np.exp(returns.cumsum()))
    model = ao.predictor("LR:MR", **RULES)
    result = ao.backtest(bars, model, **QUICK)
    assert not result.signals[:2000].any()
    assert result.signals[2000:].any()
    assert any(
        "No trade from the fit" in note and "0 among" in note for note in result.notes
    )
    assert ao.backtest(bars[:2000], model, **QUICK).trades.empty


@pytest.mark.parametrize("target", ["POT", "NR", "MR", "ANY"])
@pytest.mark.parametrize("step", [1e-4, -1e-4])
def test_rounding_in_a_steady_trend_is_no_anomaly(target, step):
    returns = np.append(np.full(1000, step), np.random.default_rng(0).normal(size=500))
    returns[1000:] *= 1e-3
    bars = random_walk(1500)[["close"]].assign(close=100 * np.exp(returns.cumsum()))
    result = ao.backtest(bars, ao.predictor(f"LR:{target}", **RULES), **QUICK)
    assert result.trades.empty
    assert any("0 among" in note for note in result.notes)


def test_the_paper_protocol_fits_the_whole_sample_and_says_so():
    result = ao.backtest(MADE.bars, "lr:pot", protocol="paper", features="extended")
    assert result.summary["uses_future"] is True
    assert result.summary["flagged_pct"] == pytest.approx(5, abs=0.1)
    assert result.scores[200:300].notna().all()


def test_too_few_bars_for_a_first_fit_name_the_setting():
    with pytest.raises(ao.InputError, match="predictor_refit_bars"):
        ao.backtest(MADE.bars, "LR:POT")


def test_a_window_without_a_labelled_bar_is_warm_up():
    model = ao.predictor("LR:NR", p=0.05, n=1200)
    result = ao.backtest(MADE.bars, model, **QUICK)
    assert result.scores.first_valid_index() == MADE.bars.index[2000]
    with pytest.raises(ao.InputError, match=r"^No trade.*n = 1,200.*or lower n\."):
        ao.backtest(MADE.bars[:1900], model, **QUICK)


def test_bars_before_the_second_listing_begins_do_not_lift_the_threshold():
    model = ao.predictor("LR:CV", features="extended", other=MADE.other[1200:], **RULES)
    result = ao.backtest(MADE.bars, model, **QUICK)
    assert (result.signals[2000:] != 0).mean() > 0.02


def test_cv_needs_a_second_listing():
    with pytest.raises(ao.InputError, match="--other"):
        ao.backtest(MADE.bars, "LR:CV", **QUICK)


def test_predictors_mix_with_detectors():
    models = ["EC", "LR:POT", "mean:EC+LR:POT"]
    table = ao.compare(MADE.bars, models, **QUICK).table
    assert len(table) == 3
    assert (table.long_trades + table.short_trades > 0).all()
