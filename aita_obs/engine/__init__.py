"""Fills, costs, accounting and metrics: arrays in, arrays out."""

from aita_obs.engine._benchmark import buy_and_hold, buy_and_hold_profits
from aita_obs.engine._grid import account_many, describe_runs
from aita_obs.engine._ledger import Ledger, account
from aita_obs.engine._metrics import (
    RELIABLE_DAYS,
    Period,
    daily_returns,
    measure,
    sharpe,
)
from aita_obs.engine._plan import REASONS, TRADE, orders, plan_trades
from aita_obs.engine._settle import BOOKING
from aita_obs.engine._survey import STATS
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import BPS, EXIT_SETTINGS, TERM_SETTINGS, Terms

__all__ = [
    "BOOKING",
    "BPS",
    "EXIT_SETTINGS",
    "REASONS",
    "RELIABLE_DAYS",
    "STATS",
    "TERM_SETTINGS",
    "TRADE",
    "Ledger",
    "Period",
    "Tape",
    "Terms",
    "account",
    "account_many",
    "buy_and_hold",
    "buy_and_hold_profits",
    "daily_returns",
    "describe_runs",
    "measure",
    "orders",
    "plan_trades",
    "sharpe",
]
