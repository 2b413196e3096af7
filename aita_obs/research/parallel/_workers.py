"""Other processes: joblib's on this machine, or Dask's on any."""

import os
import pickle
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import joblib

from aita_obs import __version__
from aita_obs.core import InputError

PATIENCE_SECONDS = 10
_WATCH_SECONDS = 0.5
_Arriving = Generator[tuple[int, Any], None, None]


def on_cores(
    function: Callable[..., Any], shared: Any, parts: Mapping[int, Any], jobs: Any
) -> _Arriving:
    """Yield each part's place and value as local processes finish them."""
    parallel = joblib.Parallel(
        min(joblib.effective_n_jobs(jobs), len(parts)),
        return_as="generator_unordered",
        backend="loky",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with_parent,
        initargs=(os.getpid(),),
    )
    # joblib sends every argument with every call, so the shared one goes by file.
    with tempfile.TemporaryDirectory(prefix="aita-obs-") as folder:
        path = Path(folder, "shared")
        path.write_bytes(_packed((function, shared)))
        call = joblib.delayed(_compute_from_file)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
                yield from parallel(call(path, *each) for each in parts.items())
        finally:
            _read.cache_clear()


def _end_with_parent(parent: int) -> None:
    """Make this worker stop once its parent is gone: a killed one cannot tell it to."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    # Only POSIX gives an orphan a new parent.
    if os.name == "posix" and os.getpid() != parent:
        threading.Thread(target=watch, daemon=True).start()


def _compute_from_file(path: Path, place: int, part: Any) -> tuple[int, Any]:
    function, shared = _read(path)
    return place, function(shared, part)


@lru_cache(maxsize=1)
def _read(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _packed(value: Any) -> bytes:
    # Plain pickle cannot carry a lambda, or a function defined in a notebook.
    wrapped = joblib.wrap_non_picklable_objects(value, keep_wrapper=False)
    try:
        return pickle.dumps(wrapped, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The work cannot be sent to another process: {error}. Leave out jobs and "
            "scheduler, or pass the model's scores as a Series."
        ) from error


def on_cluster(
    function: Callable[..., Any], shared: Any, parts: Mapping[int, Any], scheduler: Any
) -> _Arriving:
    """Yield each part's place and value as a cluster's workers finish them."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install it with: pip install 'aita-obs[dask]'"
        ) from None
    from distributed.client import FutureCancelledError

    with _client(distributed, scheduler) as client:
        # Every worker gets a copy, so the job outlives all but the last of them.
        parcel = _Parcel(_packed((function, shared)))
        job = client.scatter(parcel, broadcast=True, hash=False, direct=False)
        name = f"aita-obs-{os.urandom(8).hex()}"
        futures = [
            client.submit(_compute, job, place, _packed(part), key=f"{name}-{place}")
            for place, part in parts.items()
        ]
        try:
            for future in distributed.as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
                yield future.result()
        except (distributed.KilledWorker, FutureCancelledError) as error:
            raise InputError(
                f"The cluster lost the work: {error} See that its workers are running "
                "and have memory enough. With a checkpoint, a second run resumes."
            ) from error
        finally:
            if client.status == "running":
                client.cancel(futures)


class _Parcel:
    """Bytes that a worker unpacks once, and that Dask does not look into."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self.packed,)

    @cached_property
    def contents(self) -> Any:
        return pickle.loads(self.packed)


def _compute(job: _Parcel, place: int, part: bytes) -> tuple[int, Any]:
    function, shared = job.contents
    return place, function(shared, pickle.loads(part))


@contextmanager
def _client(distributed: Any, scheduler: Any) -> Iterator[Any]:
    if isinstance(scheduler, distributed.Client):
        yield _checked(scheduler)
        return
    try:
        client = distributed.Client(
            str(scheduler), timeout=PATIENCE_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}: {error}. Start one with "
            "`dask scheduler`, and pass the address it prints, as tcp://HOST:8786."
        ) from None
    with client:
        yield _checked(client)


def _checked(client: Any) -> Any:
    address = client.scheduler.address
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The scheduler has no workers. Start some with `dask worker {address}`."
        ) from None
    # A lambda travels whole, so it runs even where the package is missing.
    versions = client.run(lambda: __import__("aita_obs").__version__, on_error="return")
    for worker, found in versions.items():
        if isinstance(found, str | ImportError) and found != __version__:
            raise InputError(
                f"The worker at {worker} lacks aita_obs {__version__} (it has: "
                f"{found}). Install the same version on every worker."
            )
    return client
