"""Clocks, and the table that every benchmark prints."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
# On a busy machine the wall clock means nothing, and CPU time is the better guide.
CPU_TIME = bool(os.environ.get("AITA_OBS_CPU_TIME"))
# An installed package has its bytecode, as the peers do, so ours may keep it too.
_ENV = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}

# A child's peak memory starts from its parent's, so a small process starts each one.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - started
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss, code)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None

    def __str__(self) -> str:
        memory = f", {self.peak_mb:,.0f} MB" if self.peak_mb else ""
        return f"{self.seconds:.3g} s{memory}"


def time_call(
    call: Callable[[], object], repeats: int = 5, warm: bool = True
) -> Timing:
    """Return the best of `repeats`, after one untimed call that compiles kernels."""
    if warm:
        call()
    times, clock = [], time.process_time if CPU_TIME else time.perf_counter
    for _ in range(repeats):
        started = clock()
        call()
        times.append(clock() - started)
    return Timing(min(times))


def time_python(
    arguments: Sequence[object],
    repeats: int = 5,
    warm: bool = True,
    env: Mapping[str, str] | None = None,
    exit_code: int = 0,
) -> Timing:
    """Time `python ARGUMENTS` in an empty folder; memory is its largest process's."""
    runs = []
    for _ in range(warm + repeats):
        with tempfile.TemporaryDirectory() as folder:
            measured = subprocess.check_output(
                [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)],
                cwd=folder,
                env={**os.environ, **_ENV, **(env or {})},
            )
        seconds, cpu_seconds, peak, code = map(float, measured.split())
        if code != exit_code:
            raise RuntimeError(f"python {arguments} exited with {code:.0f}")
        runs.append((cpu_seconds if CPU_TIME else seconds, peak))
    seconds, peak = min(runs[warm:])
    return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def show(work: str, ours: Timing, peer: Timing | None = None, name: str = "") -> None:
    """Print one row of a Markdown table: work, ours, the peer's, and the ratio."""
    beside = f"{name} {peer} | {peer.seconds / ours.seconds:.1f}×" if peer else " | "
    print(f"| {work} | {ours} | {beside.strip()} |", flush=True)
