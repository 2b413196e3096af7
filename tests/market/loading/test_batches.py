"""Files that are read a piece at a time, and the limits on size."""

import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load, simulate
from aita_obs.market import BarMetadata, _rows
from aita_obs.market.loading import _aggregation
from aita_obs.market.reading import _formats, _limits, _text
from tests.market.tables import assert_same, at, minute_bars, notes

RANDOM = np.random.default_rng(0)
TIME = at(*RANDOM.integers(0, 1200, 600))
TRADES = pd.DataFrame(
    {
        "time": TIME,
        "price": RANDOM.uniform(99, 101, 600),
        "size": RANDOM.random(600),
        "side": RANDOM.choice(["buy", "sell", None], 600),
    }
)
BOOK = pd.DataFrame(
    {"time": TIME[::-1], "bid": RANDOM.uniform(99, 100.1, 600), "ask": 100.0}
)
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "feather": lambda table, path: table.to_feather(path, chunksize=100),
}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(_formats, "BATCH_CELLS", 400)
    monkeypatch.setattr(_limits, "BATCH_CELLS", 400)
    monkeypatch.setattr(_text, "MAX_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(_aggregation, "_LEAST_WORTH_SHRINKING", 0)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("given", ["book", "trades", "book trades", "bars book trades"])
def test_unsorted_ticks_in_batches_give_the_very_same_bars(
    tmp_path, request, suffix, given
):
    tables = {"bars": minute_bars(15)[2:].reset_index(), "book": BOOK, "trades": TRADES}
    paths = [tmp_path / f"{name}.{suffix}" for name in given.split()]
    for path in paths:
        WRITERS[suffix](tables[path.stem], path)
    whole = load(*paths)
    request.getfixturevalue("small_batches")
    pieces = load(*paths)
    assert pieces.equals(whole)
    assert notes(pieces) == notes(whole)
    assert_same(pieces, load(*(tables[name] for name in given.split())))


def test_ticks_in_order_give_the_bars_of_ticks_in_any_order(request, tmp_path):
    TRADES.sort_values("time", kind="stable").to_csv(tmp_path / "a.csv", index=False)
    assert_same(whole := load(tmp_path / "a.csv"), load(TRADES))
    request.getfixturevalue("small_batches")
    assert load(tmp_path / "a.csv").equals(whole)


def test_lines_and_the_share_of_bad_rows_count_over_the_file(tmp_path, small_batches):
    trades = TRADES.copy()
    trades.loc[[450, 451, 452], "price"] = 0
    trades.to_csv(tmp_path / "a.csv", index=False)
    assert "3 bad trades of a.csv: line 452" in notes(load(tmp_path / "a.csv"))


def test_a_second_instrument_late_in_a_file_is_found(tmp_path, small_batches):
    TRADES.assign(symbol=["A"] * 400 + ["B"] * 200).to_parquet(tmp_path / "a.parquet")
    assert_same(load(tmp_path / "a.parquet", symbol="B"), load(TRADES[400:]))
    with pytest.raises(InputError, match="2 instruments"):
        load(tmp_path / "a.parquet")


def test_ticks_of_two_unnamed_instruments_are_refused():
    with pytest.raises(InputError, match="several instruments"):
        load(TRADES, TRADES.assign(price=5.0))


def test_a_shallower_book_later_takes_no_level_from_earlier_bars():
    top = {"bid_price_1": 9, "bid_size_1": 1, "ask_price_1": 11, "ask_size_1": 1}
    deep = pd.DataFrame(top | {"bid_price_2": 8, "bid_size_2": 2}, index=at(5))
    market = load(book=[deep, pd.DataFrame(top, index=at(65))])
    assert_same(market[:1], load(book=deep))


def test_too_many_bars_are_refused_by_the_first_batch(
    tmp_path, monkeypatch, small_batches
):
    monkeypatch.setattr(_rows, "MAX_BARS", 300)
    minute_bars(900).to_parquet(tmp_path / "a.parquet")
    minute_bars(900).to_csv(tmp_path / "a.csv")
    assert len(load(minute_bars(300))) == 300
    with pytest.raises(InputError, match=r"900 bars.*limit is 300"):
        load(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"at least 330 bars"):
        load(tmp_path / "a.csv")
    with pytest.raises(InputError, match="longer --interval"):
        load(TRADES, interval="1s")


def test_a_document_too_large_is_refused_even_when_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(_formats, "MAX_BYTES_AT_ONCE", 10_000)
    for name in ("a.json", "a.json.gz"):
        minute_bars().to_json(tmp_path / name, date_format="iso")
        with pytest.raises(InputError, match="over the limit"):
            load(tmp_path / name)


@pytest.mark.parametrize("row", [0, 99, 100, 101])
def test_a_line_with_a_field_too_many_is_refused_anywhere(tmp_path, small_batches, row):
    lines = TRADES[["time", "side", "size", "price"]].to_csv(index=False).splitlines()
    lines[row + 1] += ",5"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=f"line {row + 2}"):
        load(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "saved",
    [
        lambda bars: bars,
        lambda bars: bars.reset_index().iloc[:, ::-1].astype({"trade_count": int}),
        lambda bars: bars.set_axis(pd.RangeIndex(10**9, 10**9 + 60 * len(bars), 60)),
        lambda bars: pd.concat({"A": bars}, axis="columns"),
    ],
    ids=["as loaded", "mixed columns", "range of stamps", "two levels"],
)
def test_a_large_parquet_file_reads_as_a_small_one(tmp_path, request, saved):
    bars = simulate(200)
    bars.iloc[7, -1] = np.nan
    saved(bars).to_parquet(tmp_path / "a.parquet", row_group_size=70)
    small = load(tmp_path / "a.parquet")
    request.getfixturevalue("small_batches")
    large = load(tmp_path / "a.parquet")
    assert large.equals(small)
    assert BarMetadata.of(large) == BarMetadata.of(small)
    large.iloc[0, 0] = 1.0
