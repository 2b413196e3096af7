"""The one test of an edge, its intervals, the cost of searching, look-ahead checks.

Evidence is counted in blocks of time that all instruments, and all rows of a search,
share. Whatever moves together within a block is therefore one piece of evidence.
"""

from aita_obs.inference._blocks import (
    block_starts,
    block_sums,
    even_starts,
    mean_interval,
    t_statistic,
)
from aita_obs.inference._evidence import (
    Evidence,
    evidence_of,
    gains_by_block,
    mean_return_interval,
)
from aita_obs.inference._foresight import Foresight, find_foresight
from aita_obs.inference._holdings import Holdings, shared_starts
from aita_obs.inference._max_t import Allowance, MaxT, Searched, beyond_drift
from aita_obs.inference._overfitting import (
    deflated_sharpe,
    luck_sharpe,
    overfitting,
    spa_p_value,
)
from aita_obs.inference._paired import FIGURES, account_figures
from aita_obs.inference._spread import estimate_spread, stated_spread
from aita_obs.inference._verdict import (
    AFTER_COSTS,
    ENOUGH_BLOCKS,
    ENOUGH_TRADES,
    LEVEL,
    SUSPECTED,
    TOO_LITTLE,
    VERDICTS,
    Judgement,
)

__all__ = [
    "AFTER_COSTS",
    "ENOUGH_BLOCKS",
    "ENOUGH_TRADES",
    "FIGURES",
    "LEVEL",
    "SUSPECTED",
    "TOO_LITTLE",
    "VERDICTS",
    "Allowance",
    "Evidence",
    "Foresight",
    "Holdings",
    "Judgement",
    "MaxT",
    "Searched",
    "account_figures",
    "beyond_drift",
    "block_starts",
    "block_sums",
    "deflated_sharpe",
    "estimate_spread",
    "even_starts",
    "evidence_of",
    "find_foresight",
    "gains_by_block",
    "luck_sharpe",
    "mean_interval",
    "mean_return_interval",
    "overfitting",
    "shared_starts",
    "spa_p_value",
    "stated_spread",
    "t_statistic",
]
