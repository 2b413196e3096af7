"""The one test of an edge, its intervals, the cost of searching, look-ahead checks.

Evidence is counted in blocks of time that all instruments, and all rows of a search,
share. Whatever moves together within a block is therefore one piece of evidence.
"""

from aita_obs.inference._blocks import (
    block_length,
    block_starts,
    block_sums,
    mean_interval,
    resampled_blocks,
    standard_error,
)
from aita_obs.inference._evidence import Evidence, mean_return_interval, weigh
from aita_obs.inference._foresight import Foresight, find_foresight
from aita_obs.inference._holdings import Holdings, shared_starts
from aita_obs.inference._max_t import Allowance, MaxT, beyond_drift
from aita_obs.inference._paired import FIGURES, account_figures
from aita_obs.inference._spread import estimate_spread, states_spread
from aita_obs.inference._verdict import (
    AFTER_COSTS,
    BELOW_COSTS,
    ENOUGH_BLOCKS,
    ENOUGH_TRADES,
    LEVEL,
    NO_EDGE,
    SUSPECTED,
    TOO_LITTLE,
    VERDICTS,
    Judgement,
)

__all__ = [
    "AFTER_COSTS",
    "BELOW_COSTS",
    "ENOUGH_BLOCKS",
    "ENOUGH_TRADES",
    "FIGURES",
    "LEVEL",
    "NO_EDGE",
    "SUSPECTED",
    "TOO_LITTLE",
    "VERDICTS",
    "Allowance",
    "Evidence",
    "Foresight",
    "Holdings",
    "Judgement",
    "MaxT",
    "account_figures",
    "beyond_drift",
    "block_length",
    "block_starts",
    "block_sums",
    "estimate_spread",
    "find_foresight",
    "mean_interval",
    "mean_return_interval",
    "resampled_blocks",
    "shared_starts",
    "standard_error",
    "states_spread",
    "weigh",
]
