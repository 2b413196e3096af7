"""Vendors' own units and shorthands, which their presets declare, made plain."""

import numpy as np
import pandas as pd

from aita_obs.market._bars import PRICES, is_price_column
from aita_obs.market.reading._presets import Preset

Values = dict[str, np.ndarray]

_LEAST_FIXED_POINT_PRICE = 10**6
_METATRADER_TRADE_FLAGS = 8 | 16  # The last price or the volume has changed.


def in_price_units(columns: Values, preset: Preset, notes: list[str]) -> Values:
    """Scale the prices that are written as large whole numbers."""
    scaled = {}
    for name, values in columns.items() if preset.price_unit != 1 else ():
        if not (name == "price" or is_price_column(name)):
            continue
        if (values > _LEAST_FIXED_POINT_PRICE).any() and not (values % 1 > 0).any():
            # The largest integer stands for no price.
            known = np.where(values < 2.0**63, values, np.nan)
            scaled[name] = known / round(1 / preset.price_unit)
    if scaled:
        notes.append(f"Read {preset.name}'s prices in units of {preset.price_unit:g}.")
    return columns | scaled


def in_coins(columns: Values, preset: Preset, notes: list[str]) -> Values:
    """Convert candles whose volume counts inverse contracts, and whose value coins."""
    if not preset.contract_sizes or not columns.keys() >= {"volume", "value", *PRICES}:
        return columns
    contracts, coins = columns["volume"], columns["value"]
    traded = np.flatnonzero(coins[:10_000] > 0)
    low, high = columns["low"][traded], columns["high"][traded]

    def count_in_range(prices: np.ndarray) -> int:
        return int(np.sum((0.999 * low <= prices) & (prices <= 1.001 * high)))

    with np.errstate(divide="ignore"):
        coins_each = coins[traded] / contracts[traded]
        size = max(preset.contract_sizes, key=lambda s: count_in_range(s / coins_each))
        as_inverse = count_in_range(size / coins_each)
    if as_inverse <= max(count_in_range(coins_each), 0.9 * len(traded)):
        return columns
    notes.append(
        f"Read the volume as contracts of {size:g} dollars, and made it coins."
    )
    converted = {"volume": coins, "value": contracts * size}
    if "buy_volume" in columns:
        converted["buy_volume"] = coins * columns["buy_volume"] / np.fmax(contracts, 1)
    return columns | converted


def with_fills(columns: Values, notes: list[str]) -> Values:
    """Count the trades that each aggregated one stands for."""
    if "close" in columns or not columns.keys() >= {"first_trade_id", "last_trade_id"}:
        return columns
    notes.append("Counted each row as the trades from its first id to its last id.")
    return columns | {"fills": columns["last_trade_id"] - columns["first_trade_id"] + 1}


def with_quotes_carried(columns: Values, last_quotes: dict[str, float]) -> Values:
    """Fill in unchanged quotes, and keep a last price only where it was traded.

    `last_quotes` are those that the batch before ended on, and are updated.
    """
    if "close" in columns or not columns.keys() >= {"bid", "ask"}:
        return columns
    for side in ("bid", "ask"):
        quotes = np.append(last_quotes.get(side, np.nan), columns[side])
        filled = pd.Series(quotes).where(quotes != 0).ffill().to_numpy()
        columns[side], last_quotes[side] = filled[1:], filled[-1]
    flags = np.nan_to_num(columns.pop("flags", _METATRADER_TRADE_FLAGS))
    if "price" in columns:
        traded = flags.astype(np.int64) & _METATRADER_TRADE_FLAGS > 0
        traded &= columns["price"] != 0
        columns["price"] = np.where(traded, columns["price"], np.nan)
    return columns
