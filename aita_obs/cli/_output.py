"""Where a command's words, progress and files go."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console

from aita_obs import reporting
from aita_obs.cli._job import Job
from aita_obs.core import InputError, Progress

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 10


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Carry on unheard: after `| head`, the reports are still wanted."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        self.quiet = True


class Output:
    """The `OUTPUT` flags. With `--json`, all else goes to standard error."""

    def __init__(self, options: Mapping[str, Any], tearsheets: bool = False) -> None:
        self.out: Path | None = options["out"]
        self.json = bool(options["json"])
        self.writes = not options["no_report"]
        self.console = _Console(stderr=self.json)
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
                _Console().on_broken_pipe()
        if job.recorded:
            job.recorded.compare_profit(_net_profits(summaries))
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


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """Show long work on standard error: a bar on a terminal, else a few lines."""
    console, started = _Console(stderr=True), time.monotonic()
    next_line = started + _SECONDS_BETWEEN_LINES
    bar: Any = None

    def report(task: str, done: int, total: int) -> None:
        nonlocal bar, next_line
        now = time.monotonic()
        if console.is_terminal and now > started + _QUIET_SECONDS:
            bar = bar or stack.enter_context(_progress_bar(console))
            bar.update(bar.task_ids[0], description=task, completed=done, total=total)
        elif now > next_line:
            next_line = now + _SECONDS_BETWEEN_LINES
            console.print(f"{task}: {done:,} of {total:,}", markup=False)

    # A result repeats its warnings as notes, which are printed with it.
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="aita_obs")
        yield report


def _progress_bar(console: Console) -> Any:
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
    )
    bar.add_task("")
    return bar
