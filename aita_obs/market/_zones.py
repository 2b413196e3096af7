"""Time zones: by name, and as a table's stamps show them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from aita_obs.core import InputError

_OFFSET = r"(?:UTC|GMT)?([-+])(\d\d):?([0-5]\d)?"
_ZONE_OF_STAMP = re.compile(rf":\d\d(?:[.,]\d+)?\s*(?:{_OFFSET}|(\w+/[\w/-]+))\s*$")
_STAMPS_SAMPLED = 100
# Many zones change their clocks alike. These are the names that traders expect.
_EXCHANGE_ZONES = (
    "America/New_York",
    "America/Chicago",
    "America/Los_Angeles",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Australia/Sydney",
    "Pacific/Auckland",
)


def find_zone(name: object) -> tzinfo:
    """Return the zone with a name such as "Europe/Berlin" or "UTC+05:30"."""
    try:
        if offset := re.fullmatch(_OFFSET, str(name)):
            return timezone(_as_timedelta(offset))
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"Unknown timezone {name!r}. Name it like Europe/Berlin or UTC."
        ) from None


def utc_index(time: np.ndarray) -> pd.DatetimeIndex:
    """Return nanoseconds since 1970 as the index of a bar table."""
    return pd.DatetimeIndex(time.view("M8[ns]"), tz="UTC", name="time")


def wall_clock(time: np.ndarray, zone: tzinfo) -> np.ndarray:
    """Return what the clocks of `zone` show at each time, both in nanoseconds."""
    return np.asarray(utc_index(time).tz_convert(zone).tz_localize(None).asi8)


def from_wall_clock(shown: np.ndarray, zone: tzinfo) -> np.ndarray:
    """Return the first time at which the clocks of `zone` show each value, or more."""
    naive = pd.DatetimeIndex(shown.view("M8[ns]"))
    summer = np.ones(len(naive), dtype=bool)
    return np.asarray(naive.tz_localize(zone, summer, "shift_forward").asi8)


class StampZones:
    """Finds a market's zone: the one given, else that of its stamps, else UTC."""

    def __init__(self, given: object = None) -> None:
        self._named = str(find_zone(given)) if given else None
        self._stated = "UTC"
        self._offsets: dict[int, timedelta] = {}

    def add(self, column: pd.Series | pd.Index, time: np.ndarray, stated: str) -> None:
        """Look at a table's stamps as they were written, and as they were read.

        `stated` is the zone that came with the table, and counts if they show none.
        """
        if self._stated == "UTC" and _is_zone(stated):
            self._stated = stated
        zone = str(getattr(column.dtype, "tz", "UTC"))
        if self._named or (column.dtype.kind != "O" and zone == "UTC"):
            return
        if zone != "UTC" and _is_zone(zone):
            self._named = zone
            return
        rows = np.linspace(0, len(time) - 1, min(len(time), _STAMPS_SAMPLED), dtype=int)
        for stamp, cell in zip(time[rows], column.take(rows).tolist(), strict=True):
            if (found := _ZONE_OF_STAMP.search(str(cell))) and found[4]:
                self._named = found[4]
            elif found:
                self._offsets[int(stamp) // 10**9] = _as_timedelta(found)

    def name(self) -> str:
        """Return the zone's name, or its offset if the stamps name no place."""
        offsets = set(self._offsets.values())
        if self._named or not any(offsets):
            return self._named or self._stated
        if len(offsets) > 1:
            # Offsets that change with the seasons belong to some place.
            with suppress(StopIteration):
                return next(filter(self._fits, _EXCHANGE_ZONES))
            with suppress(StopIteration):
                return next(filter(self._fits, sorted(available_timezones())))
        return str(timezone(next(filter(None, self._offsets.values()))))

    def _fits(self, name: str) -> bool:
        zone = ZoneInfo(name)
        return all(
            datetime.fromtimestamp(second, zone).utcoffset() == offset
            for second, offset in self._offsets.items()
        )


def _as_timedelta(offset: re.Match[str]) -> timedelta:
    length = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return -length if offset[1] == "-" else length


def _is_zone(name: str) -> bool:
    with suppress(InputError):
        return bool(find_zone(name))
    return False
