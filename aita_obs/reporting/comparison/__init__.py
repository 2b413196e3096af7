"""Several runs over the same bars."""

from aita_obs.reporting.comparison._runs import Runs

__all__ = ["Runs"]
