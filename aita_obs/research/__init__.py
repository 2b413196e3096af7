"""The jobs that users ask for, built from the layers below."""

from aita_obs.research._backtest import backtest
from aita_obs.research._record import run_record
from aita_obs.research._result import Result

__all__ = ["Result", "backtest", "run_record"]
