"""Markets in which no side can be predicted, and ways to plant an edge or a leak."""

import numpy as np
import pandas as pd

PRICES = ["open", "high", "low", "close"]


def flipped(bars, seed):
    """Mirror each bar about the previous close, or not, by the toss of a coin.

    Instruments flipped with one seed keep their correlation.
    """
    logs = np.log(bars[PRICES].to_numpy())
    shapes = logs - np.append(logs[0, 0], logs[:-1, 3])[:, None]
    mirrored = np.random.default_rng(seed).random(len(bars)) < 0.5
    shapes[mirrored] = -shapes[mirrored][:, [0, 2, 1, 3]]
    before = logs[0, 0] + np.cumsum(shapes[:, 3]) - shapes[:, 3]
    prices = pd.DataFrame(np.exp(shapes + before[:, None]), bars.index, PRICES)
    return prices.assign(volume=bars["volume"])


def drifting(bars, bps_per_bar):
    """Add a steady trend, which accrues between each open and its close."""
    return _grown(bars, np.full(len(bars), bps_per_bar * 1e-4))


def _grown(bars, log_returns):
    ends = np.exp(np.append(0, np.cumsum(log_returns)))
    opens, closes = ends[:-1], ends[1:]
    growth = [opens, np.maximum(opens, closes), np.minimum(opens, closes), closes]
    prices = bars[PRICES].to_numpy() * np.column_stack(growth)
    return pd.DataFrame(prices, bars.index, PRICES).assign(volume=bars["volume"])


def bouncing(n_bars, seed, spread_bps, repeats=0.5, copied_opens=False):
    """Three trades a minute, at a martingale mid plus or minus half a spread.

    `repeats` is the chance that a trade is on the same side as the one before.
    """
    rng = np.random.default_rng(seed)
    step = 10e-4 / np.sqrt(3)
    mid = 100 * np.cumprod(1 + step * rng.standard_normal(3 * n_bars))
    sides = np.cumprod(np.where(rng.random(3 * n_bars) < repeats, 1, -1))
    prices = (mid * (1 + sides * spread_bps / 2e4)).reshape(n_bars, 3)
    if copied_opens:
        prices = np.column_stack([np.append(prices[0, 0], prices[:-1, -1]), prices])
    columns = [prices[:, 0], prices.max(axis=1), prices.min(axis=1), prices[:, -1]]
    index = pd.date_range("2024-01-01", periods=n_bars, freq="min", tz="UTC")
    bars = pd.DataFrame(np.column_stack(columns), index, PRICES)
    return bars.assign(volume=rng.lognormal(0, 1, n_bars))


def bid_bars(n_bars, seed):
    """Bars of the bid, whose spread is 2 bps, and 60 bps one minute in 25."""
    rng = np.random.default_rng(seed)
    mid = 100 * np.cumprod(1 + 3e-4 * rng.standard_normal(n_bars))
    spread = np.where(rng.random(n_bars) < 1 / 25, 60e-4, 2e-4)
    close = mid * (1 - spread / 2)
    opens = np.append(close[0], close[:-1])
    columns = [opens, np.maximum(opens, close), np.minimum(opens, close), close]
    index = pd.date_range("2024-01-01", periods=n_bars, freq="min", tz="UTC")
    bars = pd.DataFrame(np.column_stack(columns), index, PRICES)
    return bars.assign(volume=rng.lognormal(0, 1, n_bars), effective_spread=spread)


def planted(bars, scores, bps, percentile=99, over_bars=1):
    """Make prices rise by `bps`, evenly over the bars that follow each high score."""
    high = (scores > np.nanpercentile(scores, percentile)).to_numpy(float)
    rises = np.convolve(high, np.r_[0, np.ones(over_bars)])[: len(bars)]
    return _grown(bars, rises * bps * 1e-4 / over_bars)


def future_return(bars, horizon, skipped=0):
    """Return the move over `horizon` bars, from `skipped` bars after each close."""
    close = bars["close"]
    return (close.shift(-skipped - horizon) / close.shift(-skipped) - 1).fillna(0)


def random_score(bars, seed):
    draws = np.random.default_rng([seed, 1]).random(len(bars))
    return pd.Series(draws, bars.index, name="random")


def fitted_on_everything(bars, trees=100):
    """Return a function of the bars, around a model that has seen their future."""
    from lightgbm import LGBMRegressor

    def inputs(table):
        moves = [table["close"].pct_change(n) for n in (1, 2, 5, 20)]
        return pd.concat([*moves, table["volume"]], axis=1, ignore_index=True)

    model = LGBMRegressor(n_estimators=trees, verbose=-1, n_jobs=1)
    model.fit(inputs(bars), future_return(bars, 1))
    return lambda table: pd.Series(model.predict(inputs(table)), table.index)


def leaks(bars):
    """Return, by name, the arguments of a backtest that knows the future."""
    five = future_return(bars, 5)
    ways = {
        "a column": {"market": bars.assign(leak=five), "model": lambda b: b["leak"]},
        "a look-up": {"model": lambda b: five.reindex(b.index)},
        "a Series": {"model": five},
        "features": {"model": "KNN", "features": five.clip(lower=0).to_frame("leak")},
        "two bars ahead": {"model": future_return(bars, 4, 1), "delay_bars": 1},
        "240 bars, held 60": {"model": future_return(bars, 240), "hold_bars": 60},
        "a fit on everything": {"model": fitted_on_everything(bars), "hold_bars": 1},
    }
    usual = {"market": bars, "direction": "long", "hold_bars": 4, "fee_bps": 1}
    return {name: usual | way for name, way in ways.items()}


def honest_scores(bars):
    """Return, by name, common scores that use nothing but the past."""
    close = bars["close"]
    scores = {
        "fall": -close.pct_change(),
        "size": close.pct_change().abs(),
        "momentum": close.pct_change(20),
        "stretch": (close.rolling(60).mean() - close) / close.rolling(60).std(),
        "level": close,
    }
    if "high" in bars:
        scores["range"] = (bars["high"] / bars["low"]).rolling(20).mean()
        scores["weak close"] = (bars["high"] - close) / (bars["high"] - bars["low"])
    return scores
