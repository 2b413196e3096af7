import numpy as np
import pandas as pd
import pytest

from aita_obs.market import load, simulate, simulation

# About 100 statistics are held to this; a fair market fails one with chance 0.6%.
LARGEST_T = 4


@pytest.fixture(scope="module")
def fair():
    return simulation(400_000, seed=1)


def t_statistic(gains):
    gains = gains[np.isfinite(gains) & (gains != 0)]
    return gains.mean() / gains.std() * np.sqrt(len(gains))


def positions(made):
    """Positions known at each close, sized so that no volatile day dominates."""
    bars = made.bars
    returns = bars.close.pct_change()
    last = np.sign(returns)
    sides = {
        "long": 1,
        "last return": last,
        "last hour": np.sign(bars.close.pct_change(60)),
        "large return": last * (returns.abs() > 3 * returns.rolling(100).std()),
        "wicks": np.sign(bars.high + bars.low - bars.open - bars.close),
        "imbalance": bars.imbalance,
        "signed volume": 2 * bars.buy_volume / bars.volume - 1,
        "mean price": np.sign(bars.value / bars.volume - bars.close),
        "second listing": np.sign(made.other.close - bars.close),
        **{kind: last * made.anomalies[kind] for kind in made.families},
    }
    risk = returns.abs().ewm(span=100).mean()
    return {name: (side / risk).to_numpy() for name, side in sides.items()}


def t_statistics(made):
    opens, close = made.bars.open, made.bars.close
    moves = {
        "close to open": (opens.shift(-1) / close, 1),
        "close to close": (close.shift(-1) / close, 1),
        "open to close": (close.shift(-1) / opens.shift(-1), 1),
        "open to open": (opens.shift(-2) / opens.shift(-1), 1),
        "ten bars": (opens.shift(-11) / opens.shift(-1), 10),
    }
    return pd.Series(
        {
            (signal, name): t_statistic((held * (growth.to_numpy() - 1))[::every])
            for signal, held in positions(made).items()
            for name, (growth, every) in moves.items()
        }
    )


def test_nothing_known_at_a_close_predicts_a_later_return(fair):
    assert not fair.anomalies.edge.any()
    found = t_statistics(fair)
    assert found.notna().all()
    assert found.abs().max() < LARGEST_T, found.abs().idxmax()


def test_the_same_statistics_find_a_small_edge():
    found = t_statistics(simulation(100_000, seed=1, edge_bps=3))
    assert found["last return", "open to open"] < -LARGEST_T


@pytest.mark.parametrize("bps", [2, 10, 30])
def test_stops_and_targets_have_no_edge(fair, bps):
    bars, level = fair.bars, bps / 1e4
    move = bars.close / bars.open - 1
    with_target = move.mask(bars.high / bars.open - 1 >= level, level)
    with_stop = move.mask(bars.low / bars.open - 1 <= -level, -level)
    for gains in (with_target, with_stop):
        assert abs(t_statistic(gains.to_numpy())) < LARGEST_T


def gains_against_the_return_bps(bars):
    move = bars.open.shift(-2) / bars.open.shift(-1) - 1
    return -np.sign(bars.close.pct_change()) * move * 1e4


@pytest.mark.parametrize(
    ("edge_bps", "options"),
    [
        (20, {}),
        (-20, {}),
        (2, {}),
        (20, {"hours": "09:00-17:30", "inactive": 0.3}),
    ],
)
def test_an_oracle_earns_the_planted_edge_and_no_other_bar_does(edge_bps, options):
    made = simulation(100_000, edge_bps=edge_bps, **options)
    gains, marked = gains_against_the_return_bps(made.bars), made.anomalies.edge
    assert 0.05 < marked.mean() < 0.15
    for chosen, expected in ((gains[marked], edge_bps), (gains[~marked], 0)):
        assert chosen.sem() < 0.25
        assert chosen.mean() == pytest.approx(expected, abs=LARGEST_T * chosen.sem())


def test_mahalanobis_distance_finds_most_of_the_planted_edge():
    bars = simulate(edge_bps=20)
    returns = bars.close.pct_change()
    logged = [returns.rolling(20).std(), bars.volume, bars.bid_depth, bars.ask_depth]
    rows = pd.concat([returns, *map(np.log, logged), bars.imbalance], axis=1).dropna()
    rows -= rows.mean()
    distance = (rows @ np.linalg.inv(rows.cov()) * rows.to_numpy()).sum(axis=1)
    flagged = distance.index[distance > distance.quantile(0.95)]
    assert 10 < gains_against_the_return_bps(bars)[flagged].mean() < 21


def traits(bars):
    returns = np.log(bars.close).diff() * 1e4
    size, volume = returns.abs(), np.log(bars.volume)
    by_hour = size.groupby(size.index.hour).mean()
    return {
        "deviation": returns.std(),
        "median move": size.median(),
        "largest 0.1%": size.quantile(0.999),
        "clusters, a minute": size.autocorr(1),
        "clusters, an hour": size.autocorr(60),
        "busiest hour over quietest": by_hour.max() / by_hour.min(),
        "volume's deviation": volume.std(),
        "volume's memory": volume.autocorr(1),
        "volume with volatility": size.rank().corr(volume.rank()),
    }


def test_it_resembles_real_bitcoin(fair, shared):
    real = load(shared / "data" / "okx_btc.parquet")
    assert traits(fair.bars) == pytest.approx(traits(real), rel=0.35)


def test_tails_are_fat_and_the_spread_is_near_one_basis_point(fair):
    bars = fair.bars
    assert bars.close.pct_change().kurt() > 15
    assert 0.8 < ((bars.ask - bars.bid) / bars.close).median() * 1e4 < 1.2


def test_the_second_listing_tracks_the_first_but_for_its_divergences(fair):
    basis_bps = np.log(fair.other.close / fair.bars.close) * 1e4
    jumps = basis_bps.diff().abs()
    assert basis_bps.abs().median() < 3
    assert fair.divergences.mean() == pytest.approx(0.002, rel=0.2)
    assert jumps[fair.divergences].quantile(0.01) > 10
    assert jumps[~fair.divergences].quantile(0.99) < 5
