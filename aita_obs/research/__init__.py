"""The jobs that users ask for, built from the layers below."""

from aita_obs.research._backtest import backtest
from aita_obs.research._compare import Comparison, compare
from aita_obs.research._market import BarsWithTicks, Loaded, loaded
from aita_obs.research._models import ensemble, positions
from aita_obs.research._params import build_all, member_names
from aita_obs.research._record import RULES_VERSION, is_recorded, run_record
from aita_obs.research._result import Result

__all__ = [
    "RULES_VERSION",
    "BarsWithTicks",
    "Comparison",
    "Loaded",
    "Result",
    "backtest",
    "build_all",
    "compare",
    "ensemble",
    "is_recorded",
    "loaded",
    "member_names",
    "positions",
    "run_record",
]
