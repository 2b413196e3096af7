"""Limits that stop a small packed file from unpacking into endless work."""

import io
from typing import IO, Any

from aita_obs.core import InputError

MAX_LINE_BYTES = 16 * 2**20
MAX_BYTES_WITHOUT_ROWS = 16 * 2**20
BLOCK_BYTES = 2**16
_NOT_DIGITS = bytes(byte for byte in range(256) if not 48 <= byte <= 57)


class LimitedText(io.RawIOBase):
    """A stream of text that refuses an endless line, and endless lines with no data.

    Attributes
    ----------
    bytes_without_rows : int
        The size of the blocks so far that hold next to no digit. A parser spends a cell
        on each of `width` columns of an empty line, so it counts as that many bytes.
    """

    def __init__(self, stream: IO[bytes], name: str, width: int = 1) -> None:
        self._stream, self._name, self._width = stream, name, width
        self._line_bytes = self.bytes_without_rows = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self.checked_block(min(len(buffer), BLOCK_BYTES))
        buffer[: len(block)] = block
        return len(block)

    def checked_block(self, size: int = BLOCK_BYTES) -> bytes:
        block = self._stream.read(size)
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
            self.bytes_without_rows += max(len(block), lines * self._width)
        if self.bytes_without_rows > MAX_BYTES_WITHOUT_ROWS:
            raise InputError(
                f"{self._name} is over the limit of {MAX_BYTES_WITHOUT_ROWS >> 20} MB "
                "of lines with no data. Remove its empty lines."
            )
        return block


def _lacks_digits(block: bytes) -> bool:
    return 200 * len(block.translate(None, _NOT_DIGITS)) < len(block)
