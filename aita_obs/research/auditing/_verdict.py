"""The four verdicts, and the sentence that gives each."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from aita_obs.reporting import show
from aita_obs.research.auditing._evidence import Evidence
from aita_obs.research.backtesting import ENOUGH_TRADES

VERDICTS = ("too little data", "no edge found", "edge below costs", "edge after costs")
TOO_LITTLE, NO_EDGE, BELOW_COSTS, AFTER_COSTS = VERDICTS
LEVEL, POWER = 0.05, 0.8
ENOUGH_BLOCKS = 10


@dataclass(frozen=True)
class Judgement:
    """Evidence on one of `tried` models and settings.

    P-values are multiplied by `tried` (Bonferroni), which is safe however the run was
    picked, and however alike the others were.
    """

    evidence: Evidence
    tried: int
    net_profit: float

    @property
    def p_value(self) -> float:
        return float(np.minimum(1, self.tried * self.evidence.gross_p))

    @property
    def net_p_value(self) -> float:
        return float(np.minimum(1, self.tried * self.evidence.net_p))

    @property
    def detectable_edge_bps(self) -> float:
        """The true edge that this test would find four times in five."""
        normal = NormalDist()
        errors = normal.inv_cdf(POWER) - normal.inv_cdf(LEVEL / self.tried)
        return errors * self.evidence.error_bps

    @property
    def verdict(self) -> str:
        if self.evidence.trades < ENOUGH_TRADES or self.evidence.blocks < ENOUGH_BLOCKS:
            return TOO_LITTLE
        if not self.p_value < LEVEL:
            return NO_EDGE
        pays = self.net_p_value < LEVEL and self.net_profit > 0
        return AFTER_COSTS if pays else BELOW_COSTS

    @property
    def sentence(self) -> str:
        return f"{self.verdict.capitalize()}: {self._reason()}."

    def _reason(self) -> str:
        found = self.evidence
        if found.trades < ENOUGH_TRADES:
            return (
                f"it takes {ENOUGH_TRADES} trades to tell an edge from luck, and this "
                f"run made {found.trades or 'none'}"
            )
        if self.verdict == TOO_LITTLE:
            return (
                f"it takes trades in {ENOUGH_BLOCKS} separate stretches of time to "
                f"tell an edge from luck, and these {found.trades:,} fall in "
                f"{found.blocks}"
            )
        edge = f"{show(found.edge_bps, '+,.2f')} bps a trade before costs"
        costs = f"the {show(found.cost_bps)} bps that a trade costs"
        if self.verdict == NO_EDGE:
            if found.edge_bps <= 0:
                finding = "is no gain"
            elif found.drift_bps > found.edge_bps / 2:
                finding = "could be the market's drift and luck"
            elif found.exits_bps > found.edge_bps / 2:
                finding = "comes mostly from the exits, whichever side is taken"
            else:
                finding = "could be luck"
            return (
                f"{edge} {finding} ({self._p(self.p_value)}), and this sample could "
                f"detect an edge of {show(self.detectable_edge_bps)} bps or more"
            )
        if self.verdict == AFTER_COSTS:
            p = self._p(max(self.p_value, self.net_p_value))
            return f"{edge} exceeds {costs} by more than luck explains ({p})"
        real = f"{edge} is more than luck explains ({self._p(self.p_value)})"
        if found.edge_bps <= found.cost_bps:
            return f"{real}, but does not cover {costs}"
        if found.edge_bps - found.drift_bps - found.exits_bps <= found.cost_bps:
            return f"{real}, but the part due to the signal does not cover {costs}"
        if self.net_profit <= 0:
            return f"{real}, but after {costs} the account made no money"
        return f"{real}, but its margin over {costs} could be luck"

    def _p(self, value: float) -> str:
        text = "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
        return f"{text}, allowing for {self.tried:,} tried" if self.tried > 1 else text
