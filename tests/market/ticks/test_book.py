import numpy as np
import pytest

from aita_obs.market.ticks import Book, find_level


@pytest.mark.parametrize("depth", [*range(20), 43, 44, 45, 46, 1001])
def test_a_level_is_found_where_numpy_finds_it(depth):
    book, keys = Book.empty().with_room(depth + 1), 2.0 * np.arange(depth)
    book.levels[0, 0, :depth], book.depth[0] = keys, depth
    for key in np.arange(-1.0, 2 * depth + 1):
        assert find_level(book, 0, key) == (np.searchsorted(keys, key), key in keys)
