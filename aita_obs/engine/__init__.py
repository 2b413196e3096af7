"""Orders, fill rules, the account and metrics: arrays in, arrays out."""

from aita_obs.engine._benchmark import buy_and_hold
from aita_obs.engine._kernel import advance
from aita_obs.engine._market import CLOSE, Instrument, MarketArrays, clock_of
from aita_obs.engine._metrics import (
    RELIABLE_DAYS,
    Period,
    daily_returns,
    measure,
    sharpe,
)
from aita_obs.engine._missed import returns_alone
from aita_obs.engine._orders import ORDER, merge_orders, signal_orders, weight_orders
from aita_obs.engine._rules import (
    MONEY_SETTINGS,
    TIMING_SETTINGS,
    changed,
    reads_ranges,
    rules_of,
    without_costs,
)
from aita_obs.engine._runs import (
    Ledger,
    gross_accounts,
    partial_fills,
    run_many,
    run_one,
    trades_of_many,
)
from aita_obs.engine._state import ACCOUNT, REASONS, Logs, State, joined

__all__ = [
    "ACCOUNT",
    "CLOSE",
    "MONEY_SETTINGS",
    "ORDER",
    "REASONS",
    "RELIABLE_DAYS",
    "TIMING_SETTINGS",
    "Instrument",
    "Ledger",
    "Logs",
    "MarketArrays",
    "Period",
    "State",
    "advance",
    "buy_and_hold",
    "changed",
    "clock_of",
    "daily_returns",
    "gross_accounts",
    "joined",
    "measure",
    "merge_orders",
    "partial_fills",
    "reads_ranges",
    "returns_alone",
    "rules_of",
    "run_many",
    "run_one",
    "sharpe",
    "signal_orders",
    "trades_of_many",
    "weight_orders",
    "without_costs",
]
