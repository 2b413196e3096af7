"""What an order pays to walk the book."""

import numpy as np

from aita_obs.engine._inner import at, inner
from aita_obs.engine._tape import Tape


@inner
def walk_book(tape: Tape, moment: int, buys: bool, units: float) -> tuple[float, bool]:
    """Return an order's mean distance from the best quote, and if it ran past all."""
    row = tape.book_row[at(moment)]
    # Fees can wear a stake down until its units round to zero.
    if row < 0 or units == 0:
        return 0.0, False
    left, total, distance = units, 0.0, 0.0
    for level in range(tape.book.shape[1]):
        size = tape.book[at(buys), level, 1, at(row)]
        if size > 0:
            distance = tape.book[at(buys), level, 0, at(row)]
            total += min(left, size) * distance
            left -= min(left, size)
            if left <= 0:
                break
    return (total + left * distance) / units, left > 0


@inner
def at_best(tape: Tape, moment: int, buys: bool) -> float:
    """Return units that surely fill at the best quote, however they were rounded."""
    if not tape.book.size or tape.book_row[at(moment)] < 0:
        return np.inf
    row = at(tape.book_row[at(moment)])
    units: float = 0.999 * tape.book[at(buys), 0, 1, row]
    return 0.0 if tape.book[at(buys), 0, 0, row] else units
