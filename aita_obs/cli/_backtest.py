"""`aita-obs backtest`."""

from typing import Any

from aita_obs.cli._flags import Options
from aita_obs.cli._inputs import build_models, load_market, load_other
from aita_obs.cli._job import Job
from aita_obs.cli._options import BACKTEST
from aita_obs.cli._output import Destination
from aita_obs.cli._status import progress_shown

FLAGS = BACKTEST


def run(options: Options) -> int:
    """Trade anomaly scores, charge their costs, and compare with buy-and-hold."""
    job = Job.of(options, FLAGS)
    settings = job.settings
    output = Destination(options, tearsheets=True)

    from aita_obs import research

    market = load_market(job)
    models = build_models(job, market)
    inputs: dict[str, Any] = {
        "features": job.features,
        "other": load_other(job),
        "settings": settings,
    }
    if len(models) > 1 or job.percentiles or job.parallel:
        inputs |= {"percentiles": job.percentiles, **job.parallel}
        with progress_shown() as progress:
            comparison = research.compare(market, models, progress=progress, **inputs)
        comparison.print(output.console)
        output.finish(job, comparison.table, comparison.save)
        return 1 if comparison.failed else 0
    with progress_shown() as progress:
        result = research.backtest(market, models[0], progress=progress, **inputs)
    result.print(output.console)
    judged = {"verdict": result.verdict, "p_value": result.judgement.p_value}
    output.finish(job, [{**result.summary, **judged}], result.save)
    return 0
