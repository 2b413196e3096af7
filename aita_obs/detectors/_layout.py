"""Arranging rows in memory, so that loops over them vectorise."""

import math
from typing import Any

import numpy as np

# The rows in a block.
LANES = 32
_ROWS_IN_CACHE = 512


def as_columns(rows: np.ndarray) -> np.ndarray:
    """Return `rows.T` in C order."""
    if rows.flags.f_contiguous:
        return rows.T
    # In one copy, NumPy would read all the rows from memory again for each feature.
    columns = np.empty(rows.shape[::-1], rows.dtype)
    for first in range(0, len(rows), _ROWS_IN_CACHE):
        part = slice(first, first + _ROWS_IN_CACHE)
        columns[:, part] = rows[part].T
    return columns


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """Return an empty array that starts on a cache line, so no vector spans two."""
    size = math.prod(shape)
    buffer = np.empty(size + 16, dtype)
    skip = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[skip : skip + size].reshape(shape)


def as_blocks(rows: np.ndarray) -> np.ndarray:
    """Return shape (n_blocks, n_features, LANES), the last block padded with NaN."""
    full, rest = divmod(len(rows), LANES)
    blocks = aligned((full + (rest > 0), rows.shape[1], LANES), rows.dtype)
    by_row = blocks.transpose(0, 2, 1)
    by_row[:full] = rows[: full * LANES].reshape(full, LANES, rows.shape[1])
    by_row[full:, :rest] = rows[full * LANES :]
    by_row[full:, rest:] = np.nan
    return blocks
