"""`aita-obs backtest`."""

from typing import Any

from aita_obs import reporting
from aita_obs.cli._job import Job
from aita_obs.cli._options import FILES, MODELS, OUTPUT, READING, SETTINGS, takes
from aita_obs.cli._output import Output, progress_shown
from aita_obs.core import InputError


@takes(MODELS, FILES, READING, OUTPUT, SETTINGS)
def backtest(**options: Any) -> None:
    """Trade an anomaly score, charge its costs, and compare with buy-and-hold."""
    job = Job.of(options)
    settings = job.settings
    output = Output(options, tearsheets=True)

    from aita_obs import research

    market = job.market()
    model, *others = job.models()
    if others:
        raise InputError("A backtest takes one model. Pass one --model or --scores.")
    with progress_shown() as progress:
        result = research.backtest(
            market,
            model,
            features=job.features,
            settings=settings,
            progress=progress,
        )
    reporting.print_run(result.run, output.console)
    output.finish(job, [result.summary], result.save)
