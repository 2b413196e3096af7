"""`aita-obs alerts` and `aita-obs learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aita_obs.cli._job import Job
from aita_obs.cli._options import (
    FILES,
    INSTRUMENTS,
    MODELS,
    OUTPUT,
    READING,
    SETTINGS,
    Group,
    option,
    takes,
)
from aita_obs.cli._output import Output, progress_shown
from aita_obs.core import InputError, counted

if TYPE_CHECKING:
    import pandas as pd

_MODEL: Group = {
    **{key: MODELS[key] for key in MODELS if key not in ("positions", "veto")},
    "model": option(
        list[str],
        "Model",
        "bursts, a file that `learn` wrote, or any model of `backtest`.",
        show_default="bursts",
    ),
}
_MATCHING: Group = {
    "merge_minutes": option(
        float, "Alerts", "Flags this close are one incident.", show_default="30"
    ),
    "tolerance_minutes": option(
        float, "Alerts", "How far from an event a right alert starts.", show_default="5"
    ),
}
_ALERTS: Group = {
    "per_day": option(
        float,
        "Alerts",
        "Incidents to allow in a day, for each instrument.",
        show_default="1, or a learnt model's own threshold",
    ),
    "threshold": option(float, "Alerts", "A fixed level, in place of a budget."),
    "events": option(
        list[Path], "Alerts", "Known events to evaluate against: time and instrument."
    ),
    "markets": option(
        list[Path], "Data", "A file for each instrument, which is named after it."
    ),
    "ticks": option(list[Path], "Data", "Book updates and trades to make the bars of."),
}
_INSTRUMENTS: Group = {key: INSTRUMENTS[key] for key in ("universe", "pair", "hedge")}
# The other settings concern trading alone.
_SCORING = (
    *("start", "end", "seed", "calendar", "score_stamps", "tune"),
    *("first_fit_bars", "refit_bars", "train_bars", "predictor_refit_bars"),
)
_SETTINGS: Group = {name: SETTINGS[name] for name in _SCORING}


@takes(_MODEL, _ALERTS, _MATCHING, FILES, _INSTRUMENTS, READING, OUTPUT, _SETTINGS)
def alerts(**options: Any) -> None:
    """List a market's few most unusual incidents, and why each was raised."""
    # Alerts fill no orders, so ticks are data like any other.
    if ticks := options.pop("ticks"):
        options["data"] = [*(options["data"] or ()), *ticks]
    job, output = Job.of(options), Output(options)
    given, settings = job.given, job.settings

    from aita_obs.research import alerts as research

    # An ensemble follows its members, and stands for them.
    *others, model = job.models(default="bursts")
    if others and "ensemble" not in given:
        raise InputError("alerts takes one model. Combine several with --ensemble.")
    if "markets" in given and given.keys() & {*FILES, *_INSTRUMENTS}:
        raise InputError("--markets names all the data. Leave the other files out.")
    market = _by_file(given["markets"], job) if "markets" in given else job.market()
    with progress_shown() as progress:
        incidents = research.alerts(
            market,
            model,
            features=job.features,
            other=job.other(),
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


@takes(_MATCHING, READING)
def learn(
    markets: Annotated[
        list[Path],
        typer.Argument(help="A file for each instrument, which is named after it."),
    ],
    events: Annotated[Path, typer.Option(help="Known events: instrument and time.")],
    out: Annotated[Path, typer.Option(help="A new file for the model.")] = Path(
        "model.json"
    ),
    **options: Any,
) -> None:
    """Train a model on known events, for `alerts --model FILE` on other markets."""
    job = Job.of(options)
    if out.exists():
        raise InputError(f"{out} exists already. Pass --out a new file.")

    from aita_obs.research import alerts as research

    tables = _by_file(markets, job)
    model = research.learn(tables, events, **job.only(_MATCHING))
    figures = model.validation
    typer.echo(
        f"On groups held out of the fit, at the threshold that they chose, it caught "
        f"{figures['caught']:,} of {counted(int(figures['events']), 'event')} with "
        f"{counted(int(figures['false_alerts']), 'false alert')}: an F1 of "
        f"{figures['f1']:.2f}.\nWrote {model.save(out)}"
    )


def _by_file(paths: list[Path], job: Job) -> "dict[str, pd.DataFrame]":
    from aita_obs.market import load

    named = {path.stem: path for path in paths}
    if len(named) < len(paths):
        raise InputError("Two of the markets' files have one name. Rename one.")
    return {name: load(path, **job.only(READING)) for name, path in named.items()}
