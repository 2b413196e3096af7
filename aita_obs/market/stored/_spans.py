"""The stretches of time that a folder covers. Between them lie its outages."""

from collections.abc import Iterable

import numpy as np

Span = tuple[int, int]
"""A start and an exclusive end, in milliseconds since 1970 UTC."""

_MOST_MISSED = 0.1


def spans_joined(spans: Iterable[Span]) -> list[Span]:
    """Return sorted spans, with those that touch or overlap made one."""
    joined: list[Span] = []
    for start, end in sorted(map(tuple, spans)):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


def spans_missing(covered: Iterable[Span], start: int, end: int) -> list[Span]:
    """Return the parts of `start` to `end` that lie outside sorted spans."""
    missing = []
    for first, last in [*covered, (end, end)]:
        if start < min(first, end):
            missing.append((start, min(first, end)))
        start = max(start, last)
    return missing


def wholly_covered(
    opens: np.ndarray, interval_ms: int, covered: list[Span]
) -> np.ndarray:
    """Mark the bars, opening at these milliseconds, that lie inside one span."""
    starts, ends = np.array([(-(2**62), -(2**62)), *covered]).T
    latest = starts.searchsorted(opens, side="right") - 1
    return np.asarray(opens + interval_ms <= ends[latest])


def cut_by_outage(
    opens: np.ndarray, interval_ns: int, covered: list[Span]
) -> np.ndarray:
    """Mark the bars that lost over a tenth of their time to an outage.

    Their volume is too low and their close too early, which looks like an anomaly.
    """
    if len(covered) < 2:
        return np.zeros(len(opens), dtype=bool)
    edges = np.ravel(covered)[1:-1].reshape(-1, 2)
    lost = np.cumsum(edges[:, 1] - edges[:, 0])
    at_edges = np.column_stack([np.append(0, lost[:-1]), lost]).ravel()
    at_open, at_close = (
        np.interp(time // 10**6, edges.ravel(), at_edges)
        for time in (opens, opens + interval_ns)
    )
    return np.asarray((at_close - at_open) * 10**6 > _MOST_MISSED * interval_ns)
