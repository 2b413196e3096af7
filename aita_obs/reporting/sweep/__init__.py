"""A sweep, and the walk-forward selection among its rows."""

from aita_obs.reporting.sweep._selection import Walked
from aita_obs.reporting.sweep._swept import Swept, sweep_caveats

__all__ = ["Swept", "Walked", "sweep_caveats"]
