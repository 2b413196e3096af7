"""What the user knows about prices that the data leaves open."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, tzinfo
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._interval import DAY_NS
from aita_obs.market._wording import flag
from aita_obs.market._zones import from_wall_clock

Times: TypeAlias = str | date | Sequence[str | date]
Splits: TypeAlias = Mapping[Any, float | str] | str | Sequence[str]

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Corrections:
    """The keywords of `load` that settle splits, doubtful moves and bad bars."""

    def __init__(
        self,
        adjust: str = "auto",
        splits: Splits | None = None,
        real_moves: Times | None = None,
        bad_bars: Times | None = None,
    ) -> None:
        self.adjust = choose("adjust", adjust, ("auto", "always", "never"))
        if isinstance(splits, Mapping):
            splits = [f"{time}={ratio}" for time, ratio in splits.items()]
        self.splits = dict(map(_time_and_ratio, _texts(splits)))
        self.real_moves, self.bad_bars = _texts(real_moves), _texts(bad_bars)
        for text in (*self.splits, *self.real_moves, *self.bad_bars):
            time_span(text, None)


def time_span(text: str, zone: tzinfo | None) -> tuple[int, int]:
    """Return the first and last nanosecond of a day, a stamp, or two joined by `/`."""
    if text == "all":
        return -(2**63), 2**63 - 1
    first, _, last = text.partition("/")
    if _DATE.fullmatch(last := last or first):
        return _stamp(first, zone), _stamp(last, zone, DAY_NS) - 1
    return _stamp(first, zone), _stamp(last, zone)


def named_bars(time: np.ndarray, texts: Iterable[str], zone: tzinfo) -> np.ndarray:
    """Mark the bars that open on any of these days, stamps or ranges."""
    named = np.zeros(len(time), dtype=bool)
    for text in texts:
        first, last = time_span(text, zone)
        named[time.searchsorted(first) : time.searchsorted(last, "right")] = True
    return named


def bar_name(stamp: int, interval_ns: int, zone: tzinfo) -> str:
    """Write a bar's time as `time_span` reads it."""
    local = pd.Timestamp(stamp, tz="UTC").tz_convert(zone)
    if interval_ns >= DAY_NS:
        return str(local.date())
    return re.sub(r"(:00)?\+00:00$", "", str(local))


def _stamp(text: str, zone: tzinfo | None, later_ns: int = 0) -> int:
    try:
        if not _DATE.match(text):
            raise ValueError(text)
        stamp = pd.Timestamp(text).as_unit("ns")
    except ValueError:
        raise InputError(
            f"{text!r} names no bar. Write a day as 2024-03-13, a time as "
            "2024-03-13T09:30, and a range as 2024-03-13/2024-03-15."
        ) from None
    if stamp.tz or zone is None:
        return int(stamp.value)
    return int(from_wall_clock(np.array([stamp.value + later_ns]), zone)[0])


def _texts(given: object) -> list[str]:
    if given is None:
        return []
    items = given if pd.api.types.is_list_like(given) else [given]
    parts = (part for item in items for part in str(item).split(","))  # type: ignore[attr-defined]
    return [part.strip() for part in parts if part.strip()]


def _time_and_ratio(text: str) -> tuple[str, float]:
    found = re.fullmatch(r"(\d.*?) *= *(\d*\.?\d+)(?:[:/](\d*\.?\d+))?", text)
    if not found or not float(found[2]) or not float(found[3] or 1):
        raise InputError(
            "splits must pair a day with the new shares for each old one, got "
            f"{text!r}. Pass {flag('splits', '2020-08-31=4')}, or 1:10 for 1 in 10."
        )
    return found[1], float(found[2]) / float(found[3] or 1)
