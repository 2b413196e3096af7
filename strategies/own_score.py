"""Decide whether a score of your own is worth trading.

    python strategies/own_score.py [BARS_FILE]

Without a file it runs on a simulated market.
"""

import sys

import aita_obs as ao


def thin_move(bars):
    """A large move on little volume, which ought to be the kind that reverts."""
    move = bars["close"].pct_change().abs()
    size = move / move.rolling(240).mean()
    volume = bars["volume"] / bars["volume"].rolling(240).mean()
    return size / (1 + volume)


market = ao.load(sys.argv[1]) if len(sys.argv) > 1 else ao.simulate()

# Does it beat a detector, or the largest moves with no detector at all?
print(ao.compare(market, [thin_move, "EC"]), end="\n\n")

# The audit counts every setting of the sweep against the best one. Set your own fee,
# and count in `trials` the scores and settings that you tried before these.
sweep = ao.sweep(
    market, thin_move, percentile=[95, 99], hold_bars=[1, 5, 15], fee_bps=8
)
print(ao.audit(sweep, trials=0))
