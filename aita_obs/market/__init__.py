"""The bar table: reading it from files, building it from ticks, and simulating it."""

from aita_obs.market._about import About
from aita_obs.market._bars import DAY_NS, Bars
from aita_obs.market._describe import describe, symbols
from aita_obs.market._growing import Growing
from aita_obs.market._intake import Intake
from aita_obs.market._interval import parse_interval, show_interval
from aita_obs.market._load import load
from aita_obs.market._scores import load_scores
from aita_obs.market._simulate import Simulation, simulate, simulation
from aita_obs.market._simulate_anomalies import ANOMALY_FAMILIES

__all__ = [
    "ANOMALY_FAMILIES",
    "DAY_NS",
    "About",
    "Bars",
    "Growing",
    "Intake",
    "Simulation",
    "describe",
    "load",
    "load_scores",
    "parse_interval",
    "show_interval",
    "simulate",
    "simulation",
    "symbols",
]
