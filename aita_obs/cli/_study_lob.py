"""`aita-obs study lob`."""

from aita_obs.cli._flags import Options, without
from aita_obs.cli._inputs import build_models, load_market
from aita_obs.cli._job import Job
from aita_obs.cli._options import BACKTEST, INSTRUMENTS, MODELS
from aita_obs.cli._output import Destination
from aita_obs.cli._status import progress_shown

_BEYOND_DETECTORS = MODELS.keys() - {"model", "params", "strategy"}
FLAGS = without(BACKTEST, *_BEYOND_DETECTORS, *INSTRUMENTS)


def run(options: Options) -> int:
    """The order-book paper's tables and figures, with and without look-ahead."""
    job = Job.of(options, FLAGS)
    settings, output = job.settings, Destination(options)

    from aita_obs.studies.lob import study_lob

    with progress_shown() as progress:
        study = study_lob(
            load_market(job),
            build_models(job, default="all"),
            percentiles=job.percentiles,
            settings=settings,
            progress=progress,
            **job.parallel,
        )
    study.print(output.console)
    output.finish(job, study.table, study.save)
    # On long data some detectors cannot fit the whole sample. The report says which,
    # and that is a limit of the paper's protocol, not a failure of the study.
    causal = study.table.query("protocol == 'causal'")
    return 1 if causal["error"].notna().any() else 0
