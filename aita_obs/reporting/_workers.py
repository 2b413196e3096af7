"""The processes that run quantstats. Standard library only, so one can start early."""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

_SCRIPT = Path(__file__).with_name("_tearsheet_worker.py")
# Each holds about 200 MB.
_MOST_WORKERS = 4

_waiting: "list[subprocess.Popen[bytes]]" = []


def prepare_tearsheets() -> None:
    """Start loading quantstats in the background, for a tearsheet wanted later.

    Returns at once. If no tearsheet follows, the process ends when this one does.
    """
    if not _waiting:
        _waiting.append(_start())


@contextmanager
def rendering(jobs: Sequence[dict[str, Any]]) -> Iterator[Callable[[], list[str]]]:
    """Start on `jobs`, and yield a function that waits for their pages, in order."""
    count = min(len(jobs), os.cpu_count() or 1, _MOST_WORKERS)
    with ThreadPoolExecutor(_MOST_WORKERS) as threads, ExitStack() as cleanup:
        answers = []
        for first in range(count):
            worker = _take()
            cleanup.callback(worker.kill)
            answers.append(threads.submit(_ask, worker, jobs[first::count]))
        yield lambda: [
            answers[n % count].result()[n // count] for n in range(len(jobs))
        ]


def _take() -> "subprocess.Popen[bytes]":
    # Ctrl-C in an interactive session ends a waiting worker, but not its parent.
    if _waiting and _waiting[0].poll() is not None:
        _stop_waiting()
    return _waiting.pop() if _waiting else _start()


def _start() -> "subprocess.Popen[bytes]":
    # A plain subprocess, unlike multiprocessing, never runs the user's script again.
    return subprocess.Popen(
        [sys.executable, "-P", str(_SCRIPT)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"MPLBACKEND": "svg", "OPENBLAS_NUM_THREADS": "1"},
    )


def _ask(
    worker: "subprocess.Popen[bytes]", jobs: Sequence[dict[str, Any]]
) -> list[str]:
    pages, errors = worker.communicate(json.dumps(jobs).encode())
    if worker.returncode:
        raise RuntimeError(
            f"quantstats ended with code {worker.returncode} and made no tearsheet.\n"
            + errors.decode(errors="replace")
        )
    return list(json.loads(pages))


@atexit.register
def _stop_waiting() -> None:
    while _waiting:
        with _waiting.pop() as worker:
            worker.kill()
