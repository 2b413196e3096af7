"""A few incidents that matter, from any model's scores, and how right they were."""

from aita_obs.research.alerts._alerts import alerts
from aita_obs.research.alerts._evaluate import evaluate
from aita_obs.research.alerts._learn import learn
from aita_obs.research.alerts._report import alert_report
from aita_obs.research.alerts._watcher import Watcher

__all__ = ["Watcher", "alert_report", "alerts", "evaluate", "learn"]
