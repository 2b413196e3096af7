"""The `aita-obs` command."""

import gc
import inspect
import io
import os
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NoReturn

import aita_obs
from aita_obs.cli._flags import parse
from aita_obs.core import InputError, choose

COMMANDS = (
    *("backtest", "sweep", "audit", "alerts", "learn", "simulate", "inspect"),
    *("fetch", "record", "live", "study lob", "study etp"),
)
"""Each has a module of its name, with its `FLAGS` and a `run` that takes their values.

The docstring of `run` is the command's help, and what it returns is the exit code.
"""

_BAD_INPUT, _INTERRUPTED = 2, 130


def module_of(command: str) -> ModuleType:
    return import_module(f"aita_obs.cli._{command.replace(' ', '_')}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code: 2 for bad input."""
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except BrokenPipeError:
        # The reader has seen enough, as with `| head`.
        return 1
    except OSError as error:
        # Reading and writing files have messages of their own; this is what is left.
        with suppress(OSError):
            print(
                f"Error: Cannot use {error.filename or 'the output'}: "
                f"{error.strerror or error}. See that it is open and has room.",
                file=sys.stderr,
            )
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    except SystemExit as stop:
        return int(stop.code or 0)


def run(argv: Sequence[str] | None = None) -> NoReturn:
    """Run a command as a process of its own."""
    # Without standard error, `print` would mix notes into the JSON on standard output.
    sys.stderr = sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)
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


def _dispatch(words: list[str]) -> int:
    n_words = 2 if words[:1] == ["study"] else 1
    if words[:1] == ["--version"]:
        print(f"aita-obs {aita_obs.__version__}")
        return 0
    if len(words) < n_words or words[n_words - 1] in ("-h", "--help"):
        print(_overview())
        return _BAD_INPUT if len(words) < n_words else 0
    name = choose("command", " ".join(words[:n_words]), COMMANDS)
    command = module_of(name)
    about = inspect.getdoc(command.run) or ""
    options = parse(f"aita-obs {name}", about, command.FLAGS, words[n_words:])
    return command.run(options) or 0


def _overview() -> str:
    lines = ["usage: aita-obs COMMAND [FLAGS]", "", aita_obs.__doc__ or "", ""]
    wrapper = textwrap.TextWrapper(79, "", " " * 13, break_on_hyphens=False)
    for name in COMMANDS:
        summary = (module_of(name).run.__doc__ or "").partition("\n")[0]
        lines += wrapper.wrap(f"  {name:11}{summary}")
    last = "`aita-obs COMMAND --help` lists its flags, and --version shows the version."
    return "\n".join([*lines, "", last])
