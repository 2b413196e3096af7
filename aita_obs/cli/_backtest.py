"""`aita-obs backtest`."""

from typing import TYPE_CHECKING, Any

import typer

from aita_obs.cli._job import Job
from aita_obs.cli._options import (
    FILES,
    INSTRUMENTS,
    MODELS,
    OUTPUT,
    PARALLEL,
    PERCENTILES,
    READING,
    SETTINGS,
    takes,
)
from aita_obs.cli._output import Output, progress_shown

if TYPE_CHECKING:
    from aita_obs.research import Comparison


@takes(MODELS, PERCENTILES, FILES, INSTRUMENTS, READING, OUTPUT, PARALLEL, SETTINGS)
def backtest(**options: Any) -> None:
    """Trade anomaly scores, charge their costs, and compare with buy-and-hold."""
    job = Job.of(options)
    settings = job.settings
    output = Output(options, tearsheets=True)

    from aita_obs import research

    market, models = job.market(), job.models()
    inputs: dict[str, Any] = {
        "features": job.features,
        "other": job.other(),
        "settings": settings,
    }
    if len(models) > 1 or job.percentiles or job.parallel:
        inputs |= {"percentiles": job.percentiles, **job.parallel}
        with progress_shown() as progress:
            comparison = research.compare(market, models, progress=progress, **inputs)
        _show_comparison(comparison, job, output)
    else:
        with progress_shown() as progress:
            result = research.backtest(market, models[0], progress=progress, **inputs)
        result.print(output.console)
        judged = {"verdict": result.verdict, "p_value": result.judgement.p_value}
        output.finish(job, [{**result.summary, **judged}], result.save)


def _show_comparison(comparison: "Comparison", job: Job, output: Output) -> None:
    comparison.print(output.console)
    output.finish(job, comparison.table, comparison.save)
    if comparison.failed:
        raise typer.Exit(1)
