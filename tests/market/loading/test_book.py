import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aita_obs import InputError, load
from tests.market.tables import assert_same, at, minute_bars, notes, quotes

NAN = np.nan
FOUR_BOOKS = quotes((5, 100, 101), (65, 101, 100), (125, 100, NAN), (185, NAN, NAN))


def levels(spelling="{side}_{field}_{level}", first=1, size="size"):
    values = {
        ("bid", "price"): [[100, 99, 98], [100, 99, 98], [100, 99, 98]],
        ("bid", size): [[1, 2, 3], [0, 2, 3], [0, 0, 0]],
        ("ask", "price"): [[101, 102, 103], [101, 102, 103], [101, 102, 103]],
        ("ask", size): [[1, 1, 2], [4, 0, 1], [1, 1, 1]],
    }
    columns = {
        spelling.format(side=side, field=field, level=level): column
        for (side, field), rows in values.items()
        for level, column in enumerate(np.transpose(rows), start=first)
    }
    return pd.DataFrame(columns, index=at(5, 65, 125))


@pytest.mark.parametrize(("second", "bar"), [(59.999, 0), (60, 1), (61, 1)])
def test_a_snapshot_belongs_to_no_bar_that_closed_before_it(second, bar):
    market = load(minute_bars(2), book=quotes((second, 1000, 1001)))
    assert market["bid"].first_valid_index() == market.index[bar]


def test_a_bar_holds_its_last_snapshot_for_two_intervals():
    book = quotes((1, 1, 2), (60, 3, 4), (60, 5, 6), (239, 7, 8), (250, 9, 10))
    market = load(minute_bars(7), book=book)
    assert_array_equal(market["bid"], [1, 5, 5, 7, 9, 9, NAN])
    assert "missing in 1 bar with no snapshot" in notes(market)
    assert "another instrument" in notes(market)


def test_a_bar_that_is_shorter_than_the_interval_sees_no_later_snapshot():
    bars = pd.DataFrame({"close": 5.0}, index=at(0, 300, 600, 900, 960, 1260))
    assert load(bars, book=quotes((930, 4, 6), (970, 3, 7)))["bid"].iloc[3] == 4


@pytest.mark.parametrize("joined", [True, False], ids=["book file", "own columns"])
def test_invalid_books_are_counted_and_leave_the_columns_missing(joined):
    bars = minute_bars(4)
    own = bars.assign(bid=FOUR_BOOKS["bid"].array, ask=FOUR_BOOKS["ask"].array)
    market = load(bars, book=FOUR_BOOKS) if joined else load(own)
    assert_same(market, bars.assign(bid=[100, *[NAN] * 3], ask=[101, *[NAN] * 3]))
    assert "3 invalid books: 1 crossed and 2 with an empty side" in notes(market)


def test_invalid_books_alone_make_no_bar_and_no_error():
    market = load(book=FOUR_BOOKS)
    assert market[["close", "bid", "ask"]].to_numpy().tolist() == [[100.5, 100, 101]]
    assert "3 invalid books" in notes(market)


def test_a_book_alone_gives_bars_of_the_mid_with_no_open():
    book = quotes((1, 9, 11), (2, 19, 21), (3, 14, 16), (200, 9, 9), (201, 9, 8))
    expected = {
        "high": [20.0, 9],
        "low": [10.0, 9],
        "close": [15.0, 9],
        "bid": [14, NAN],
        "ask": [16, NAN],
    }
    assert_same(load(book=book), pd.DataFrame(expected, index=at(0, 180)))
    assert_same(load(book), load(book=[book[3:], book[:3]]))


def test_levels_of_size_zero_are_skipped():
    market = load(minute_bars(3), book=levels())
    assert_array_equal(market["bid"], [100, 99, NAN])
    assert_array_equal(market.filter(like="bid_price").iloc[1], [99, 98, NAN])
    assert_array_equal(market.filter(like="ask_price").iloc[1], [101, 103, NAN])
    assert_array_equal(market.filter(like="ask_size").iloc[1], [4, 1, NAN])
    assert_array_equal(market["bid_depth"], [6, 5, NAN])
    assert_array_equal(market["ask_depth"], [4, 5, NAN])
    assert_allclose(market["imbalance"], [(6 - 4) / (6 + 4), 0, NAN])
    assert market.filter(regex="bid|ask").iloc[2].isna().all()
    assert_same(load(market), market)


@pytest.mark.parametrize(
    "layout",
    [
        ("{side}s[{level}].{field}", 0, "amount"),
        ("{side}{level}_{field}", 1, "qty"),
        ("{side}_{field}_{level:02}", 0, "sz"),
    ],
)
def test_usual_layouts_of_levels_give_the_same_table(layout):
    assert_same(load(levels(*layout)), load(levels()))


def test_a_depth_that_the_file_gives_is_not_replaced_by_the_top_level():
    sizes = {"bid_size": 1, "ask_size": 1, "bid_depth": 30, "ask_depth": 10}
    bar = load(quotes((5, 100, 101)).assign(**sizes)).iloc[0]
    assert (bar["bid_depth"], bar["imbalance"], bar["ask_price_1"]) == (30, 0.5, 101)


@pytest.mark.parametrize(
    ("bars", "book", "message"),
    [
        ((), minute_bars(3), "Found no book"),
        ((), quotes((5, 101, 100)), "not swapped"),
        (minute_bars(3), quotes((9000, 100, 101)), "no time in common"),
    ],
)
def test_a_book_of_no_use_is_refused(bars, book, message):
    with pytest.raises(InputError, match=message):
        load(bars, book=book)


def test_a_snapshot_alone_has_the_very_same_depth_as_among_others():
    names = [
        f"{side}_{field}_{level}"
        for side in ("bid", "ask")
        for field in ("price", "size")
        for level in range(1, 21)
    ]
    values = np.random.default_rng(0).random((5, 80))
    book = pd.DataFrame(values, at(*range(0, 300, 60)), names).assign(ask_price_1=2.0)
    alone = [load(book=book[n : n + 1]) for n in range(5)]
    assert pd.concat(alone).equals(load(book=book))
