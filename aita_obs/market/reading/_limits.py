"""How much is read at a time, and the limits that stop endless work."""

import io
from pathlib import Path
from typing import IO, Any, Literal

from aita_obs.core import InputError

Portion = Literal["glance", "batch", "whole"]
"""A few rows, as many as memory holds with ease, or all if the file is not huge."""

BATCH_CELLS = 4_000_000
MAX_BYTES_AT_ONCE = 512 * 2**20
MAX_COLUMNS = 5_000
MAX_LINE_BYTES = 16 * 2**20
MAX_BYTES_WITHOUT_ROWS = 16 * 2**20
BLOCK_BYTES = 2**16
_GLANCE_ROWS = 1_000
_NOT_DIGITS = bytes(byte for byte in range(256) if not 48 <= byte <= 57)


def batch_rows(name: str, portion: Portion, width: int) -> int:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a row for each time, with fewer columns."
        )
    return _GLANCE_ROWS if portion == "glance" else max(BATCH_CELLS // (width or 1), 1)


class LimitedText(io.RawIOBase):
    """A stream of text that refuses an endless line, and endless lines with no data.

    A parser spends a cell on each of `width` columns of an empty line, so such a line
    counts as that many bytes.
    """

    def __init__(self, stream: IO[bytes], name: str, width: int = 1) -> None:
        self._stream, self._name, self._width = stream, name, width
        self._line_bytes = self._bytes_without_rows = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(min(len(buffer), BLOCK_BYTES))
        end = block.rfind(b"\n")
        end = block.rfind(b"\r") if end < 0 else end
        self._line_bytes = len(block) + (self._line_bytes if end < 0 else -end - 1)
        if self._line_bytes > MAX_LINE_BYTES:
            raise InputError(
                f"{self._name} has a line over the limit of {MAX_LINE_BYTES >> 20} MB. "
                "Save a row on each line or, if it is one JSON document, end its name "
                "in .json."
            )
        # The start of a block nearly always settles it, and is far quicker to search.
        if end >= 0 and _lacks_digits(block[:512]) and _lacks_digits(block):
            lines = max(block.count(b"\n"), block.count(b"\r"))
            self._bytes_without_rows += max(len(block), lines * self._width)
        if self._bytes_without_rows > MAX_BYTES_WITHOUT_ROWS:
            raise InputError(
                f"{self._name} is over the limit of {MAX_BYTES_WITHOUT_ROWS >> 20} MB "
                "of lines with no data. Remove its empty lines."
            )
        buffer[: len(block)] = block
        return len(block)


def is_all_rows(path: Path) -> bool:
    """Return whether samples from all over a text file hold rows, and nothing else."""
    with path.open("rb", buffering=0) as stream:
        for start in range(0, path.stat().st_size - 2048, 4 * BLOCK_BYTES):
            stream.seek(start)
            if b"\n" not in (sample := stream.read(2048)) or _lacks_digits(sample):
                return False
    return True


def _lacks_digits(block: bytes) -> bool:
    return 200 * len(block.translate(None, _NOT_DIGITS)) < len(block)
