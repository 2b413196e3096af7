"""`aita-obs audit`."""

from aita_obs.cli import _sweep
from aita_obs.cli._flags import Flag, Options
from aita_obs.cli._grid_flags import holds_grid, plain_settings
from aita_obs.cli._inputs import build_models, load_market, load_other
from aita_obs.cli._job import Job
from aita_obs.cli._output import Destination
from aita_obs.cli._status import progress_shown

FLAGS = {
    **_sweep.FLAGS,
    "trials": Flag(
        int,
        "Model",
        "Models and settings that you tried elsewhere, for the verdict to allow for.",
        least=0,
    ),
}


def run(options: Options) -> None:
    """Say whether an edge is real, for one model, several or a grid of settings.

    A setting takes a list, 90,95, or a range with both ends, 1:10 or 90:99:0.5.
    The verdict is then on the best, and allows for the search.
    """
    job = Job.of(options, FLAGS)
    output = Destination(options)

    from aita_obs.research import auditing

    trials = job.given.get("trials", 0)
    with progress_shown() as progress:
        # Only a sweep uses workers, and a sweep may have a single setting.
        if holds_grid(job) or job.parallel:
            sweep = _sweep.run_sweep(job, progress)
            found = auditing.audit(sweep, trials=trials, progress=progress)
        else:
            market = load_market(job)
            found = auditing.audit(
                market,
                build_models(job, market),
                features=job.features,
                other=load_other(job),
                trials=trials,
                settings=plain_settings(job),
                progress=progress,
            )
    found.print(output.console)
    # The record's settings are the best row's. To be repeated, it needs the grid too.
    grid = {key: job.given[key] for key in job.given if key not in job.recipe}
    output.finish(job, found.record, lambda out, recipe: found.save(out, recipe | grid))
