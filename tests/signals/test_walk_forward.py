from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import EmpiricalCovariance

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.features import OrderBookFeatures
from aita_obs.signals import DetectorScorer, flag
from aita_obs.signals._detector import fit_span
from tests.markets import as_bars, random_walk


def own_features(market, seed=0):
    rows = np.random.default_rng(seed).normal(size=(len(market), 3))
    return pd.DataFrame(rows, market.index, list("abc"))


def test_fits_come_at_300_at_600_and_at_each_multiple_of_1440():
    fits = {fit_span(bar, ao.Settings())[0] for bar in range(5000)}
    assert sorted(fits) == [0, 300, 600, 1440, 2880, 4320]


@pytest.mark.parametrize("bar", [300, 599, 600, 1500, 8640, 8999])
def test_a_threshold_is_of_earlier_rows_as_the_current_fit_scores_them(bar):
    market = random_walk(9000)
    features = own_features(market)
    result = ao.backtest(market, "EC", features=features)

    fitted_at = max(at for at in (300, 600, 1440, 8640) if at <= bar)
    rows = features.to_numpy()
    oracle = EmpiricalCovariance().fit(rows[max(0, fitted_at - 7200) : fitted_at])
    *earlier, score = oracle.mahalanobis(rows[max(0, bar - 7200) : bar + 1])
    low, level, high = np.percentile(earlier, [0, 95, 100])
    assert result.scores.iloc[bar] == pytest.approx(score)
    assert result.normalised.iloc[bar] == pytest.approx((score - low) / (high - low))
    assert result.threshold.iloc[bar] == pytest.approx((level - low) / (high - low))
    assert result.scores[:300].isna().all()


def test_scoring_in_pieces_equals_scoring_at_once():
    settings = ao.Settings(refit_bars=250, train_bars=400, threshold_scores=500)
    bars = as_bars(ao.simulate(1500))

    def levels(edges):
        scorer = DetectorScorer(ao.detector("EC"), OrderBookFeatures.of(bars), settings)
        return np.concatenate(
            [
                flag(
                    scorer.score(bars[:last], first, no_progress), first, last, settings
                ).level
                for first, last in pairwise(edges)
            ]
        )

    whole = levels([0, 1500])
    np.testing.assert_array_equal(levels([0, 1, 299, 301, 302, 750, 1499, 1500]), whole)
    np.testing.assert_array_equal(levels([1111, 1500]), whole[1111:])


def test_rows_with_a_missing_or_infinite_feature_get_no_score():
    market = random_walk(500)
    features = own_features(market)
    features.iloc[100, 0], features.iloc[400, 2] = np.nan, np.inf
    result = ao.backtest(market, "EC", features=features, protocol="paper")
    whole = features.drop(features.index[[100, 400]])
    expected = EmpiricalCovariance().fit(whole).mahalanobis(whole)
    assert result.scores.dropna().index.equals(whole.index)
    np.testing.assert_allclose(result.scores.dropna(), expected)
    assert result.signals.iloc[[100, 400]].tolist() == [0, 0]
    assert any(note.startswith("2 bars") for note in result.notes)


def test_a_book_that_starts_late_leaves_earlier_scores_alone():
    market = ao.simulate(3000)
    book = market.filter(regex="bid|ask|imbalance|spread").columns
    market.loc[market.index[:1000], book] = np.nan
    whole, early = ao.backtest(market, "EC"), ao.backtest(market[:1000], "EC")
    pd.testing.assert_series_equal(whole.scores[:1000], early.scores, check_exact=True)
    assert early.scores.notna().sum() > 650
    assert "spread" in whole.features
