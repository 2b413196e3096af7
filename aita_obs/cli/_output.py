"""Where a command's words and files go."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from aita_obs import reporting
from aita_obs.cli._job import Job
from aita_obs.cli._status import LastingConsole
from aita_obs.core import InputError


class Destination:
    """The `OUTPUT` flags. With `--json`, all else goes to standard error."""

    def __init__(self, options: Mapping[str, Any], tearsheets: bool = False) -> None:
        self.out: Path | None = options.get("out")
        self.json = bool(options.get("json"))
        self.writes = not options.get("no_report")
        self.console = LastingConsole(stderr=self.json)
        if self.json and sys.stdout is None:
            raise InputError("--json prints to standard output, which is closed.")
        if self.out and not self.writes:
            raise InputError("--no-report writes nothing to --out. Leave one out.")
        if self.writes:
            reporting.check_output(self.out)
            if tearsheets:
                reporting.prepare_tearsheets()

    def finish(
        self, job: Job, summaries: Any, save: Callable[[Path | None, Any], Path]
    ) -> None:
        """Print the JSON, call `save` with the folder and the recipe, and say where."""
        if self.json:
            try:
                sys.stdout.writelines(reporting.json_pieces(summaries))
                print(flush=True)
            except BrokenPipeError:
                LastingConsole().on_broken_pipe()
        if job.earlier:
            job.earlier.compare_profit(_net_profits(summaries))
        if not job.has_data:
            self.say(
                "For real data, pass --data bars.csv, or --book FILE --trades FILE."
            )
        if self.writes:
            self.say(f"Wrote {save(self.out, job.recipe) / 'report.html'}")

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, soft_wrap=True)


def _net_profits(summaries: Any) -> list[float]:
    """Return each run's net profit, from one summary, a list of them or a table."""
    if isinstance(summaries, list):
        return [row["net_profit"] for row in summaries if "net_profit" in row]
    profits = summaries.get("net_profit", [])
    return [profits] if isinstance(profits, float) else list(profits)
