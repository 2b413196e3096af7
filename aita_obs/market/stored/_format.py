"""The files of a stored folder.

A folder holds a manifest and a subfolder of numbered Parquet parts for each table. A
part is only ever replaced whole, by one with more rows, so each row is in exactly one
file at every instant and a reader needs no lock.
"""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError

FORMAT = 1
MANIFEST = "aita-obs.json"
PART_KEY = b"aita_obs"
TABLES = ("bars", "book", "trades")

BOOKKEEPING = ("exchange_time", "received", "id", "arrival")
"""Columns that bars are not made from."""

UNKNOWN_UNIT = (
    "The unit of this market's sizes and volumes is not established: they may be "
    "contracts or the quote currency, and not the base asset."
)

KRAKEN_FORTNIGHT_MS = 15 * 86_400_000
_TWO_WEEKS_MS = 14 * 86_400_000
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
