"""Products of long float32 columns, added up in float64.

BLAS would need a float64 copy of the columns. It also rounds a row differently alone
and in a batch, so a live run would drift from the backtest. `columns` is contiguous,
with a column of the table in each row.
"""

import numpy as np

from aita_obs._jit import kernel

# So many values of every column stay in the processor's cache.
_BLOCK = 512


@kernel()
def weighted_sums(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `weights @ columns`, each sum added up in the order of the columns."""
    sums = np.zeros((len(weights), columns.shape[1]))
    for first in range(0, columns.shape[1], _BLOCK):
        for i in range(len(weights)):
            total = sums[i, first : first + _BLOCK]
            for j in range(len(columns)):
                weight, column = weights[i, j], columns[j, first : first + _BLOCK]
                for t in range(total.size):
                    total[t] += weight * column[t]
    return sums


@kernel(fastmath={"reassoc", "contract"})
def products(left: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `left @ columns.T`."""
    sums = np.zeros((len(left), len(columns)))
    for first in range(0, columns.shape[1], _BLOCK):
        for i in range(len(left)):
            values = left[i, first : first + _BLOCK]
            for j in range(len(columns)):
                total, column = 0.0, columns[j, first : first + _BLOCK]
                for t in range(values.size):
                    total += values[t] * column[t]
                sums[i, j] += total
    return sums
