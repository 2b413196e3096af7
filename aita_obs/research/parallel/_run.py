"""Compute the parts of a job, wherever the user asks."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from aita_obs.core import InputError, Progress, each_in_threads, no_progress

_Shared = TypeVar("_Shared")
_Part = TypeVar("_Part")
_Value = TypeVar("_Value")


def run_parts(
    function: Callable[[_Shared, _Part], _Value],
    shared: _Shared,
    parts: Iterable[_Part],
    *,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoint: str | Path | None = None,
    progress: Progress = no_progress,
    task: str = "Computing",
    threads: int = 1,
) -> list[_Value]:
    """Return `function(shared, part)` for each part, in order.

    Parameters
    ----------
    function : callable
        It must depend on its arguments alone, and leave `shared` as it is.
    shared
        Sent to each worker once.
    jobs : int, optional
        Local processes; -1 for one a core. By default, this process does the work.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address.
    checkpoint : path, optional
        A folder for finished parts. One is reused only for the same `function`,
        `shared`, part and code. Nothing shows what a user's own function or class
        depends on, so a part that holds one is always computed, and one in `shared`
        has that effect on all. Values may be made of numbers, text, times, lists,
        tuples, dicts, arrays, DataFrames, Series, and this package's dataclasses and
        errors.
    task : str
        What `progress` calls the work.
    threads : int
        For work in this process that releases the GIL.
    """
    check_workers(jobs, scheduler)
    waiting = dict(enumerate(parts))
    total, done, store = len(waiting), dict[int, _Value](), None
    if checkpoint is not None:
        from aita_obs.research.parallel._checkpoint import Checkpoint

        store = Checkpoint(checkpoint, (function, shared), waiting)
        done = store.finished()
        waiting = {place: waiting[place] for place in waiting if place not in done}

    progress(task, len(done), total)
    if scheduler is not None and waiting:
        from aita_obs.research.parallel._workers import on_cluster

        arriving = on_cluster(function, shared, waiting, scheduler)
    elif jobs not in (None, 1) and len(waiting) > 1:
        from aita_obs.research.parallel._workers import on_cores

        arriving = on_cores(function, shared, waiting, jobs)
    else:
        arriving = _here(partial(function, shared), waiting, threads)
    with closing(arriving):
        for place, value in arriving:
            if store:
                store.save(place, value)
            done[place] = value
            progress(task, len(done), total)
    return [done[place] for place in range(total)]


def check_workers(jobs: Any, scheduler: Any) -> None:
    """Raise `InputError` unless the two say where to work."""
    if jobs is None:
        return
    if scheduler is not None:
        raise InputError(
            "jobs counts local processes, and a scheduler has its own workers. "
            "Leave one of the two out."
        )
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or not jobs:
        raise InputError(
            f"jobs must be a number of processes, or -1 for one a core, got {jobs!r}."
        )


def _here(
    compute: Callable[[_Part], _Value], parts: Mapping[int, _Part], threads: int
) -> Generator[tuple[int, _Value], None, None]:
    with closing(each_in_threads(compute, list(parts.values()), threads)) as values:
        yield from zip(parts, values, strict=True)
