"""The processes that run quantstats."""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aita_obs.core import CORES

_SCRIPT = Path(__file__).with_name("_worker.py")
# Each holds about 200 MB.
_MOST_WORKERS = 3
ANSWER = b"tearsheets: "

_waiting: "list[subprocess.Popen[bytes]]" = []


def prepare_tearsheets() -> None:
    """Start loading quantstats in the background, for a tearsheet wanted later.

    Returns at once. The process ends when this one does.
    """
    if not _waiting:
        _waiting.append(_start())


@contextmanager
def rendering(jobs: Sequence[dict[str, Any]]) -> Iterator[Callable[[], list[str]]]:
    """Start on `jobs`, and yield a function that waits for their HTML, in order.

    One worker then stays for the next call, since starting takes longer than a job.
    """
    count = min(len(jobs), CORES, _MOST_WORKERS)
    workers = [_take() for _ in range(count)]
    threads = ThreadPoolExecutor(_MOST_WORKERS)
    try:
        answers = [
            threads.submit(_ask, worker, jobs[first::count])
            for first, worker in enumerate(workers)
        ]
        yield lambda: [
            answers[n % count].result()[n // count] for n in range(len(jobs))
        ]
        if workers and answers[-1].done() and not _waiting:
            _waiting.append(workers.pop())
    finally:
        for worker in workers:
            worker.kill()
        threads.shutdown()
        for worker in workers:
            _stop(worker)


def _take() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        # Ctrl-C in an interactive session ends a waiting worker, but not its parent.
        # A forked child sees it as ended too, and so never shares its pipes.
        if (worker := _waiting.pop()).poll() is None:
            return worker
        _stop(worker)
    return _start()


def _start() -> "subprocess.Popen[bytes]":
    # A plain subprocess, unlike multiprocessing, never runs the user's script again.
    return subprocess.Popen(
        [sys.executable, "-P", str(_SCRIPT)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"MPLBACKEND": "svg", "OPENBLAS_NUM_THREADS": "1"},
    )


def _ask(worker: Any, jobs: Sequence[dict[str, Any]]) -> list[str]:
    # If it has died, what it printed says more than the broken pipe.
    with suppress(OSError):
        worker.stdin.write(json.dumps(jobs).encode() + b"\n")
        worker.stdin.flush()
    printed = b""
    for line in worker.stdout:
        if line.startswith(ANSWER):
            return list(json.loads(line.removeprefix(ANSWER)))
        printed += line
    raise RuntimeError(
        f"quantstats ended with code {worker.wait()} and made no tearsheet.\n"
        + printed.decode(errors="replace")
    )


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def _stop_waiting() -> None:
    while _waiting:
        _stop(_waiting.pop())
