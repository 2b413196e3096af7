"""A run's series on the bars, kept small enough for many runs of a long market."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from aita_obs.signals import Flags

_FROM_FLAGS = ("normalised", "threshold")


class Curves(Mapping[str, pd.Series]):
    """The curves that `BacktestData` names, each made when it is asked for.

    Parameters
    ----------
    flags : PackedFlags, optional
        Gives `score`, `normalised` and `threshold`.
    shared : mapping of str to array
        Curves that other runs on these bars hold too.
    own : mapping of str to array
        Curves that stay level between trades.
    """

    def __init__(
        self,
        index: pd.DatetimeIndex,
        flags: "PackedFlags | None",
        shared: Mapping[str, np.ndarray],
        own: Mapping[str, np.ndarray],
    ) -> None:
        # A table, so that pandas copies a curve before a user's change reaches it.
        scores = {"score": flags.scores} if flags else {}
        self._whole = pd.DataFrame(scores | dict(shared), index, copy=False)
        self._flags = flags
        self._steps = {name: _Steps(values) for name, values in own.items()}

    def __getitem__(self, name: str) -> pd.Series:
        if self._flags and name in _FROM_FLAGS:
            flags = self._flags.whole()
            values = flags.normalise(
                flags.level if name == "threshold" else flags.compared
            )
        elif name in self._steps:
            values = self._steps[name].whole()
        else:
            return self._whole[name]
        return pd.Series(values, self._whole.index, name=name, copy=False)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._whole, *(_FROM_FLAGS if self._flags else ()), *self._steps])

    def __len__(self) -> int:
        return sum(1 for _ in self)


class PackedFlags:
    """`Flags` in a third of the room, since levels and bounds seldom move."""

    def __init__(self, flags: Flags) -> None:
        self.scores, self._by_size = flags.scores, flags.by_size
        self._steps = [_Steps(row) for row in (flags.level, flags.low, flags.high)]

    def whole(self) -> Flags:
        level, low, high = (steps.whole() for steps in self._steps)
        return Flags(self.scores, level, low, high, self._by_size)


class _Steps:
    """An array as its runs of equal values."""

    def __init__(self, values: np.ndarray) -> None:
        # By their bits, since NaN differs from itself.
        bits = values.view(f"u{values.itemsize}")
        ends = np.flatnonzero(np.append(bits[1:] != bits[:-1], True))
        self._values = values[ends]
        self._counts = np.diff(ends, prepend=-1).astype(np.int32)

    def whole(self) -> np.ndarray:
        return np.repeat(self._values, self._counts)
