import numpy as np
import pytest

import aita_obs as ao
from tests.markets import random_walk

MARKET = random_walk(2000)


def volume_surge(bars):
    return bars.volume / bars.volume.rolling(60).mean()


def test_a_function_trades_like_its_series_and_is_verified():
    result = ao.backtest(MARKET, volume_surge)
    assert result.equity.equals(ao.backtest(MARKET, volume_surge(MARKET)).equity)
    assert result.summary["model"] == "volume_surge"
    assert result.summary["uses_future"] is False


@pytest.mark.parametrize(
    "function",
    [
        lambda bars: bars.close.pct_change().shift(-1),
        lambda bars: bars.volume.rolling(5, center=True).mean(),
        lambda bars: (bars.volume - bars.volume.mean()).to_numpy(),
        lambda bars: bars.volume.rank(pct=True),
        lambda bars: bars.volume.resample("5min").sum(),
        lambda bars: bars.volume.groupby(bars.index.floor("h")).transform("max"),
        lambda bars: (bars.close.pct_change().shift(-1) > 0.006).astype(float),
        lambda bars: 1e-15 * bars.close.pct_change().shift(-1).fillna(0),
    ],
)
def test_a_function_that_looks_ahead_is_refused(function):
    with pytest.raises(ao.InputError, match="looks ahead"):
        ao.backtest(MARKET, function)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda bars: bars["depth"], "KeyError"),
        (lambda bars: np.ones(3), "one score for each"),
        (lambda bars: bars, "single Series"),
        (lambda bars: np.random.default_rng().random(len(bars)), "Seed it"),
    ],
)
def test_a_faulty_function_is_named_with_its_fault(function, message):
    with pytest.raises(ao.InputError, match=message):
        ao.backtest(MARKET, function)


def test_a_function_cannot_change_the_prices_that_are_traded():
    def vandal(bars):
        bars["open"] *= 2
        return volume_surge(bars)

    assert ao.backtest(MARKET, vandal).equity.equals(
        ao.backtest(MARKET, volume_surge).equity
    )


NEXT_FIVE = MARKET.close.pct_change(5).shift(-5)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda bars: bars["mine"], "a column of your own"),
        (lambda bars: bars["mine"] * bars.volume, "a column of your own"),
        (lambda bars: NEXT_FIVE.reindex(bars.index), "whatever the bars' values"),
        (lambda bars: NEXT_FIVE[: len(bars)] + 0 * bars.close.diff(), "whatever"),
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: ao.ensemble([f, "EC"])])
def test_a_function_of_data_that_no_cut_shortens_is_not_verified(function, cause, wrap):
    with pytest.warns(UserWarning, match="Suspected look-ahead"):
        result = ao.backtest(MARKET.assign(mine=NEXT_FIVE), wrap(function))
    assert result.summary["uses_future"] is None
    assert any(cause in note for note in result.notes)


def test_a_column_of_the_users_that_a_function_leaves_alone_does_not_count():
    result = ao.backtest(MARKET.assign(mine=NEXT_FIVE), volume_surge)
    assert result.summary["uses_future"] is False
