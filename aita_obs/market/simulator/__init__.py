"""A seeded market with known anomalies and, unless asked for one, no edge."""

from aita_obs.market.simulator._anomalies import ANOMALY_FAMILIES
from aita_obs.market.simulator._market import Simulation, simulate, simulation
from aita_obs.market.simulator._universe import simulate_universe

__all__ = [
    "ANOMALY_FAMILIES",
    "Simulation",
    "simulate",
    "simulate_universe",
    "simulation",
]
