"""The run that an audit examines."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import Ledger, MarketArrays, run_one, without_costs
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy
from aita_obs.research._trade import result_from


@dataclass(frozen=True)
class Subject:
    """A causal backtest, with the strategy and the ledgers behind it."""

    strategy: Strategy
    result: Result
    gross: Ledger
    net: Ledger

    @classmethod
    def of(cls, scored: ScoredMarket, settings: Settings) -> "Subject":
        strategy = Strategy.of(scored, settings)
        net, free = strategy.run(), without_costs(strategy.rules)
        gross = run_one(scored.market.arrays, strategy.orders, free, marked=False)
        return cls(strategy, result_from(strategy, net), gross, net)

    @property
    def settings(self) -> Settings:
        return self.strategy.settings

    @property
    def arrays(self) -> MarketArrays:
        return self.strategy.market.arrays

    @property
    def n_bars(self) -> int:
        return len(self.arrays.time)


def trade_costs(ledger: Ledger) -> np.ndarray:
    """Return what each trade paid, in and out, as a fraction of its stake."""
    return np.asarray(ledger.trades["costs"] / ledger.trades["stake"])
