"""What a run held in one instrument, and what that earned in each block of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aita_obs.engine import clock_of
from aita_obs.inference._blocks import block_starts, block_sums
from aita_obs.market import Bars


@dataclass(frozen=True, kw_only=True)
class Holdings:
    """Stretches of one constant position each, in order and never overlapping.

    Time is counted in moments: `2 * bar` is a bar's open, and `2 * bar + 1` its close.
    Every array has a value for each stretch.

    Attributes
    ----------
    bars : Bars
        The instrument's traded bars.
    entry, exit : int arrays
        The moments. An exit inside a bar counts as at its close.
    entry_price, exit_price : arrays
        Before costs.
    weight : array
        A trade's side, or the signed share of equity of a supplied position.
    cost : array
        What was paid, on the same scale as `weight` times a return.
    unstated_cost : array
        What a spread that the data does not state would have added to `cost`.
    left_at_level : bool array
        Whether it may have ended inside a bar, as at a stop, a target or a limit.
    """

    bars: Bars
    entry: np.ndarray
    exit: np.ndarray
    entry_price: np.ndarray
    exit_price: np.ndarray
    weight: np.ndarray
    cost: np.ndarray
    unstated_cost: np.ndarray
    left_at_level: np.ndarray

    def __len__(self) -> int:
        return len(self.entry)

    @property
    def entry_time(self) -> np.ndarray:
        return np.asarray(self.bars.time[self.entry // 2])

    @property
    def returns(self) -> np.ndarray:
        """What each stretch gained before costs."""
        return np.asarray(self.weight * (self.exit_price / self.entry_price - 1))

    @property
    def prices(self) -> np.ndarray:
        """The price at each moment. Without opens, a bar's close stands for both."""
        return np.column_stack([self.bars.open_or_close, self.bars.close]).ravel()

    @property
    def moves(self) -> np.ndarray:
        """The return from each moment to the next."""
        prices = self.prices
        return np.asarray(prices[1:] / prices[:-1] - 1)

    @property
    def position(self) -> np.ndarray:
        """The weight that is held over each of `moves`."""
        moments = 2 * len(self.bars)
        opened = np.bincount(self.entry, self.weight, moments)
        closed = np.bincount(self.exit, self.weight, moments)
        return np.cumsum(opened - closed)[:-1]

    def left_at_the_close(self) -> "Holdings":
        """Return a copy in which an exit inside a bar waits for that bar's close."""
        price = np.where(self.left_at_level, self.prices[self.exit], self.exit_price)
        return replace(self, exit_price=price)

    def by_entry(self, starts: np.ndarray, values: np.ndarray | None) -> np.ndarray:
        """Add up `values`, or count the stretches, by the block of their entry."""
        return block_sums(starts, self.entry_time, values)

    def earned(self, starts: np.ndarray) -> np.ndarray:
        """Return the gain made within each block, marking positions at its ends.

        Counting a trade whole in the block of its entry would tie that block to the
        next one, in which another instrument's trade rides the same move.
        """
        if not len(self):
            return np.zeros(len(starts))
        ends = self._moments(starts[1:])
        closed = np.searchsorted(self.exit, ends, "right")
        realised = np.append(0, np.cumsum(self.returns))
        held = np.minimum(closed, len(self) - 1)
        mark = self.prices[np.minimum(ends, 2 * len(self.bars) - 1)]
        unrealised = self.weight[held] * (mark / self.entry_price[held] - 1)
        is_open = (closed < len(self)) & (self.entry[held] < ends)
        so_far = realised[closed] + np.where(is_open, unrealised, 0)
        return np.asarray(np.diff(so_far, prepend=0, append=realised[-1]))

    def drift_gain(self, starts: np.ndarray) -> np.ndarray:
        """Return what holding the average position throughout gains in each block.

        Within a bar, between two and across a break, a market may drift differently:
        one that rises by day and falls by night gives a long-only day trader no edge.
        """
        first = self._moments(starts[:1])[0]
        kinds = np.zeros(2 * len(self.bars) - 1, np.intp)
        kinds[1::2] = 1 + self.bars.after_break[1:]
        kinds, moves, position = (
            each[first:] for each in (kinds, self.moves, self.position)
        )
        counts = np.maximum(np.bincount(kinds), 1)

        def usual(values: np.ndarray) -> np.ndarray:
            return np.asarray((np.bincount(kinds, values) / counts)[kinds])

        # The first term adds up to zero. It carries the error in the estimate of drift.
        drift = usual(moves)
        return self._by_block(
            starts, (moves - drift) * usual(position) + position * drift
        )

    def drift_gain_as_known(self, starts: np.ndarray) -> np.ndarray:
        """Return what holding the average position so far gains in each block.

        The whole sample's average knows where prices went, which flatters a slow rule
        that buys as they fall. This one does not.
        """
        first = self._moments(starts[:1])[0]
        position = self.position[first:]
        average = np.cumsum(position) / np.arange(1, len(position) + 1)
        return self._by_block(starts, average * self.moves[first:])

    def risk_run(self) -> float:
        """Return the variance of the total gain, from every move that was held."""
        return float(np.sum((self.position * self.moves) ** 2))

    def _moments(self, times: np.ndarray) -> np.ndarray:
        return 2 * np.searchsorted(self.bars.time, times)

    def _by_block(self, starts: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add up a value for each move since the first block began."""
        edges = self._moments(starts)
        running = np.append(0, np.cumsum(values))
        so_far = running[np.minimum(edges - edges[0], len(values))]
        return np.asarray(np.diff(so_far, append=running[-1]))


def shared_starts(holdings: Sequence[Holdings]) -> np.ndarray:
    """Return the times that start the blocks, which hold an entry each."""
    clock = clock_of([each.bars.time for each in holdings])
    entries = np.sort(np.concatenate([each.entry_time for each in holdings]))
    return np.asarray(clock[block_starts(np.searchsorted(clock, entries), len(clock))])
