"""Forecast a label of your own, refitted as time passes, and trade its sign.

    python strategies/own_labels.py [BARS_FILE]

Without a file it runs on a simulated market.
"""

import sys

from sklearn.linear_model import Ridge

import aita_obs as ao


def next_return(bars):
    """The return over the three bars after each, known once they have closed."""
    return bars["close"].pct_change(3).shift(-3)


forecast = ao.predictor(Ridge(), target=next_return, horizon=3)

if __name__ == "__main__":
    market = ao.load(sys.argv[1]) if len(sys.argv) > 1 else ao.simulate()
    print(ao.audit(market, forecast, direction="sign", hold_bars=3, fee_bps=5))
