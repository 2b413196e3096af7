"""The folders that `fetch` and `record` write: their format, and how to read them.

A folder holds a manifest and a subfolder of numbered Parquet parts for each table. A
part is only ever replaced whole, by one with more rows, so each row is in exactly one
file at every instant and a reader needs no lock.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError

FORMAT = 1
MANIFEST = "aita-obs.json"
PART_KEY = b"aita_obs"
TABLES = ("bars", "book", "trades")

Span = tuple[int, int]
"""A start and an exclusive end, in milliseconds since 1970 UTC."""

BOOKKEEPING = ("exchange_time", "received", "id", "arrival")
"""Columns that bars are not made from."""

UNKNOWN_UNIT = (
    "The unit of this market's sizes and volumes is not established: they may be "
    "contracts or the quote currency, and not the base asset."
)

KRAKEN_FORTNIGHT_MS = 15 * 86_400_000
_TWO_WEEKS_MS = 14 * 86_400_000
_MOST_MISSED = 0.1
# Parquet's own checksums cover the pages' values. This one covers the headers and the
# footer too, and is computed with zeros in its own place.
_CHECKSUM = b"file-crc32:"
_NO_CHECKSUM = b"00000000"
_MANIFEST_TYPES: dict[str, tuple[type, ...]] = {
    "format": (int,),
    "exchange": (str,),
    "symbol": (str,),
    "simulated": (bool,),
    "interval_ms": (int, type(None)),
}


@dataclass(frozen=True, kw_only=True)
class Stored:
    """The market data in a folder.

    Attributes
    ----------
    parts : dict of lists of paths
        The files with rows, for those of "bars", "book" and "trades" that have any.
        A file's rows, and the files themselves, need not be in order of time.
    covered : list of spans
        The times in which every trade was collected. Between them lie the outages.
    interval_ns : int or None
        Length of the stored bars.
    funding, updates : list of paths
        The files of the funding rates and of the book's updates, for `read_parts`.
    notes : list of str
        What a user of the data should be told.
    """

    name: str
    parts: dict[str, list[Path]]
    covered: list[Span]
    interval_ns: int | None
    simulated: bool
    funding: list[Path]
    updates: list[Path]
    notes: list[str]

    def polled_books(self) -> Iterator[Path | pd.DataFrame]:
        """Yield the snapshots of the times without updates, a stretch at a time."""
        facts = (read_part(path, only=[])[1] for path in self.updates)
        streamed = spans_joined(span for known in facts for span in known["covers"])
        for path in self.parts.get("book", ()):
            time = read_part(path, only=["time"])[0]["time"].to_numpy()
            time = time.astype("datetime64[ms]").astype(np.int64)
            polled = ~wholly_covered(time, 0, streamed)
            stretch = np.searchsorted([end for _, end in streamed], time)
            if polled.all() and np.ptp(stretch) == 0:
                yield path
            elif polled.any():
                rows = read_part(path)[0].to_pandas()[polled]
                yield from (part for _, part in rows.groupby(stretch[polled]))

    def cut_short(self, opens: np.ndarray, interval_ns: int) -> np.ndarray:
        """Mark the bars that lost over a tenth of their time to an outage.

        Their volume is too low and their close too early, which looks like an anomaly.
        """
        if len(self.covered) < 2:
            return np.zeros(len(opens), dtype=bool)
        edges = np.ravel(self.covered)[1:-1].reshape(-1, 2)
        lost = np.cumsum(edges[:, 1] - edges[:, 0])
        at_edges = np.column_stack([np.append(0, lost[:-1]), lost]).ravel()
        at_open, at_close = (
            np.interp(time // 10**6, edges.ravel(), at_edges)
            for time in (opens, opens + interval_ns)
        )
        return np.asarray((at_close - at_open) * 10**6 > _MOST_MISSED * interval_ns)


def wholly_covered(
    opens: np.ndarray, interval_ms: int, covered: list[Span]
) -> np.ndarray:
    """Mark the bars, opening at these milliseconds, that lie inside one span."""
    starts, ends = np.array([(-(2**62), -(2**62)), *covered]).T
    latest = starts.searchsorted(opens, side="right") - 1
    return np.asarray(opens + interval_ms <= ends[latest])


def read_stored(path: Path) -> Stored | None:
    """Read a stored folder, one table of it, or the only such folder below `path`.

    Returns None for any other path.
    """
    names: Iterable[str] = TABLES
    if path.name in TABLES and (path.absolute().parent / MANIFEST).is_file():
        names, path = [path.name], path.absolute().parent
    elif (found := _find_folder(path)) is None:
        return None
    else:
        path = found
    manifest = read_manifest(path)
    parts, covered = {}, []
    for name in names:
        # Their rows are read elsewhere, so this is where damage must be found.
        facts = {part: read_part(part, only=[])[1] for part in parts_of(path / name)}
        if filled := [part for part, known in facts.items() if known["rows"]]:
            parts[name] = filled
        if name == "trades":
            covered = spans_joined(span for f in facts.values() for span in f["covers"])
    if not parts:
        raise InputError(f"{path} holds no rows yet. Fetch or record some first.")
    interval_ms = manifest.get("interval_ms")
    unknown_unit = manifest.get("size_unit") == "unknown"
    return Stored(
        name=" ".join(str(manifest.get(key, "")) for key in ("exchange", "symbol")),
        parts=parts,
        covered=covered,
        interval_ns=interval_ms and interval_ms * 10**6,
        simulated=bool(manifest.get("simulated")),
        funding=parts_of(path / "funding"),
        updates=parts_of(path / "updates"),
        notes=[UNKNOWN_UNIT] if unknown_unit else [],
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return what a folder says of itself, refusing a format from the future."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
        if not newer:
            _check_manifest(manifest)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read {folder / MANIFEST}: it is damaged or not ours ({error}). "
            "Restore it from a copy, or use another folder."
        ) from error
    if newer:
        raise InputError(
            f"{folder} is stored in format {manifest['format']}, and this aita-obs "
            f"knows formats up to {FORMAT}. Upgrade aita-obs to use it."
        )
    if (manifest.get("exchange"), manifest.get("interval_ms")) == (
        "kraken",
        _TWO_WEEKS_MS,
    ):
        # Some folders give Kraken's 2w candles the length of their name.
        manifest["interval_ms"] = KRAKEN_FORTNIGHT_MS
    return manifest


def _check_manifest(manifest: Mapping[str, Any]) -> None:
    for key, types in _MANIFEST_TYPES.items():
        if key not in manifest:
            continue
        value = manifest[key]
        if type(value) not in types or (type(value) is int and not 0 < value < 2**40):
            raise ValueError(f"{key} cannot be {value!r}")


def parts_of(table: Path) -> list[Path]:
    """Return a table's files, in the order they were written."""
    # A listing may name a file twice if it is being replaced.
    return sorted(set(table.glob("[0-9]" * 8 + ".parquet")))


def part_bytes(rows: pa.Table, facts: Mapping[str, Any]) -> bytes:
    """Return a part's file, with checksums of each page and of the whole."""
    from pyarrow.parquet import ParquetWriter

    rows = rows.replace_schema_metadata({PART_KEY: json.dumps(facts)})
    sink = pa.BufferOutputStream()
    with ParquetWriter(
        sink,
        rows.schema,
        compression="zstd",
        use_dictionary=False,
        write_statistics=["time"],
        write_page_checksum=True,
    ) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({"aita_obs_checksum": _CHECKSUM + _NO_CHECKSUM})
    content: bytes = sink.getvalue().to_pybytes()
    before, _, after = content.rpartition(_CHECKSUM + _NO_CHECKSUM)
    return before + _CHECKSUM + b"%08x" % zlib.crc32(content) + after


def _verify(content: bytes) -> None:
    """Raise if a file has a checksum of its own, and no longer matches it."""
    before, found, rest = content.rpartition(_CHECKSUM)
    written, after = rest[: len(_NO_CHECKSUM)], rest[len(_NO_CHECKSUM) :]
    if found and written != b"%08x" % zlib.crc32(before + found + _NO_CHECKSUM + after):
        raise ValueError("its checksum does not match")


def read_part(
    path: Path, *, only: list[str] | None = None
) -> tuple[pa.Table, dict[str, Any]]:
    """Return a part's rows, and the facts that were saved with them."""
    from pyarrow.parquet import ParquetFile

    try:
        _verify(content := path.read_bytes())
        source = pa.BufferReader(content)
        with ParquetFile(source, page_checksum_verification=True) as file:
            facts = json.loads(file.metadata.metadata[PART_KEY])
            facts["rows"] = file.metadata.num_rows
            return file.read(only, use_threads=False), facts
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {path}: it is damaged or not ours ({error}). "
            "Move it out of the folder; its time then counts as missing."
        ) from error


def read_parts(paths: Iterable[Path]) -> pd.DataFrame:
    """Return the rows of some parts, in order of time."""
    parts = [read_part(path)[0] for path in paths]
    tables = [table for table in parts if len(table)]
    if not tables:
        return pd.DataFrame({"time": pd.DatetimeIndex([], tz="UTC")})
    whole = pa.concat_tables(tables, promote_options="permissive")
    del parts, tables
    rows = whole.to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True)
    pa.default_memory_pool().release_unused()
    if not rows["time"].is_monotonic_increasing:
        rows = rows.sort_values("time", kind="stable", ignore_index=True)
    return rows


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


def _find_folder(path: Path) -> Path | None:
    if (path / MANIFEST).is_file():
        return path
    if not path.is_dir() or any(
        child.is_file() and not child.name.startswith(".") for child in path.iterdir()
    ):
        return None
    # Writers go three levels down: exchange, symbol, and kind of data.
    found = [
        manifest.parent
        for depth in (1, 2, 3)
        for manifest in sorted(path.glob("*/" * depth + MANIFEST))
    ]
    if len(found) > 1:
        raise InputError(
            f"{path} holds {len(found):,} sets of data. Pass one of them, such as "
            f"{' or '.join(map(str, found[:4]))}. To trade several symbols together, "
            "pass their folder to --universe (in Python, ao.universe)."
        )
    return found[0] if found else None
