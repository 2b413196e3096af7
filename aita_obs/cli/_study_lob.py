"""`aita-obs study lob`."""

from typing import Any

import typer

from aita_obs.cli._job import Job
from aita_obs.cli._options import (
    FILES,
    MODELS,
    OUTPUT,
    PARALLEL,
    PERCENTILES,
    READING,
    SETTINGS,
    takes,
)
from aita_obs.cli._output import Output, progress_shown

_DETECTORS = {key: MODELS[key] for key in ("model", "params", "strategy")}


@takes(_DETECTORS, PERCENTILES, FILES, READING, OUTPUT, PARALLEL, SETTINGS)
def lob(**options: Any) -> None:
    """The order-book paper's tables and figures, with and without look-ahead."""
    job = Job.of(options)
    settings, output = job.settings, Output(options)

    from aita_obs.studies.lob import study_lob

    with progress_shown() as progress:
        study = study_lob(
            job.market(),
            job.models(default="all"),
            percentiles=job.percentiles,
            settings=settings,
            progress=progress,
            **job.parallel,
        )
    study.print(output.console)
    output.finish(job, study.table, study.save)
    # On long data some detectors cannot fit the whole sample. The report says which,
    # and that is a limit of the paper's protocol, not a failure of the study.
    if study.table.query("protocol == 'causal'")["error"].notna().any():
        raise typer.Exit(1)
