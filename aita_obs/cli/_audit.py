"""`aita-obs audit`."""

from typing import Any

from aita_obs.cli._grid_flags import holds_grid, plain_settings
from aita_obs.cli._job import Job
from aita_obs.cli._options import (
    FILES,
    INSTRUMENTS,
    MODELS,
    OUTPUT,
    PARALLEL,
    READING,
    Group,
    option,
    takes,
)
from aita_obs.cli._output import Output, progress_shown
from aita_obs.cli._sweep import GRID, MARKETS, run_sweep

_SEARCH: Group = {
    "trials": option(
        int,
        "Model",
        "Models and settings that you tried elsewhere, for the verdict to allow for.",
        min=0,
    ),
}


@takes(MODELS, _SEARCH, FILES, INSTRUMENTS, MARKETS, READING, OUTPUT, PARALLEL, GRID)
def audit(**options: Any) -> None:
    """Say whether an edge is real, for one model, several or a grid of settings.

    A setting takes a list, 90,95, or a range with both ends, 1:10 or 90:99:0.5.
    The verdict is then on the best, and allows for the search.
    """
    job = Job.of(options)
    output = Output(options)

    from aita_obs.research import auditing

    trials = job.given.get("trials", 0)
    with progress_shown() as progress:
        # Only a sweep uses workers, and a sweep may have a single setting.
        if holds_grid(job) or job.parallel:
            sweep = run_sweep(job, progress)
            found = auditing.audit(sweep, trials=trials, progress=progress)
        else:
            found = auditing.audit(
                job.market(),
                job.models(),
                features=job.features,
                other=job.other(),
                trials=trials,
                settings=plain_settings(job),
                progress=progress,
            )
    found.print(output.console)
    # The record's settings are the best row's. To be repeated, it needs the grid too.
    grid = {key: job.given[key] for key in job.given if key not in job.recipe}
    output.finish(job, found.record, lambda out, recipe: found.save(out, recipe | grid))
