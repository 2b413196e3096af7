"""Paths, folders, patterns and archives to the files that they stand for."""

import glob
import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, TypeAlias
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError, user_path
from aita_obs.market._metadata import BarMetadata
from aita_obs.market.reading._aliases import field_of
from aita_obs.market.reading._limits import BLOCK_BYTES, LimitedText
from aita_obs.market.reading._presets import vendor_encoding

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series
Sources: TypeAlias = Source | Sequence[Source]

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".psv"), "text"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".feather", ".arrow"), "feather"),
    **dict.fromkeys((".jsonl", ".ndjson", ".data"), "lines"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "sheet"),
    ".zip": "zip",
    ".dbn": "databento",
}
# Beside other data, these are likelier to describe it than to be more of it.
_SIDECARS = {".json": "json", ".txt": "text"}
_SIDECAR_BYTES = 10_000


@dataclass(frozen=True, eq=False)
class File:
    """A file, or a `member` of a zip archive.

    `group` names what the user passed, and `metadata` is what its folder says of it.
    """

    path: Path
    group: str
    member: str | None = None
    metadata: BarMetadata | None = None

    @property
    def name(self) -> str:
        return PurePath(self.member or self.path).name

    @property
    def codec(self) -> str | None:
        return _CODECS.get(PurePath(self.name).suffix.lower())

    @property
    def suffix(self) -> str:
        name = PurePath(self.name.lower())
        return (name.with_suffix("") if self.codec else name).suffix

    @property
    def format(self) -> str:
        return (_FORMATS | _SIDECARS).get(self.suffix, "text")

    @property
    def plain_size(self) -> int:
        """The file's bytes, or 0 if it is packed."""
        return 0 if self.member or self.codec else self.path.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Give the file's bytes, decompressed."""
        if self.member is None:
            stream: IO[bytes] = self.path.open("rb")
        else:
            with ZipFile(self.path) as archive:
                stream = archive.open(self.member)
        with stream:
            if self.codec == "gzip":
                # Unpacking can take longer than all the rest, and ISA-L is quickest.
                from isal import igzip

                yield igzip.open(stream)  # type: ignore[no-untyped-call]
            else:
                yield pa.input_stream(stream, self.codec) if self.codec else stream

    @contextmanager
    def text(self, width: int = 1) -> Iterator[io.TextIOWrapper]:
        """Give a file of `width` columns as text: UTF-8, UTF-16, or as its preset says.

        Other bytes become escapes, so that different words stay different.
        """
        with self.open() as start, self.open() as stream:
            limited = io.BufferedReader(
                LimitedText(stream, self.name, width), BLOCK_BYTES
            )
            head = start.read(4096)
            encoding = vendor_encoding(head) or json.detect_encoding(head)
            yield io.TextIOWrapper(limited, encoding, "backslashreplace")


Part: TypeAlias = File | pd.DataFrame


def flattened(sources: object) -> list[Path | pd.DataFrame]:
    if sources is None:
        return []
    if isinstance(sources, list | tuple):
        return [source for nested in sources for source in flattened(nested)]
    if isinstance(sources, pd.DataFrame):
        return [sources]
    if isinstance(sources, pd.Series):
        # A name that says nothing of the values, such as a ticker, leaves them closes.
        names = sources.name if isinstance(sources.name, tuple) else [sources.name]
        name = next((n for n in map(str, names) if n[1:] and field_of(n)), "close")
        return [sources.to_frame(name)]
    if not isinstance(sources, str | os.PathLike):
        raise InputError(
            f"Cannot read data from a {type(sources).__name__}. "
            "Pass the path of a file or a folder, a pandas DataFrame, or a Series of "
            "prices."
        )
    if sources == "":
        raise InputError("The path is empty. Name a file or a folder.")
    return [user_path(sources)]


def parts_of(path: Path | pd.DataFrame, notes: list[str]) -> Sequence[Part]:
    """Return the files that a path stands for, in order of name."""
    if isinstance(path, pd.DataFrame):
        return [path]
    with naming_errors(path):
        # A name that exists is never a pattern, whatever brackets it holds.
        found = [path] if path.exists() else _matches(path)
        group = path.name or str(path)
        return [file for one in found for file in _files_in(one, group, notes)]


@contextmanager
def naming_errors(name: object) -> Iterator[None]:
    """Report the many errors of the file system and the parsers as `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        cause = cause.partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"Cannot read {name}: {cause}. Correct it or save it again, as CSV, "
            "Parquet, Feather, JSON, JSON Lines or xlsx with the usual extension."
        ) from error


def _matches(pattern: Path) -> list[Path]:
    # The folders that exist may have brackets in their names too.
    root = next(folder for folder in (*pattern.parents, Path()) if folder.is_dir())
    rest = str(pattern.relative_to(root))
    names = glob.glob(rest, root_dir=root, recursive=True)  # noqa: PTH207 (skips hidden)
    if not names:
        raise InputError(f"There is no file {pattern}. Check its name and its folder.")
    found = sorted(root / name for name in names)
    # `**` matches folders as well as the files in them.
    return [path for path in found if not path.is_dir()] if "**" in rest else found


def _files_in(path: Path, group: str, notes: list[str]) -> list[File]:
    if path.is_dir():
        inside = {
            file.relative_to(path): File(file, group)
            for file in path.rglob("*")
            if file.is_file()
        }
        files = _data_among(inside, path, notes)
        return [one for file in files for one in _files_in(file.path, group, notes)]
    if path.suffix.lower() == ".zip":
        with naming_errors(path), ZipFile(path) as archive:
            names = [item.filename for item in archive.infolist() if not item.is_dir()]
        members = {Path(name): File(path, group, name) for name in names}
        return _data_among(members, path, notes)
    if not path.is_file():
        raise InputError(f"{path} can be read only once. Save it to a file first.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Save or download it again.")
    return [File(path, group)]


def _data_among(files: dict[Path, File], place: Path, notes: list[str]) -> list[File]:
    shown = [
        files[name]
        for name in sorted(files)
        if not any(part.startswith((".", "__", "_temp", "~$")) for part in name.parts)
    ]
    data = [file for file in shown if file.suffix in _FORMATS]
    sidecars = [file for file in shown if file.suffix in _SIDECARS]
    large = [f.name for f in sidecars if f.path.stat().st_size > _SIDECAR_BYTES]
    if data and large:
        notes.append(f"Did not read {', '.join(large[:3])} in {place.name}.")
    if not data and not sidecars:
        raise InputError(
            f"There is no data in {place}. Its files must end in one of "
            f"{', '.join(_FORMATS | _SIDECARS)}."
        )
    return data or sidecars
