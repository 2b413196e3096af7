"""Writing a stored folder so that a kill at any moment damages nothing."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout

from aita_obs.core import InputError, replacing, user_path
from aita_obs.exchange._history import Page
from aita_obs.market import stored
from aita_obs.market.stored import Span

# Appending rewrites the newest part, so this trades bytes written against files made.
PART_BYTES = 512 * 1024
_LOCK = ".lock"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Create a folder and keep other writers out. The lock dies with its process."""
    lock = FileLock(folder / _LOCK, blocking=False, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is already writing to {folder}. "
            "Stop it first, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            "Choose a folder that you can write to and that has room."
        ) from error
    try:
        yield
    finally:
        lock.release()


def write_durably(path: Path, content: bytes) -> None:
    """Replace a file in one step. On return, it would survive a power cut."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Table:
    """Rows with a `time` column, which can only be added to.

    Attributes
    ----------
    rows : int
        How many are saved.
    covered : list of spans
        The times for which every row is saved.
    state : dict
        What was passed with the last rows.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # A busy book would otherwise make thousands of files a day.
        self._part_bytes = PART_BYTES * (4 if folder.name == "updates" else 1)
        self.rows, self.state = 0, dict[str, Any]()
        parts, spans = stored.parts_of(folder), []
        for path in parts:
            facts = stored.read_part(path, only=[])[1]
            self.rows += facts["rows"]
            self.state = facts["state"]
            spans += facts["covers"]
        self.covered = stored.spans_joined(spans)
        self._number = int(parts[-1].stem) if parts else 0
        self._newest: pa.Table | None = None
        self._newest_covers: list[Span] = []
        if parts:
            self._newest, facts = stored.read_part(parts[-1])
            self._newest_covers = facts["covers"]

    @property
    def until(self) -> int:
        """The end of the last covered span, or 0 if there is none."""
        return self.covered[-1][1] if self.covered else 0

    def append(
        self,
        rows: pd.DataFrame | pa.Table,
        covers: Iterable[Span] = (),
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """Save rows, the spans they cover and any JSON state: all three or none."""
        if isinstance(rows, pd.DataFrame):
            rows = pa.Table.from_pandas(rows, preserve_index=False, nthreads=1)
        part, number = rows.replace_schema_metadata(), self._number + 1
        spans = list(covers)
        old = self._newest
        if old is not None and old.nbytes < self._part_bytes:
            joined = pa.concat_tables([old, part], promote_options="permissive")
            part, number = joined.combine_chunks(), self._number
            spans += self._newest_covers
        spans = stored.spans_joined(spans)
        state = self.state if state is None else dict(state)
        facts = {"format": stored.FORMAT, "covers": spans, "state": state}
        path = self.folder / f"{number:08}.parquet"
        write_durably(path, stored.part_bytes(part, facts))
        self._newest, self._newest_covers, self._number = part, spans, number
        self.covered = stored.spans_joined([*self.covered, *spans])
        self.rows += len(rows)
        self.state = state

    def append_pages(self, pages: list[Page]) -> None:
        rows = pd.concat([page.rows for page in pages], ignore_index=True)
        self.append(rows, [(page.start, page.end) for page in pages])

    def stamps(self) -> Iterator[np.ndarray]:
        """Yield the times of each part's rows, in milliseconds."""
        for path in stored.parts_of(self.folder):
            time = stored.read_part(path, only=["time"])[0]["time"]
            yield time.to_numpy().astype("datetime64[ms]").astype(np.int64)

    def parts(self) -> Iterator[pd.DataFrame]:
        """Yield the rows a file at a time, so that they are never all in memory."""
        for path in stored.parts_of(self.folder):
            yield stored.read_parts([path])

    def read(self, since: int | None = None) -> pd.DataFrame:
        """Return the rows in order of time.

        `since`, in milliseconds, is for a table that was written in order of time. It
        opens only the newest parts.
        """
        parts = stored.parts_of(self.folder)
        if since is None:
            return stored.read_parts(parts)
        start, first = pd.Timestamp(since, unit="ms", tz="UTC"), len(parts) - 1
        while first > 0:
            time = stored.read_part(parts[first], only=["time"])[0]["time"]
            if len(time) and time[0].as_py() < start:
                break
            first -= 1
        rows = stored.read_parts(parts[max(first, 0) :])
        return rows[rows["time"] >= start].reset_index(drop=True)


class Store:
    """A locked folder of tables. Use it in a `with` block.

    `about` goes into the manifest, and must be the same each time the folder is opened,
    so that two markets are never mixed. `load` reads the tables "bars", "book" and
    "trades", and the keys `exchange`, `symbol`, `interval_ms` and `simulated`.
    `defaults` stand for keys that an older manifest lacks.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        defaults: Mapping[str, Any] | None = None,
        /,
        **about: Any,
    ) -> None:
        self._defaults = {"simulated": False, **(defaults or {})}
        self.folder = user_path(folder)
        self._about = about
        self._tables: dict[str, Table] = {}
        self.manifest: dict[str, Any] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_locked(self.folder))
            self._claim()
            self._unlock = stack.pop_all().close
        return self

    def __exit__(self, *error: object) -> None:
        self._tables.clear()
        self._unlock()

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            _remove_drafts(self.folder / name)
            self._tables[name] = Table(self.folder / name)
        return self._tables[name]

    def describe(self, **facts: Any) -> None:
        """Add facts to the manifest."""
        if self.manifest != self.manifest | facts:
            self.manifest |= facts
            text = json.dumps(self.manifest, indent=2)
            write_durably(self.folder / stored.MANIFEST, f"{text}\n".encode())

    def _claim(self) -> None:
        path = self.folder / stored.MANIFEST
        held = [p for p in self.folder.iterdir() if p != path and p.name[0] != "."]
        if not path.exists() and held:
            raise InputError(
                f"{self.folder} already holds other files, such as {held[0].name}. "
                "Choose a new or empty folder with --out."
            )
        manifest = stored.read_manifest(self.folder) if path.exists() else {}
        manifest = self._defaults | manifest
        differing = [k for k, value in self._about.items() if manifest.get(k) != value]
        if differing and held:
            key = differing[0]
            what = f"data whose {key} is {manifest.get(key)}, not {self._about[key]}"
            if key == "simulated":
                what = "simulated data" if manifest[key] else "real data"
            raise InputError(
                f"{self.folder} holds {what}. Ask for the same, or choose another "
                "folder with --out."
            )
        if differing or not path.exists():
            self.manifest = {}
            self.describe(format=stored.FORMAT, **self._about)
        else:
            self.manifest = manifest
        _remove_drafts(self.folder)


def _remove_drafts(folder: Path) -> None:
    """Delete what a killed writer had not finished."""
    for draft in folder.glob(".*." + "[0-9a-f]" * 8 + ".part"):
        draft.unlink()
