"""The run that an audit examines."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import Ledger, MarketArrays, changed, run_one, without_costs
from aita_obs.inference import Searched
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy
from aita_obs.research._trade import result_from
from aita_obs.research.backtesting import EdgeTest


@dataclass(frozen=True)
class Subject:
    """A causal backtest, with the strategy and the ledger behind it."""

    strategy: Strategy
    result: Result
    net: Ledger

    @classmethod
    def of(
        cls, scored: ScoredMarket, settings: Settings, search: Searched | None = None
    ) -> "Subject":
        strategy = Strategy.of(scored, settings)
        net = strategy.run()
        return cls(strategy, result_from(strategy, net).updated(search=search), net)

    @property
    def settings(self) -> Settings:
        return self.strategy.settings

    @property
    def arrays(self) -> MarketArrays:
        return self.strategy.market.arrays

    def rerun(self, **rules: Any) -> Ledger:
        """Trade the same orders with other values in some of the engine's rules."""
        other = changed(self.strategy.rules, **rules)
        return run_one(self.arrays, self.strategy.orders, other, marked=False)

    def gross(self, orders: np.ndarray, rules: np.ndarray) -> Ledger:
        """Trade without costs. Positions need the equity curve, for their sizes."""
        marked = bool(rules["follows_weights"][0])
        return run_one(self.arrays, orders, without_costs(rules), marked=marked)

    def test(self, ledger: Ledger) -> EdgeTest:
        """Prepare another run on the same bars for the test of an edge."""
        instruments = self.result.instruments
        return EdgeTest.of(instruments, self.settings, self.arrays.time, ledger)
