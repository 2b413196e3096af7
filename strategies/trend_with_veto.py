"""Ask whether standing aside on anomalies helps a trend rule of your own.

    python strategies/trend_with_veto.py [BARS_FILE]

Without a file it runs on a simulated market.
"""

import sys

import numpy as np

import aita_obs as ao


def trend(bars):
    """Half of equity, long above the mean of the last 720 bars and short below it."""
    return 0.5 * np.sign(bars["close"] - bars["close"].rolling(720).mean())


if __name__ == "__main__":
    market = ao.load(sys.argv[1]) if len(sys.argv) > 1 else ao.simulate()
    filtered = ao.positions(trend, veto="EC")
    print(ao.audit(market, filtered, percentile=99, veto_bars=24, fee_bps=5))
