"""`aita-obs learn`."""

from pathlib import Path

from aita_obs.cli._alerts import MATCHING, load_by_file
from aita_obs.cli._flags import Flag, Options
from aita_obs.cli._job import Job
from aita_obs.cli._options import READING
from aita_obs.core import InputError, counted

FLAGS = {
    "markets": Flag(
        list[Path],
        "Data",
        "A file for each instrument, which is named after it.",
        positional=True,
    ),
    "events": Flag(
        list[Path], "Data", "Known events: instrument and time.", required=True
    ),
    **READING,
    **MATCHING,
    "out": Flag(Path, "Output", "A new file for the model.", default="model.json"),
}


def run(options: Options) -> None:
    """Train a model on known events, for `alerts --model FILE` on other markets."""
    if "markets" not in options:
        raise InputError(
            "Name the markets' files first, as in `learn A.csv B.csv --events FILE`, "
            "since --events takes every file that follows it."
        )
    job, out = Job(options), options.get("out", Path("model.json"))
    if out.exists():
        raise InputError(f"{out} exists already. Pass --out a new file.")

    from aita_obs.research import alerts as research

    tables = load_by_file(options["markets"], job)
    model = research.learn(tables, options["events"], **job.only(MATCHING))
    figures = model.validation
    print(
        f"On groups held out of the fit, at the threshold that they chose, it caught "
        f"{figures['caught']:,} of {counted(int(figures['events']), 'event')} with "
        f"{counted(int(figures['false_alerts']), 'false alert')}: an F1 of "
        f"{figures['f1']:.2f}.\nWrote {model.save(out)}"
    )
