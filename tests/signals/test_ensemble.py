from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.market import Bars
from aita_obs.research._models import as_model
from aita_obs.research._signal_returns import signal_returns
from aita_obs.signals import flag
from tests.markets import as_bars, random_walk

MARKET = random_walk(1500)
SHORT = {"threshold_scores": 200, "min_scores": 50, "refit_bars": 130}
MEMBERS = [
    MARKET.volume.rename("volume"),
    (MARKET.high / MARKET.low).rename("range"),
    (MARKET.close / MARKET.open - 1).abs().rename("body"),
]


def naive_ranks():
    def rank(window):
        return np.mean(window[:-1] < window[-1])

    rolled = [
        member.rolling(201, min_periods=51).apply(rank, raw=True) for member in MEMBERS
    ]
    return pd.concat(rolled, axis=1)


def scores_of(rule, **changes):
    return ao.backtest(MARKET, ao.ensemble(MEMBERS, rule), **SHORT, **changes).scores


def test_mean_is_the_mean_rank_among_earlier_scores():
    np.testing.assert_allclose(scores_of("mean"), naive_ranks().mean(axis=1))


def test_a_native_vote_flags_what_most_members_rank_above_95_percent():
    model = ao.ensemble(MEMBERS, "vote")
    result = ao.backtest(MARKET, model, threshold="native", direction="long", **SHORT)
    majority = (naive_ranks() > 0.95).sum(axis=1) >= 2
    assert majority[100:].any()
    assert (result.signals == majority)[100:].all()


def test_weights_are_each_members_earlier_gross_return_per_signal():
    ranks, opens = naive_ranks().to_numpy(), MARKET.open.to_numpy()
    side = -np.sign(MARKET.close.diff()).to_numpy()
    scores = scores_of("weighted", hold_bars=2)
    for bar in range(60, 1500, 7):
        weights = []
        for member in ranks.T:
            finished = [
                t for t in range(max(0, bar - 202), bar - 2) if member[t] > 0.95
            ]
            returns = [side[t] * (opens[t + 3] / opens[t + 1] - 1) for t in finished]
            weights.append(max(0, np.mean(returns)) if returns else 0)
        expected = np.average(ranks[bar], weights=weights if any(weights) else None)
        assert scores.iloc[bar] == pytest.approx(expected)


def test_a_members_signals_lapse_and_end_with_the_session_as_a_backtests_do():
    market = random_walk(3000)
    settings = ao.Settings(calendar="XETR", hold_bars=20, direction="long")
    bars = Bars.of(ao.load(market), settings)
    end = int(bars.session_end.argmax())
    signals = np.zeros(len(bars), np.int8)
    signals[[end - 100, end - 5, end]] = 1
    returns = signal_returns(bars, signals, settings)
    assert np.flatnonzero(~np.isnan(returns)).tolist() == [end - 79, end + 16]

    scores = pd.Series(signals, bars.index)
    trades = ao.backtest(market, scores, settings=settings, threshold=0.5).trades
    assert trades.exit_reason.tolist() == ["hold", "session-end"]
    np.testing.assert_allclose(1e4 * returns[~np.isnan(returns)], trades.return_bps)


@pytest.mark.parametrize("rule", ["mean", "vote", "weighted"])
def test_an_ensemble_scores_the_same_in_pieces_and_from_any_start(rule):
    settings, bars = ao.Settings(**SHORT), as_bars(MARKET)

    def levels(edges):
        scorer = (
            as_model(ao.ensemble(["EC", *MEMBERS], rule)).bind(bars, settings).scorer
        )
        spans = [
            flag(scorer.score(bars[:last], first, no_progress), first, last, settings)
            for first, last in pairwise(edges)
        ]
        return np.hstack([[span.scores, span.level] for span in spans])

    whole = levels([0, 1500])
    assert np.isfinite(whole[:, 500:]).all()
    np.testing.assert_array_equal(levels([0, 2, 390, 391, 392, 1100, 1500]), whole)
    np.testing.assert_array_equal(levels([1111, 1500]), whole[:, 1111:])


def test_under_the_paper_protocol_ranks_are_of_the_whole_sample():
    result = ao.backtest(MARKET, ao.ensemble(MEMBERS), protocol="paper")
    expected = (pd.concat(MEMBERS, axis=1).rank(method="min") - 1).mean(axis=1) / 1500
    np.testing.assert_allclose(result.scores, expected)


def test_long_markets_are_weighed_in_chunks_to_the_same_scores(monkeypatch):
    whole = scores_of("weighted", hold_bars=2)
    monkeypatch.setattr("aita_obs.signals._ensemble._BARS_AT_ONCE", 170)
    np.testing.assert_array_equal(scores_of("weighted", hold_bars=2), whole)
