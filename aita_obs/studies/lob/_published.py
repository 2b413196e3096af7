"""What the order-book paper published."""

import pandas as pd

BUY_AND_HOLD_PROFIT = -37.06
_CASH, _SIZE, _FEE = 1500, 0.3333, 0.0008

# The table, long trades, short trades and profit of Tables 2 and 3, and the use that
# Table 1 claims.
_ROWS = {
    "EE": (2, 63, 69, -8.23, "volume, spread"),
    "HBOS": (2, 562, 723, 70.27, "temporal, liquidity"),
    "MCD": (2, 347, 309, -8.89, "volume, spread"),
    "EC": (2, 341, 315, 100.47, "volume, spread"),
    "CBLOF": (3, 649, 662, 75.48, "artificial depth"),
    "OPTICS": (3, 19, 20, 12.86, "liquidity shocks"),
    "K-Means": (3, 4354, 4498, 1.10, "artificial depth"),
    "KNN": (3, 674, 637, 71.79, "volatility spikes"),
    "OC-SVM": (3, 71, 69, 43.59, None),
    "SOD": (3, 1283, 1338, 42.81, None),
    "LOF": (3, 127, 136, 60.34, "volatility spikes"),
    "IsoF": (3, 135, 128, 12.84, "volatility spikes"),
    "DBSCAN": (3, 87, 89, 32.42, "liquidity shocks"),
}


def published() -> pd.DataFrame:
    """Return a row per detector. Profits are before fees.

    The paper draws its fees without giving numbers, so `costs` is our estimate: its
    fee, once a trade, on its first stake.
    """
    columns = ["table", "long_trades", "short_trades", "gross_profit", "claim"]
    rows = pd.DataFrame(list(_ROWS.values()), list(_ROWS), columns)
    return rows.assign(
        gain_pct=100 * rows["gross_profit"] / _CASH,
        costs=(rows["long_trades"] + rows["short_trades"]) * _CASH * _SIZE * _FEE,
    )
