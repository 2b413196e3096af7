"""`aita-obs study etp`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from aita_obs.cli._flags import Flag, Flags, Options
from aita_obs.cli._inputs import load_other
from aita_obs.cli._job import Job
from aita_obs.cli._options import FILES, MODELS, OUTPUT, PARALLEL, READING, SETTINGS
from aita_obs.cli._output import Destination
from aita_obs.cli._recipe import as_list
from aita_obs.cli._status import progress_shown
from aita_obs.core import InputError

_DATA: Flags = {
    "data": Flag(
        list[Path],
        "Data",
        "A file for each instrument, or one folder of them. Without data, four "
        "simulated listings.",
    ),
    "other": Flag(list[Path], "Data", "A second listing of the first instrument."),
    "symbol": Flag(
        list[str], "Data", "Take only this instrument of a file that holds several."
    ),
}
_INSTRUMENTS: Flags = {
    "calendar": Flag(
        list[str], "Instruments", "Exchange sessions: XNYS for all, or NAME=XETR."
    ),
    "venue": Flag(list[str], "Instruments", "Where one is listed, as NAME=Xetra."),
    "pair": Flag(
        list[str],
        "Instruments",
        "Two listings of one asset, as A,B.",
        default="by name or correlation",
    ),
    "select": Flag(
        int, "Instruments", "How many of the most active to analyse.", default="4"
    ),
}
_MODEL: Flags = {
    "p": Flag(float, "Model", "The share of bars that are extreme.", default="0.01"),
    "n": Flag(int, "Model", "Returns in each rolling window.", default="1440"),
    "K": Flag(int, "Model", "Bars that a fall has to recover in.", default="10"),
    "c": Flag(float, "Model", "The share regained in a recovery.", default="0.3"),
    "classifier": Flag(
        list[str], "Model", "LR, RF, XGBoost or LightGBM.", default="all four"
    ),
    "strategy": MODELS["strategy"],
}
_SETTINGS = {key: SETTINGS[key] for key in ("break_intervals", "seed")}
_PASSED = ("calendar", "venue", "select", "p", "n", "K", "c", *_SETTINGS, *PARALLEL)
FLAGS = FILES | READING | _DATA | _INSTRUMENTS | _MODEL | OUTPUT | PARALLEL | _SETTINGS


def run(options: Options) -> None:
    """The ETP paper's tables and figures, on any set of instruments."""
    job = replace(Job.of(options, FLAGS), fingerprints_bars=False)
    given, output = job.given, Destination(options)

    from aita_obs.studies.etp import study_etp

    keywords = job.only(_PASSED)
    if "classifier" in given:
        words = map(str, as_list(given["classifier"]))
        keywords["classifiers"] = [name for word in words for name in word.split(",")]
    instruments, pairs = _instruments(job)
    with progress_shown() as progress:
        study = study_etp(
            instruments, pairs=pairs or None, progress=progress, **keywords
        )
    study.print(output.console)
    output.finish(
        job,
        {"simulated": study.simulated, "notes": study.notes, **study.tables},
        study.save,
    )


def _instruments(job: Job) -> tuple[dict[str, Any] | None, list[Any]]:
    """Return a way to load each instrument, and the pairs that were named."""
    from aita_obs.market import load
    from aita_obs.studies.etp import read_instruments

    given, pairs = job.given, as_list(job.given.get("pair"))
    reading = job.only(READING)
    if not job.has_data:
        if unused := [*reading, *given.keys() & {"other"}]:
            raise InputError(f"--{unused[0]} is for your own files. Pass --data too.")
        return None, pairs
    symbols, data = as_list(reading.pop("symbol", None)), given.get("data", [])
    if ticks := job.only(["book", "trades"]):
        if len(data) > 1 or len(symbols) > 1:
            raise InputError(
                "--book and --trades make one instrument. To study several, load each "
                "with ao.load and pass them to ao.study_etp."
            )
        name = Path([*data, *ticks.get("trades", ()), *ticks.get("book", ())][0]).stem
        symbol = next(iter(symbols), None)
        instruments: dict[str, Any] = {
            name.removesuffix("_trades").removesuffix("_book"): partial(
                load, *data, symbol=symbol, **ticks, **reading
            )
        }
    else:
        instruments = read_instruments(data, symbols, **reading)
    if "other" in given:
        name = given["other"][0].stem
        name += " (other)" * (name in instruments)
        pairs.insert(0, (next(iter(instruments)), name))
        instruments[name] = partial(load_other, job)
    return instruments, pairs
