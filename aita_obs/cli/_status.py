"""Telling how long work is going: one line that changes, or a line now and then."""

import os
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from rich.console import Console, RenderableType
from rich.text import Text

from aita_obs import reporting
from aita_obs.core import Progress

if TYPE_CHECKING:
    import rich.live
    import rich.progress

_QUIET_SECONDS = 0.5


class LastingConsole(Console):
    """A console whose command outlives its reader."""

    def on_broken_pipe(self) -> None:
        """Carry on unheard: after `| head`, the reports are still wanted."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        self.quiet = True


class StatusLine:
    """A terminal's last line, which is gone at the end of a `with` block.

    Elsewhere, as in a log file, a status is an ordinary line, and most are left out.
    """

    def __init__(self, console: Console, seconds_between_lines: float = 10) -> None:
        self._console, self._seconds_between_lines = console, seconds_between_lines
        self._started = self._last_line = time.monotonic()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):
            self._stack.close()

    def say(self, sentence: str) -> None:
        """Print a line that stays, above the status."""
        self._last_line = time.monotonic()
        # A closed terminal is no reason to stop recording or trading.
        with suppress(OSError):
            self._console.print(Text(reporting.show(sentence)), soft_wrap=True)

    def update(self, status: str, *, always: bool = False) -> None:
        """Replace the status. Off a terminal, print it if a line is due or `always`."""
        if self._console.is_terminal:
            self._draw(Text(reporting.show(status)))
        elif always or time.monotonic() > self._last_line + self._seconds_between_lines:
            self.say(status)

    def progress(self, task: str, done: int, total: int) -> None:
        if not self._console.is_terminal:
            self.update(f"{task}: {done:,} of {total:,}")
        elif time.monotonic() > self._started + _QUIET_SECONDS:
            bar = self._bar
            bar.update(bar.task_ids[0], description=task, completed=done, total=total)
            self._draw(bar if done < total else "")

    def _draw(self, status: RenderableType) -> None:
        with suppress(OSError):
            self._live.update(status)

    @cached_property
    def _live(self) -> "rich.live.Live":
        from rich.live import Live

        # Standard output may be taking JSON meanwhile.
        live = Live(console=self._console, transient=True, redirect_stdout=False)
        return self._stack.enter_context(live)

    @cached_property
    def _bar(self) -> "rich.progress.Progress":
        from rich import progress

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=self._console,
        )
        bar.add_task("")
        return bar


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """Show the progress of a library call on standard error."""
    # A result repeats its warnings as notes, which are printed with it.
    with StatusLine(LastingConsole(stderr=True)) as status, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="aita_obs")
        yield status.progress
