"""The `aita-obs` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Annotated, NoReturn

import typer

from aita_obs import __version__
from aita_obs.cli._alerts import alerts, learn
from aita_obs.cli._audit import audit
from aita_obs.cli._backtest import backtest
from aita_obs.cli._fetch import fetch
from aita_obs.cli._inspect import inspect
from aita_obs.cli._live import live
from aita_obs.cli._record import record
from aita_obs.cli._simulate import simulate
from aita_obs.cli._study_etp import etp
from aita_obs.cli._study_lob import lob
from aita_obs.cli._sweep import sweep
from aita_obs.core import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)
app.command()(backtest)
app.command()(sweep)
app.command()(audit)
app.command()(alerts)
app.command()(learn)
app.command()(simulate)
app.command()(inspect)
app.command()(fetch)
app.command()(record)
app.command()(live)
study = typer.Typer(no_args_is_help=True, help="Rerun a paper's analyses on your data.")
study.command()(lob)
study.command()(etp)
app.add_typer(study, name="study")

_MANY_FILES = (
    "--data",
    "--book",
    "--trades",
    "--scores",
    "--other",
    "--replay",
    "--markets",
    "--universe",
    "--pair",
    "--funding",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"aita-obs {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Show the version."),
    ] = False,
) -> None:
    """Does this anomaly score make money after costs, without seeing the future?"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code: 2 for bad input."""
    words = _repeat_flags(sys.argv[1:] if argv is None else argv)
    try:
        _app_for(words)(words, prog_name="aita-obs")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        return 2
    except OSError as error:
        # Reading and writing files have messages of their own; this is what is left.
        with suppress(OSError):
            typer.echo(
                f"Error: Cannot use {error.filename or 'the output'}: "
                f"{error.strerror or error}. See that it is open and has room.",
                err=True,
            )
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def run(argv: Sequence[str] | None = None) -> NoReturn:
    """Run a command as a process of its own."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Arrow's own allocator reserves tens of megabytes that a short run never uses.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing pandas and numba makes a million lasting objects. At the usual rate the
    # collector would walk them again and again, and once more at exit.
    gc.set_threshold(500_000)
    code = main(argv)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would try again as it exits, and print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    sys.exit(code)


def _app_for(words: list[str]) -> typer.Typer:
    """Leave out the commands that were not named, as typer builds every one's flags."""
    named = [
        command
        for command in app.registered_commands
        if command.callback and [command.callback.__name__] == words[:1]
    ]
    if not named:
        return app
    narrowed = copy(app)
    narrowed.registered_commands, narrowed.registered_groups = named, []
    return narrowed


def _repeat_flags(argv: Sequence[str]) -> list[str]:
    """Turn `--data a b`, which a shell's wildcard makes, into `--data a --data b`."""
    words: list[str] = []
    for word in argv:
        # For `fetch`, --trades and --funding take no value, so another flag may follow.
        is_another_file = len(words) > 1 and not any(
            each.startswith("-") for each in (words[-1], word)
        )
        if is_another_file and words[-2] in _MANY_FILES:
            words.append(words[-2])
        words.append(word)
    return words
