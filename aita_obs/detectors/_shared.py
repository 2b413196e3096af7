"""Let detectors that are fitted in turn on equal rows reuse each other's work."""

import threading
from typing import Any

import numpy as np

_latest = threading.local()


def shared_work(rows: np.ndarray, purpose: str) -> dict[Any, Any]:
    """Return a place for what was worked out from `rows`, with their copy as "rows".

    Each thread remembers one table for each purpose, so memory stays bounded. What is
    kept must depend on the rows and its key alone, and never be changed.
    """
    work: dict[Any, Any] = getattr(_latest, purpose, {})
    if not work or not np.array_equal(work["rows"], rows):
        work = {"rows": rows.copy()}
        setattr(_latest, purpose, work)
    return work


def forget_shared_work() -> None:
    """Free what this thread remembers, so that its next fit starts from nothing."""
    vars(_latest).clear()
