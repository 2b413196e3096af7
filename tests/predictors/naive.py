"""The ETP paper's labels and features, bar by bar as its equations give them."""

import numpy as np
import pandas as pd
from scipy import stats

import aita_obs as ao

BREAK = pd.Timedelta(minutes=30)


def two_listings(count=900, seed=0):
    """Short sessions, with gaps, bars without volume, missing quotes and flat runs."""
    made = ao.simulation(count, seed=seed, hours="09:00-13:00", inactive=0.15)
    random = np.random.default_rng(seed)
    for bars in (listings := [made.bars.copy(), made.other.copy()]):
        idle = bars.index[random.random(len(bars)) < 0.03]
        bars.loc[idle, ["volume", "value", "buy_volume"]] = 0.0
        bars.loc[random.random(len(bars)) < 0.1, "effective_spread"] = np.nan
        flat = bars.index[300:340]
        bars.loc[flat, ["open", "high", "low", "close"]] = bars.close.iloc[299]
    kept = [
        "open",
        "high",
        "low",
        "close",
        "volume",
        "value",
        "buy_volume",
        "effective_spread",
    ]
    return [ao.load(bars[kept]) for bars in listings]


def with_returns(bars):
    bars = bars[bars.volume != 0]
    bars = bars.assign(
        before=bars.close.shift(), r=np.log(bars.close / bars.close.shift())
    )
    return bars[bars.index.diff() <= BREAK]


def naive_labels(bars, other, p, n, K, c):
    active = bars.index[bars.volume != 0]
    r = with_returns(bars).r
    losses = -r[r.index < active[int(0.8 * len(active))]]
    u = np.percentile(losses, 95)
    shape, _, scale = stats.genpareto.fit((losses[losses > u] - u) * 1e3, floc=0)
    q = u + scale / 1e3 / shape * ((p / (losses > u).mean()) ** -shape - 1)

    cv = naive_cv(bars, other, p, n)
    rows, values = {}, r.to_numpy()
    for t, time in enumerate(r.index):
        nr = mr = np.nan
        if t >= n:
            fall = values[t] < np.quantile(values[t - n : t], p)
            mr = fall and values[t - 5 : t].sum() > 1e-13
            if t + K < len(r):
                nr = fall and values[t + 1 : t + K + 1].sum() < c * abs(values[t])
        pot = values[t] < -q
        union = np.max([pot, nr, mr, cv.get(time, 0.0)])
        rows[time] = [pot, cv.get(time, np.nan), nr, mr, union]
    names = ["POT", "CV", "NR", "MR", "ANY"]
    return pd.DataFrame.from_dict(rows, "index", float, names).reindex(active)


def naive_cv(bars, other, p, n):
    common = bars.index[bars.volume != 0].intersection(other.index[other.volume != 0])
    first, second = (with_returns(listing.loc[common]).r for listing in (bars, other))
    x, y, residuals, labels = first.to_numpy(), second.to_numpy(), [], {}
    for t, time in enumerate(first.index):
        labels[time] = np.nan
        if t >= n:
            (beta,), *_ = np.linalg.lstsq(x[t - n : t, None], y[t - n : t])
            size = abs(y[t] - beta * x[t])
            if len(residuals) >= n:
                labels[time] = float(size > np.quantile(residuals[-n:], 1 - p))
            residuals.append(size)
    return labels


def naive_features(bars, session):
    moves = with_returns(bars)
    active = bars.index[bars.volume != 0]
    days = pd.Series((active.diff() > BREAK).cumsum(), active)[moves.index]
    rows = {}
    for _, part in moves.groupby(days.to_numpy() if session else np.zeros(len(moves))):
        columns = {name: values.to_numpy() for name, values in part.items()}
        for t in range(29 if session else 119, len(part)):
            rows[part.index[t]] = _row(
                {name: x[: t + 1] for name, x in columns.items()}
            )
    return pd.DataFrame.from_dict(rows, "index").reindex(moves.index)


def _mean(values):
    known = [value for value in values if not np.isnan(value)]
    return sum(known) / len(known) if known else np.nan


def _row(past):
    r, close, high, low, before = (
        past[k] for k in ("r", "close", "high", "low", "before")
    )
    true_range = np.max([high - low, abs(high - before), abs(low - before)], axis=0)
    row = {}
    for w in (5, 15, 30):
        last = r[-w:]
        gains, losses = np.maximum(last, 0).mean(), np.maximum(-last, 0).mean()
        third = ((last - last.mean()) ** 3).mean()
        row[f"roll_std_{w}"], row[f"roll_mean_{w}"] = last.std(), last.mean()
        row[f"roll_skew_{w}"] = third / last.std() ** 3 if last.std() else 0
        row[f"drawdown_{w}"] = close[-1] / close[-w:].max() - 1
        row[f"atr_{w}"] = true_range[-w:].sum() / (w * close[-1])
        row[f"rsi_{w}"] = (
            100 - 100 / (1 + gains / losses) if losses else 100 if gains else 50
        )
    long = r[-120:]
    row["hl_range"] = (high[-1] - low[-1]) / past["open"][-1]
    row["vol_ratio"] = r[-10:].std() / long.std() if long.std() else 1
    row["z_score"] = (r[-1] - long.mean()) / long.std() if long.std() else 0
    row["ma_deviation"] = (close[-1] - close[-20:].mean()) / close[-20:].mean()
    volume, spread, bought = (
        past["volume"],
        past["effective_spread"],
        past["buy_volume"],
    )
    for name, at in {
        "effective_spread": lambda t: spread[t],
        "relative_volume": lambda t: volume[t] / _mean(volume[:t][-60:]),
        "relative_spread": lambda t: spread[t] / _mean(spread[:t][-60:]),
        "amihud": lambda t: abs(r[t]) / (past["value"][t] * 1e-6),
        "kyle_lambda": lambda t: abs(r[t]) / np.sqrt(volume[t]),
        "order_imbalance": lambda t: (bought[t] - (volume[t] - bought[t])) / volume[t],
    }.items():
        five = [at(t) for t in range(-5, 0)]
        row[name], row[f"{name}_mean_5"] = five[-1], _mean(five)
    return row
