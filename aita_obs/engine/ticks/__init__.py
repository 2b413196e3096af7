"""Fills on ticks: latency, walking the book, and a place in the queue."""

from aita_obs.engine.ticks._replay import Replay, replay_orders
from aita_obs.engine.ticks._replay_kernel import RESTED, TICK_ORDER

__all__ = ["RESTED", "TICK_ORDER", "Replay", "replay_orders"]
