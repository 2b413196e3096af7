"""The five verdicts, and the sentence that gives each."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from statistics import NormalDist

from aita_obs.inference._evidence import Evidence
from aita_obs.inference._max_t import Allowance

VERDICTS = (
    "too little data",
    "no edge found",
    "edge below costs",
    "edge after costs",
    "suspected look-ahead",
)
TOO_LITTLE, NO_EDGE, BELOW_COSTS, AFTER_COSTS, SUSPECTED = VERDICTS
LEVEL, POWER = 0.05, 0.8
# With fewer, the scatter of fat-tailed returns is itself mostly noise.
ENOUGH_TRADES, ENOUGH_BLOCKS = 30, 10


@dataclass(frozen=True)
class Judgement:
    """What the evidence on one run amounts to, allowing for how it was picked.

    Attributes
    ----------
    net_profit : float
        What the account made.
    suspicion : str or None
        Why the run seems to know the future, and how to clear that, as a clause.
    """

    evidence: Evidence
    net_profit: float
    allowance: Allowance = field(default_factory=Allowance)
    suspicion: str | None = None

    @property
    def tried(self) -> int:
        return self.allowance.tried

    @property
    def p_value(self) -> float:
        return self.allowance.p_value(*self.evidence.gross)

    @property
    def net_p_value(self) -> float:
        return self.allowance.p_value(*self.evidence.net)

    @property
    def detectable_edge_bps(self) -> float:
        """The true edge that this test would find four times in five; NaN if none."""
        if self._shortage():
            return math.nan

        def passes(hundredths: int) -> bool:
            t = hundredths / 100
            return self.allowance.p_value(t, math.erfc(t / math.sqrt(2)) / 2) < LEVEL

        needed = bisect_left(range(1000), True, key=passes) / 100
        return (needed + NormalDist().inv_cdf(POWER)) * self.evidence.error_bps

    @property
    def verdict(self) -> str:
        found, shortage = self.evidence, self._shortage()
        # A leak that was held for long makes few trades, and more data would not mend
        # it. A sample that only the search makes too small says nothing either way.
        outnumbered = found.trades >= ENOUGH_TRADES and found.blocks >= ENOUGH_BLOCKS
        if self.suspicion and found.trades and not (shortage and outnumbered):
            return SUSPECTED
        if shortage:
            return TOO_LITTLE
        if not self.p_value < LEVEL:
            return NO_EDGE
        pays = self.net_p_value < LEVEL and self.net_profit > 0
        return AFTER_COSTS if pays else BELOW_COSTS

    @property
    def sentence(self) -> str:
        return f"{self.verdict.capitalize()}: {self.reason}."

    @property
    def reason(self) -> str:
        if self.verdict == SUSPECTED:
            return f"{self._edge()} is no evidence, as {self.suspicion}"
        reason = self._shortage() or self._finding()
        if self.suspicion:
            return f"{reason}; look-ahead is suspected too, as {self.suspicion}"
        return reason

    def _shortage(self) -> str | None:
        """Say what the sample lacks, if no returns could make it show an edge."""
        found = self.evidence
        trades = f"{self._unit}s"
        if found.trades < ENOUGH_TRADES:
            return (
                f"it takes {ENOUGH_TRADES} {trades} to tell an edge from luck, and "
                f"this run made {found.trades or 'none'}"
            )
        # At best every block gains alike, which coins do once in 2 ** blocks times.
        needed = ENOUGH_BLOCKS
        while self.allowance.p_value(math.sqrt(needed), 0.5**needed) >= LEVEL:
            needed += 1
        if found.blocks >= needed:
            return None
        among = f" among {self.tried:,} tried" if needed > ENOUGH_BLOCKS else ""
        return (
            f"it takes {trades} in {needed} separate stretches of time to tell an edge "
            f"from luck{among}, and these {found.trades:,} fall in {found.blocks}"
        )

    def _finding(self) -> str:
        found, edge = self.evidence, self._edge()
        if self.verdict == NO_EDGE:
            return (
                f"{edge} {self._why_no_edge()} ({self._p(self.p_value)}), and this "
                f"sample could detect an edge of {self.detectable_edge_bps:,.2f} bps "
                "or more"
            )
        cost = found.cost_bps + found.unstated_cost_bps
        costs = f"the {cost:,.2f} bps that a {self._unit} costs"
        if found.unstated_cost_bps > 0:
            costs += f" with an estimated spread of {found.unstated_cost_bps:,.2f}"
        if self.verdict == AFTER_COSTS:
            p = self._p(max(self.p_value, self.net_p_value))
            return f"{edge} exceeds {costs} by more than luck explains ({p})"
        real = f"{edge} is more than luck explains ({self._p(self.p_value)})"
        if found.edge_bps - found.timing * found.drift_bps <= cost:
            return f"{real}, but does not cover {costs}"
        if found.edge_bps - found.drift_bps - found.exits_bps <= cost:
            return f"{real}, but the part due to the signal does not cover {costs}"
        if self.net_profit <= 0:
            return f"{real}, but after {costs} the account made no money"
        return f"{real}, but its margin over {costs} could be luck"

    def _why_no_edge(self) -> str:
        found = self.evidence
        if found.edge_bps - found.timing * found.drift_bps <= 0:
            return "is no gain"
        if found.drift_bps > found.edge_bps / 2 and not found.timing:
            return "could be the market's drift and luck"
        if found.exits_bps > abs(found.edge_bps) / 2:
            return "comes mostly from the exits, whichever side is taken"
        return "could be luck"

    @property
    def _unit(self) -> str:
        return "holding period" if self.evidence.timing else "trade"

    def _edge(self) -> str:
        found = self.evidence
        if not found.timing:
            return f"{found.edge_bps:+,.2f} bps a trade before costs"
        return (
            f"timing worth {found.edge_bps - found.drift_bps:+,.2f} bps of equity a "
            "holding period, before costs and beyond the average exposure,"
        )

    def _p(self, value: float) -> str:
        text = "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
        return f"{text}, allowing for {self.tried:,} tried" if self.tried > 1 else text
