"""Files to raw tables. All parsing is here, and all of it is a library's."""

import glob
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market._columns import is_header

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_TITLE_LINES = 20


@dataclass(frozen=True)
class Raw:
    """A table as its source spells it, and the way back to that source."""

    frame: pd.DataFrame
    path: Path | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.path else "the DataFrame"

    def place(self, row: int) -> str:
        """Say where a row is: its line from 1 in text, else its position from 0."""
        return f"line {self._lines[row]}" if self._lines else f"row {row}"

    @cached_property
    def _lines(self) -> list[int]:
        if self.path is None or _parser(self.path) is not _read_text:
            return []
        with pa.input_stream(str(self.path)) as stream:
            lines = stream.read().splitlines()
        # The parser passes over empty lines, and titles and headers come first.
        filled = [number for number, line in enumerate(lines, start=1) if line]
        return filled[-len(self.frame) :] if len(filled) >= len(self.frame) else []


def read(source: Source) -> Raw:
    """Parse a file, or wrap a DataFrame. Text files give columns of text."""
    if isinstance(source, pd.DataFrame):
        return Raw(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read data from a {type(source).__name__}. "
            "Pass the path of a CSV or Parquet file, or a pandas DataFrame."
        )
    path = Path(source).expanduser()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Pass the files in it.")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Save or download it again.")
        frame = _parser(path)(path)
        # Arrow would otherwise hold on to its decoding buffers, about twice the table.
        pa.default_memory_pool().release_unused()
        return Raw(frame, path)
    except FileNotFoundError:
        raise InputError(
            f"There is no file {path}. Check its name and its folder."
        ) from None
    except OSError as error:
        raise _unreadable(path, error.strerror or error) from error


def _parser(path: Path) -> Callable[[Path], pd.DataFrame]:
    return _PARSERS.get(path.suffix.lower(), _read_text)


def _read_parquet(path: Path) -> pd.DataFrame:
    # `read_table` and `pandas.read_parquet` would import all of pyarrow.dataset.
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            return file.read().to_pandas(split_blocks=True, self_destruct=True)
    except pa.ArrowException as error:
        raise _unreadable(path, error) from error


def _read_text(path: Path) -> pd.DataFrame:
    import duckdb

    offline = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=dict(offline)) as connection:
            cells = connection.read_csv(
                glob.escape(str(path.absolute())),
                header=False,
                # Types guessed from a sample would round a late 100.6 to 101, and
                # would settle 01/02/2024 without asking.
                all_varchar=True,
                null_padding=True,
                hive_partitioning=False,
            ).to_arrow_table()
    except duckdb.Error as error:
        raise _unreadable(path, error) from error
    return _under_header(cells)


def _under_header(cells: pa.Table) -> pd.DataFrame:
    """Return the rows below the first one that names a column we know."""
    head = [
        [(cell or "").strip() for cell in row.values()]
        for row in cells[:_TITLE_LINES].to_pylist()
    ]
    named = (n for n, row in enumerate(head) if is_header(row))
    header = next(named, 0)
    frame: pd.DataFrame = cells[header + 1 :].to_pandas()
    return frame.set_axis(head[header], axis="columns") if head else frame


def _unreadable(path: Path, error: object) -> InputError:
    cause = " ".join(str(error).partition("\n\n")[0].splitlines()[:2])
    return InputError(
        f"Cannot read {path}: {cause[:300].rstrip('. ')}. Pass a whole Parquet file, "
        "or UTF-8 CSV with a header and as many fields on each line."
    )


_PARSERS = {".parquet": _read_parquet, ".pq": _read_parquet}
