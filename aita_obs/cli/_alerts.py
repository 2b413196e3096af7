"""`aita-obs alerts`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aita_obs.cli._flags import Flag, Flags, Options, without
from aita_obs.cli._inputs import build_models, load_market, load_other
from aita_obs.cli._job import Job
from aita_obs.cli._options import FILES, INSTRUMENTS, MODELS, OUTPUT, READING, SETTINGS
from aita_obs.cli._output import Destination
from aita_obs.cli._status import progress_shown
from aita_obs.core import InputError

if TYPE_CHECKING:
    import pandas as pd

MATCHING: Flags = {
    "merge_minutes": Flag(
        float, "Alerts", "Flags this close are one incident.", default="30"
    ),
    "tolerance_minutes": Flag(
        float, "Alerts", "How far from an event a right alert starts.", default="5"
    ),
}
# The other settings concern trading alone.
_SCORING = (
    *("start", "end", "seed", "calendar", "score_stamps", "tune"),
    *("first_fit_bars", "refit_bars", "train_bars", "predictor_refit_bars"),
)
FLAGS = {
    **without(MODELS, "positions", "veto"),
    "model": Flag(
        list[str],
        "Model",
        "bursts, a file that `learn` wrote, or any model of `backtest`.",
        default="bursts",
    ),
    **(FILES | without(INSTRUMENTS, "funding") | READING),
    "per_day": Flag(
        float,
        "Alerts",
        "Incidents to allow in a day, for each instrument.",
        default="1, or a learnt model's own threshold",
    ),
    "threshold": Flag(float, "Alerts", "A fixed level, in place of a budget."),
    "events": Flag(
        list[Path], "Alerts", "Known events to evaluate against: time and instrument."
    ),
    "markets": Flag(
        list[Path], "Data", "A file for each instrument, which is named after it."
    ),
    "ticks": Flag(list[Path], "Data", "Book updates and trades to make the bars of."),
    **(MATCHING | OUTPUT),
    **{name: SETTINGS[name] for name in _SCORING},
}


def run(options: Options) -> None:
    """List a market's few most unusual incidents, and why each was raised."""
    job, output = Job.of(_ticks_as_data(options), FLAGS), Destination(options)
    job = replace(job, given=_ticks_as_data(job.given))
    given, settings = job.given, job.settings

    from aita_obs.research import alerts as research

    if "markets" in given and given.keys() & {*FILES, *INSTRUMENTS}:
        raise InputError("--markets names all the data. Leave the other files out.")
    market = (
        load_by_file(given["markets"], job) if "markets" in given else load_market(job)
    )
    # An ensemble follows its members, and stands for them.
    *others, model = build_models(job, market, default="bursts")
    if others and "ensemble" not in given:
        raise InputError("alerts takes one model. Combine several with --ensemble.")
    with progress_shown() as progress:
        incidents = research.alerts(
            market,
            model,
            features=job.features,
            other=load_other(job),
            settings=settings,
            progress=progress,
            **job.only(["per_day", "merge_minutes"]),
        )
    report = research.alert_report(
        market, incidents, given.get("events"), **job.only(["tolerance_minutes"])
    )
    report.print(output.console)
    own = job.only([*_SCORING, "threshold"])
    output.finish(job, incidents, lambda out, recipe: report.save(out, recipe | own))


def _ticks_as_data(given: Mapping[str, Any]) -> Options:
    """Alerts fill no orders, so ticks, by flag or recipe, are data like any other."""
    options = dict(given)
    if ticks := options.pop("ticks", None):
        options["data"] = [*options.get("data", ()), *ticks]
    return options


def load_by_file(paths: list[Path], job: Job) -> "dict[str, pd.DataFrame]":
    """Load each file as an instrument that is named after it."""
    from aita_obs.market import load

    named = {path.stem: path for path in paths}
    if len(named) < len(paths):
        raise InputError("Two of the markets' files have one name. Rename one.")
    return {name: load(path, **job.only(READING)) for name, path in named.items()}
