"""An array that grows at its end in constant time."""

import numpy as np
import numpy.typing as npt


class Growing:
    """Values along the last axis, with spare room behind them.

    Room doubles when it runs out. Views taken earlier keep their values.
    """

    def __init__(self, dtype: npt.DTypeLike, *leading: int) -> None:
        self._room = np.empty((*leading, 0), dtype)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def values(self) -> np.ndarray:
        return self._room[..., : self._length]

    def extend(self, values: np.ndarray) -> None:
        self._length = self.followed_by(values).shape[-1]

    def followed_by(self, values: np.ndarray) -> np.ndarray:
        """Return a view with `values` at its end, which the next call overwrites."""
        length = self._length + values.shape[-1]
        if length > self._room.shape[-1]:
            # A long history that arrives at once is unlikely to double.
            size = max(2 * self._length, length + length // 16)
            room = np.empty((*self._room.shape[:-1], size), self._room.dtype)
            room[..., : self._length] = self.values
            self._room = room
        self._room[..., self._length : length] = values
        return self._room[..., :length]
