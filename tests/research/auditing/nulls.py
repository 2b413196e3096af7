"""Markets in which no side can be predicted."""

import numpy as np
import pandas as pd

PRICES = ["open", "high", "low", "close"]


def flipped(bars, seed):
    """Mirror each bar about the previous close, or not, by the toss of a coin."""
    logs = np.log(bars[PRICES].to_numpy())
    shapes = logs - np.append(logs[0, 0], logs[:-1, 3])[:, None]
    mirrored = np.random.default_rng(seed).random(len(bars)) < 0.5
    shapes[mirrored] = -shapes[mirrored][:, [0, 2, 1, 3]]
    before = logs[0, 0] + np.cumsum(shapes[:, 3]) - shapes[:, 3]
    prices = pd.DataFrame(np.exp(shapes + before[:, None]), bars.index, PRICES)
    return prices.assign(volume=bars["volume"])


def drifting(bars, bps_per_bar):
    """Add a steady trend, which accrues between each open and its close."""
    ends = np.exp(bps_per_bar * 1e-4 * np.arange(len(bars) + 1))
    opens, closes = ends[:-1], ends[1:]
    growth = [opens, np.maximum(opens, closes), np.minimum(opens, closes), closes]
    prices = bars[PRICES].to_numpy() * np.column_stack(growth)
    return pd.DataFrame(prices, bars.index, PRICES).assign(volume=bars["volume"])
