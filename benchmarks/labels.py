"""The five labels and 34 features of 155,510 bars, beside plain pandas and scipy."""

import numpy as np
import pandas as pd
from scipy import stats

import aita_obs as ao
from aita_obs.research.forecasting import Listing
from benchmarks._timing import show, time_call

BARS = 155_510


def plain_labels(bars: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    r = np.log(bars.close).diff().dropna()
    losses = -r.iloc[: int(0.8 * len(bars)) - 1]
    u = losses.quantile(0.95)
    shape, _, scale = stats.genpareto.fit(losses[losses > u] - u, floc=0)
    q = u + scale / shape * ((0.01 / (losses > u).mean()) ** -shape - 1)

    both = np.log(pd.concat({"x": bars.close, "y": other.close}, axis=1, join="inner"))
    x, y = both.x.diff().dropna(), both.y.diff().dropna()
    beta = ((x * y).rolling(1440).sum() / (x * x).rolling(1440).sum()).shift()
    residual = (y - beta * x).abs()
    limit = residual.rolling(1440).quantile(0.99).shift()

    low = r.rolling(1440).quantile(0.01).shift()
    after = r.rolling(10).sum().shift(-10)
    labels = pd.DataFrame(
        {
            "POT": r < -q,
            "CV": (residual > limit).astype(float).where(limit.notna()),
            "NR": ((r < low) & (after < 0.3 * r.abs()))
            .astype(float)
            .where((low + after).notna()),
            "MR": ((r < low) & (r.rolling(5).sum().shift() > 0))
            .astype(float)
            .where(low.notna()),
        },
        dtype=float,
    )
    return labels.assign(ANY=labels.max(axis=1, skipna=False))


def plain_features(bars: pd.DataFrame) -> pd.DataFrame:
    before, bars = bars.close.shift().iloc[1:], bars.iloc[1:]
    close, volume, spread = bars.close, bars.volume, bars.effective_spread
    r = np.log(close / before)
    reaches = [
        bars.high - bars.low,
        (bars.high - before).abs(),
        (bars.low - before).abs(),
    ]
    true_range = pd.concat(reaches, axis=1).max(axis=1)
    out = {}
    for w in (5, 15, 30):
        gains, losses = (x.clip(lower=0).rolling(w).mean() for x in (r, -r))
        out[f"roll_std_{w}"] = r.rolling(w).std(ddof=0)
        out[f"roll_mean_{w}"] = r.rolling(w).mean()
        out[f"roll_skew_{w}"] = r.rolling(w).skew() * (w - 2) / np.sqrt(w * (w - 1))
        out[f"drawdown_{w}"] = close / close.rolling(w).max() - 1
        out[f"atr_{w}"] = true_range.rolling(w).mean() / close
        out[f"rsi_{w}"] = 100 - 100 / (1 + gains / losses)
    deviation = r.rolling(120).std(ddof=0)
    out["hl_range"] = (bars.high - bars.low) / bars.open
    out["vol_ratio"] = r.rolling(10).std(ddof=0) / deviation
    out["z_score"] = (r - r.rolling(120).mean()) / deviation
    out["ma_deviation"] = close / close.rolling(20).mean() - 1
    for name, values in {
        "effective_spread": spread,
        "relative_volume": volume / volume.rolling(60).mean().shift(),
        "relative_spread": spread / spread.rolling(60).mean().shift(),
        "amihud": r.abs() / (bars.value * 1e-6),
        "kyle_lambda": r.abs() / np.sqrt(volume),
        "order_imbalance": (2 * bars.buy_volume - volume) / volume,
    }.items():
        out[name], out[f"{name}_mean_5"] = values, values.rolling(5).mean()
    return pd.DataFrame(out)


def ours(bars: pd.DataFrame, other: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    listing = Listing.of(bars, other)
    return listing.table(), listing.features()


def main() -> None:
    made = ao.simulation(BARS)
    used = [
        "open",
        "high",
        "low",
        "close",
        "volume",
        "value",
        "buy_volume",
        "effective_spread",
    ]
    bars, other = made.bars[used], made.other[["close", "volume"]]

    labels, features = ours(bars, other)
    assert (
        labels.iloc[1:].fillna(-1) != plain_labels(bars, other).fillna(-1)
    ).sum().max() <= 1
    np.testing.assert_allclose(features[200:], plain_features(bars)[200:], 1e-3, 1e-5)

    peer = time_call(lambda: (plain_labels(bars, other), plain_features(bars)))
    show(
        f"Labels and 34 features, {BARS:,} bars",
        time_call(lambda: ours(bars, other)),
        peer,
        "pandas",
    )
    for model in ("LR:POT", "LightGBM:POT"):
        show(
            f"Backtest of {model}",
            time_call(lambda m=model: ao.backtest(bars, m), 1, False),
        )


if __name__ == "__main__":
    main()
