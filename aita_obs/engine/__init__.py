"""Fills, costs, accounting and metrics: arrays in, arrays out."""

from aita_obs.engine._benchmark import buy_and_hold
from aita_obs.engine._kernels import REASONS, STATS, TRADE
from aita_obs.engine._ledger import Ledger, account, plan_trades
from aita_obs.engine._metrics import RELIABLE_DAYS, Period, daily_returns, measure
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import BPS, Terms

__all__ = [
    "BPS",
    "REASONS",
    "RELIABLE_DAYS",
    "STATS",
    "TRADE",
    "Ledger",
    "Period",
    "Tape",
    "Terms",
    "account",
    "buy_and_hold",
    "daily_returns",
    "measure",
    "plan_trades",
]
