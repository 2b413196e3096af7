"""The file of events: whole lines only, each event exactly once."""

import json
import mmap
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from math import isclose, isfinite
from pathlib import Path
from typing import Any

from aita_obs.core import InputError
from aita_obs.research.live import Event

_FORMAT = 1


class Diverged(InputError):
    """The stored bars give other events than those that were written."""


class EventLog:
    """Numbers events, and appends those that the file does not hold yet.

    A restarted run makes all its events again from the stored bars. So the file needs
    no record of its own progress, and a kill cannot put the two out of step.

    Attributes
    ----------
    carried_over : dict or None
        The `seq` and `time` of the last event that older trading rules made. Whatever
        today's rules make of the bars up to then is left out.
    """

    def __init__(
        self,
        path: Path,
        labels: Mapping[str, Any],
        carried_over: dict[str, Any] | None = None,
    ) -> None:
        self.path = path
        self._labels = labels
        self._last = self._last_whole_line()
        # A file that was moved away is written again from its first event.
        self.carried_over = carried_over if self._last["seq"] else None
        self._count: int = self.carried_over["seq"] if self.carried_over else 0

    @property
    def last_place(self) -> dict[str, Any]:
        """The `seq` and `time` of the last event that the file held at first."""
        return {name: self._last[name] for name in ("seq", "time")}

    def write(self, events: list[Event], now: float) -> list[Event]:
        """Take the run's next events, and return the records of those that were new."""
        if self.carried_over:
            switched = datetime.fromisoformat(self.carried_over["time"])
            events = [event for event in events if event["time"] > switched]
        known = self._last["seq"] - self._count
        if 0 < known <= len(events):
            self._check(self._record(events[known - 1], self._last["seq"], ""))
        written = datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds")
        records = [
            self._record(events[place], self._count + place + 1, written)
            for place in range(max(known, 0), len(events))
        ]
        self._append(lines_of(records).encode())
        self._count += len(events)
        return records

    def check_caught_up(self) -> None:
        """Refuse a file that holds more events than the stored bars gave."""
        if self._count < self._last["seq"]:
            self._check({})

    def _record(self, event: Event, seq: int, written: str) -> Event:
        record = {"format_version": _FORMAT, "seq": seq, **event, **self._labels}
        for name, value in event.items():
            if isinstance(value, float) and not isfinite(value):
                record[name] = None
            elif isinstance(value, datetime):
                record[name] = value.isoformat()
        return record | {"written": written}

    def _check(self, again: Event) -> None:
        for name, value in self._last.items():
            found: Any = again.get(name)
            floats = isinstance(value, float) and isinstance(found, float)
            if name != "written" and not (
                isclose(value, found, rel_tol=1e-6) if floats else value == found
            ):
                raise Diverged(
                    f"The stored bars no longer lead to the last event of {self.path}: "
                    "a file, the model or aita-obs has changed. Undo that, or start a "
                    "new run in another folder with --out."
                )

    def _last_whole_line(self) -> Event:
        """Return the last event, having cut off any line that was left half written."""
        try:
            with self.path.open("a+b") as file:
                if not file.tell():
                    return {"seq": 0}
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
                    end = text.rfind(b"\n") + 1
                    line = text[text.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end]
                last: Event = json.loads(line) if end else {"seq": 0}
                last["seq"] = int(last["seq"])
                file.truncate(end)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"Cannot carry on from the last line of {self.path} ({error}). "
                "Move the file away, and it is written again from the stored bars."
            ) from error
        return last

    def _append(self, lines: bytes) -> None:
        if not lines:
            return
        try:
            with self.path.open("ab", buffering=0) as file:
                whole = file.tell()
                try:
                    while lines:
                        lines = lines[file.write(lines) :]
                    os.fsync(file.fileno())
                except OSError:
                    file.truncate(whole)
                    raise
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror or error}. "
                "Make room and run the same command again: nothing is lost."
            ) from error


def lines_of(records: Iterable[Event]) -> str:
    """Return records as JSON Lines."""
    return "".join(f"{json.dumps(record)}\n" for record in records)
