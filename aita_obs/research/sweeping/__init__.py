"""Every combination of some settings, models and markets."""

from aita_obs.research.sweeping._grid import MOST_SETTINGS, Grid, is_swept
from aita_obs.research.sweeping._report import Sweep
from aita_obs.research.sweeping._selection_result import Selection
from aita_obs.research.sweeping._sweep import sweep

__all__ = ["MOST_SETTINGS", "Grid", "Selection", "Sweep", "is_swept", "sweep"]
