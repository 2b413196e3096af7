"""`aita-obs sweep`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aita_obs import reporting
from aita_obs.cli._flags import Flag, Options, without
from aita_obs.cli._grid_flags import grid_of
from aita_obs.cli._inputs import build_models, load_market, load_other
from aita_obs.cli._job import Job
from aita_obs.cli._options import BACKTEST, FILES, setting_flags
from aita_obs.cli._output import Destination
from aita_obs.cli._status import progress_shown
from aita_obs.core import InputError, Progress, Settings

if TYPE_CHECKING:
    from aita_obs.research.sweeping import Sweep

FLAGS = {
    **without(BACKTEST, "percentiles"),
    "markets": Flag(list[Path], "Data", "Several markets, each a file or a folder."),
    **setting_flags(as_text=True),
}


def run(options: Options) -> None:
    """Backtest every combination of settings, models and markets.

    A setting takes a list, 90,95, or a range with both ends, 1:10 or 90:99:0.5.
    With --out, an interrupted sweep resumes when it is run again.
    """
    job, output = Job.of(options, FLAGS), Destination(options)
    parts = output.out / reporting.PARTS if output.out else None
    with progress_shown() as progress:
        found = run_sweep(job, progress, parts)
    found.print(output.console)

    def save(out: Path | None, recipe: Any) -> Path:
        with progress_shown() as progress:
            return found.save(out, recipe, progress=progress)

    output.finish(job, found.table, save)
    if parts:
        shutil.rmtree(parts, ignore_errors=True)


def run_sweep(job: Job, progress: Progress, checkpoint: Path | None = None) -> "Sweep":
    """Run the sweep that a command's flags and recipe describe."""
    from aita_obs.research import sweeping

    grid = grid_of(job)
    # A grid that is too large is refused before any file is read.
    checked = sweeping.Grid.of(Settings(), grid)
    # Without data, the simulated market takes the first seed.
    plain = {key: job.given[key] for key in job.given if key not in Settings.rules()}
    inputs = replace(job, given=plain | {"seed": checked.values.get("seed", [0])[0]})
    market = _markets(inputs) if "markets" in plain else load_market(inputs)
    return sweeping.sweep(
        market,
        build_models(inputs, market),
        features=job.features,
        other=load_other(inputs),
        checkpoint=checkpoint,
        progress=progress,
        **job.parallel,
        **grid,
    )


def _markets(job: Job) -> dict[str, Any]:
    if job.given.keys() & {*FILES, "universe", "pair", "ticks"}:
        raise InputError(
            "--data, --book, --trades, --ticks, --universe and --pair describe one "
            "market, and --markets several. Leave one kind out."
        )
    paths = [*dict.fromkeys(map(Path, job.given["markets"]))]
    distinct = len({path.stem for path in paths}) == len(paths)
    return {
        path.stem if distinct else str(path): load_market(
            Job({**job.given, "data": [path]})
        )
        for path in paths
    }
