"""`aita-obs study etp`."""

from functools import partial
from pathlib import Path
from typing import Any

from aita_obs.cli._job import Job
from aita_obs.cli._options import (
    FILES,
    MODELS,
    OUTPUT,
    PARALLEL,
    READING,
    SETTINGS,
    Group,
    option,
    takes,
)
from aita_obs.cli._output import Output, progress_shown
from aita_obs.cli._recipe import listed
from aita_obs.core import InputError

_DATA: Group = {
    "data": option(
        list[Path],
        "Data",
        "A file for each instrument, or one folder of them. Without data, four "
        "simulated listings.",
    ),
    "other": option(list[Path], "Data", "A second listing of the first instrument."),
    "symbol": option(
        list[str], "Data", "Take only this instrument of a file that holds several."
    ),
}
_INSTRUMENTS: Group = {
    "calendar": option(
        list[str], "Instruments", "Exchange sessions: XNYS for all, or NAME=XETR."
    ),
    "venue": option(list[str], "Instruments", "Where one is listed, as NAME=Xetra."),
    "pair": option(
        list[str],
        "Instruments",
        "Two listings of one asset, as A,B.",
        show_default="by name or correlation",
    ),
    "select": option(
        int, "Instruments", "How many of the most active to analyse.", show_default="4"
    ),
}
_MODEL: Group = {
    "p": option(
        float,
        "Model",
        "The share of bars that are extreme.",
        "--p",
        show_default="0.01",
    ),
    "n": option(
        int, "Model", "Returns in each rolling window.", "--n", show_default="1440"
    ),
    "K": option(
        int, "Model", "Bars that a fall has to recover in.", "--K", show_default="10"
    ),
    "c": option(
        float, "Model", "The share regained in a recovery.", "--c", show_default="0.3"
    ),
    "classifier": option(
        list[str], "Model", "LR, RF, XGBoost or LightGBM.", show_default="all four"
    ),
    "strategy": MODELS["strategy"],
}
_SETTINGS = {key: SETTINGS[key] for key in ("break_intervals", "seed")}
_PASSED = ("calendar", "venue", "select", "p", "n", "K", "c", *_SETTINGS, *PARALLEL)


@takes(FILES, READING, _DATA, _INSTRUMENTS, _MODEL, OUTPUT, PARALLEL, _SETTINGS)
def etp(**options: Any) -> None:
    """The ETP paper's tables and figures, on any set of instruments."""
    job, output = Job.of(options), Output(options)
    given = job.given

    from aita_obs.studies.etp import study_etp

    keywords = job.only(_PASSED)
    if "classifier" in given:
        words = map(str, listed(given["classifier"]))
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

    given, pairs = job.given, listed(job.given.get("pair"))
    reading = job.only(READING)
    if not job.has_data:
        if unused := [*reading, *given.keys() & {"other"}]:
            raise InputError(f"--{unused[0]} is for your own files. Pass --data too.")
        return None, pairs
    symbols, data = listed(reading.pop("symbol", None)), given.get("data", [])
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
        instruments[name] = job.other
    return instruments, pairs
