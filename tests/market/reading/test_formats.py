"""Each way of saving a market gives the same table."""

import bz2
import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aita_obs import InputError, load
from aita_obs.market import BarMetadata, symbols
from tests.market.tables import assert_same, at, minute_bars, notes

BARS = minute_bars(40)
EPOCH = BARS.reset_index().assign(time=BARS.index.asi8 // 10**6)
NAMES = [
    ["time", "open", "high", "low", "close", "volume"],
    ["Date", "Open", "High", "Low", "Close", "Vol."],
    ["t", "o", "h", "l", "c", "v"],
    ["Time (UTC)", "Open ($)", "High ($)", "Low ($)", "Close ($)", "Volume (BTC)"],
]
STAMPS = [
    lambda time: time.strftime("%Y-%m-%dT%H:%M:%SZ"),
    lambda time: time.tz_convert("Asia/Kolkata").astype(str),
    lambda time: time.tz_localize(None),
    lambda time: time.strftime("%d.%m.%Y %H:%M"),
    *(lambda time, unit=unit: time.asi8 // unit for unit in (10**9, 10**6, 10**3)),
]
ISO = {"date_format": "iso"}
WRITERS = {
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.feather": lambda table, path: table.to_feather(path),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
    "a.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "a.csv.zip": lambda table, path: table.to_csv(path),
    **{
        name: lambda table, path: table.to_json(
            path, orient="records", lines=True, **ISO
        )
        for name in ("a.jsonl", "a.jsonl.gz", "lines.json")
    },
    **{
        f"{orient}.json": lambda table, path, orient=orient: table.to_json(
            path, orient=orient, **ISO
        )
        for orient in ("records", "columns", "index", "split")
    },
    "table.json": lambda table, path: table.to_json(path, orient="table", index=False),
}


@st.composite
def markets(draw):
    """Draw a market, and its table with headers and stamps in any spelling."""
    count, cents = draw(st.integers(2, 8)), st.integers(1, 10**8)
    rows = draw(st.lists(st.tuples(*[cents] * 5), min_size=count, max_size=count))
    values = np.array(rows) / 100
    values[:, :4] = np.sort(values[:, :4])[:, [1, 3, 0, 2]]
    market = pd.DataFrame(values, at(*range(0, 60 * count, 60)), BARS.columns)
    table = market.reset_index().assign(
        time=draw(st.sampled_from(STAMPS))(market.index)
    )
    table.columns = draw(st.sampled_from(NAMES))
    order = draw(st.permutations(range(6)))
    table = table.iloc[:: draw(st.sampled_from([1, -1])), order]
    return market, table.reset_index(drop=True)


@settings(max_examples=100)
@given(
    markets(),
    st.sampled_from([",", ";", "\t", "|", " "]),
    st.sampled_from([".", ","]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "Cours à la clôture\n", "Source: x, 2024; v1\n\n", "sep=;\n"]),
    st.sampled_from([0, 1]),
)
def test_any_spelling_of_text_reads_back(
    tmp_path_factory, drawn, sep, decimal, encoding, ending, title, quoting
):
    market, table = drawn
    text = table.to_csv(
        sep=sep, decimal=decimal, quoting=quoting, index=False, lineterminator="\n"
    )
    path = tmp_path_factory.getbasetemp() / "spelled.csv"
    path.write_bytes((title + text).replace("\n", ending).encode(encoding))
    assert_same(load(path, real_moves="all"), market)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=5)
@given(markets())
def test_any_format_reads_back(tmp_path_factory, name, drawn):
    market, table = drawn
    WRITERS[name](table, path := tmp_path_factory.getbasetemp() / name)
    assert_same(load(path, real_moves="all"), market)


@pytest.mark.parametrize("levels", [["Price", "Ticker"], ["Ticker", "Price"]])
def test_a_column_for_each_ticker_needs_a_choice(tmp_path, levels):
    wide = pd.concat(
        {"0700.HK": BARS, "B": BARS * 2}, axis=1, names=["Ticker", "Price"]
    )
    wide = wide.reorder_levels(levels, axis=1).rename_axis("Datetime")
    wide.to_csv(tmp_path / "a.csv")
    for source in (wide, tmp_path / "a.csv"):
        assert_same(load(source, symbol="B"), BARS * 2)
        with pytest.raises(InputError, match=r"--symbol 0700\.HK"):
            load(source)


@pytest.mark.parametrize(
    "names", [("Volume BTC", "Volume USD"), ("Volume USD", "Volume BTC")]
)
def test_volume_and_value_are_told_apart_by_their_ratio(names):
    expected = BARS.assign(value=BARS["volume"] * BARS["open"])
    table = expected.rename(columns=dict(zip(("volume", "value"), names, strict=True)))
    assert_same(load(table.iloc[:, ::-1]), expected)


def test_a_users_own_columns_are_no_volume():
    table = BARS.drop(columns="volume").assign(volume_ma=2.0, vol_ratio=3.0)
    assert_same(load(table), table)


def test_tick_volume_stands_in_only_for_a_volume_of_zeros():
    table = BARS.drop(columns="volume").assign(**{"<TICKVOL>": 7.0, "<VOL>": 0.0})
    assert load(table)["volume"].eq(7).all()
    assert load(table.assign(**{"<VOL>": 2.0}))["volume"].eq(2).all()


@pytest.mark.parametrize(
    ("rows", "close", "volume"),
    [
        (["100,5;1.234", "101,5;2.000"], [100.5, 101.5], [1234, 2000]),
        (["1.234;0,5", "999;1"], [1234, 999], [0.5, 1]),
        (["1.234;0.5", "999;1"], [1.234, 999], [0.5, 1]),
        (["1.234;1", "1.235;2"], [1.234, 1.235], [1, 2]),
        (["100.5;1,234", "101.5;2,000"], [100.5, 101.5], [1234, 2000]),
        (["1 234,5 €;1", "1\u202f235 €;2"], [1234.5, 1235], [1, 2]),
        (["$1,234.50;72.5K", "$1,235.00;1.5M"], [1234.5, 1235], [72_500, 1_500_000]),
    ],
)
def test_other_columns_settle_a_mark(tmp_path, rows, close, volume):
    text = f"date;close;volume\n2024-01-01;{rows[0]}\n2024-01-02;{rows[1]}\n"
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert load(tmp_path / "a.csv").to_dict("list") == {
        "close": close,
        "volume": volume,
    }


def test_aligned_columns_and_mixed_line_ends(tmp_path):
    lines = EPOCH.to_string(index=False).split("\n")
    text = "".join(line + ("\n", "\r\n")[n % 2] for n, line in enumerate(lines))
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert_same(load(tmp_path / "a.txt"), BARS)


def test_the_sheet_with_prices_is_read_below_its_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Prices"]}).to_excel(book, sheet_name="Cover")
        BARS.tz_localize(None).to_excel(book, sheet_name="Bars", startrow=2, startcol=1)
        book.sheets["Bars"]["A1"] = "Prices"
    assert_same(market := load(tmp_path / "a.xlsx"), BARS)
    assert "sheet 'Bars'" in notes(market)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "it's [1] x=7"
    (folder / "later").mkdir(parents=True)
    (folder / "a.csv.gz").write_bytes(gzip.compress(BARS[:10].to_csv().encode()))
    (folder / "b.CSV.bz2").write_bytes(bz2.compress(BARS[10:20].to_csv().encode()))
    BARS[20:30].to_parquet(folder / "later" / "c.parquet")
    with zipfile.ZipFile(folder / "later" / "d.zip", "w") as archive:
        archive.writestr("in/d.csv", BARS[30:35].to_csv())
        archive.writestr("in/e.parquet", BARS[35:].to_parquet())
        archive.writestr("__MACOSX/in/._d.csv", "\0")
    (folder / ".draft.parquet").write_text("half")
    return folder


def test_a_folder_is_its_data_files(folder):
    (folder / "about.json").write_text('{"symbol": "BTC"}')
    assert_same(market := load(folder), BARS)
    assert BarMetadata.of(market) == BarMetadata(
        interval_ns=60 * 10**9, source=folder.name
    )


def test_a_pattern_is_its_matches(folder):
    assert_same(load(folder / "*.gz"), BARS[:10])
    assert_same(load(f"{folder}/**"), BARS)


def test_files_of_different_instruments_need_a_choice(tmp_path):
    BARS[:20].assign(symbol="0700").to_csv(tmp_path / "a.csv")
    BARS[20:].assign(symbol="700").to_csv(tmp_path / "b.csv")
    assert (symbols(tmp_path), symbols(BARS)) == (["0700", "700"], [])
    assert_same(load(tmp_path, symbol="0700"), BARS[:20])
    with pytest.raises(InputError, match="--symbol 0700"):
        load(tmp_path)
    with pytest.raises(InputError, match=r"Unknown symbol.*0700, 700"):
        load(tmp_path, symbol="ETH")


def test_columns_may_name_headers_of_different_files():
    bars = BARS.rename(columns={"close": "PX, last"})
    book = pd.DataFrame({"B": 999.0, "A": 1001.0}, index=BARS.index)
    market = load(bars, book=book, columns=["close=PX, last,bid=B", "ask=A"])
    assert_same(market, BARS.assign(bid=999.0, ask=1001.0))
    with pytest.raises(InputError, match="Unknown column 'V'"):
        load(bars, book=book, columns="close=PX, last,bid=B,ask=A,volume=V")


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".xlsx", ".zip", ".feather"])
@pytest.mark.parametrize(
    "text", ["{", "7", "[]", "{}", '{"error": "limit"}', "[[1], 2]"]
)
def test_a_file_with_no_table_is_refused_by_name(tmp_path, suffix, text):
    (tmp_path / f"odd{suffix}").write_text(text)
    with pytest.raises(InputError, match=f"odd{suffix}"):
        load(tmp_path / f"odd{suffix}")


def test_the_time_of_the_open_outranks_a_timestamp():
    table = BARS.assign(timestamp=BARS.index + pd.Timedelta("59s"))
    assert load(table.reset_index(names="timeOpen")).index.equals(BARS.index)


def test_only_a_unit_in_brackets_is_passed_over():
    table = BARS[["close"]].assign(**{"Open (prev)": 1.0, "Volume (z)": -1.0})
    assert_same(load(table), table)


def test_an_index_of_symbol_and_time():
    table = pd.concat({"A": BARS, "B": BARS * 2}, names=["symbol"])
    assert_same(load(table, symbol="B"), BARS * 2)


def test_quotes_with_no_last_price_are_a_book():
    book = pd.DataFrame({"bid": 9.0, "ask": 11.0}, index=at(1, 2, 70))
    assert_same(load(book.assign(last=np.nan)), load(book))


def test_a_late_accent_in_another_encoding(tmp_path):
    bars = minute_bars(6000)
    bars.assign(remark=[""] * 5999 + ["é"]).to_csv(
        tmp_path / "a.csv", encoding="cp1252"
    )
    assert_same(load(tmp_path / "a.csv"), bars)


def test_one_symbol_in_two_unicode_forms_is_one_instrument():
    assert_same(load(BARS.assign(symbol=["\u00e9", "e\u0301"] * 20)), BARS)


@pytest.mark.parametrize(
    "name", [None, 0, "BTC-USD", "V", "Close", "Adj Close", "price"]
)
def test_a_series_of_prices_is_closes(name):
    assert_same(load(BARS["close"].rename(name)), BARS[["close"]])


@pytest.mark.parametrize("name", ["volume", ("Volume", "BTC-USD")])
def test_a_series_of_volumes_is_no_market(name):
    with pytest.raises(InputError, match="no prices"):
        load(BARS["volume"].rename(name))


def test_numbered_headers_in_the_zone_that_the_document_states(tmp_path):
    table = BARS.rename(columns={n: f"{k + 1}. {n}" for k, n in enumerate(BARS)})
    table.to_csv(tmp_path / "a.csv")
    local = table.index.tz_convert("America/New_York").strftime("%Y-%m-%d %H:%M:%S")
    document = {
        "Meta Data": {"2. Symbol": "IBM", "6. Time Zone": "America/New_York"},
        "Time Series (1min)": table.set_axis(local)[::-1].astype(str).to_dict("index"),
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    for source in (table, tmp_path / "a.csv", tmp_path / "a.json"):
        assert_same(load(source), BARS)


def test_a_spread_in_points_becomes_a_fraction_of_the_price():
    table = BARS.assign(**{"<TICKVOL>": 7.0, "<SPREAD>": 40.0})
    market = load(table)
    assert np.allclose(market["effective_spread"], 40 * 0.01 / BARS["close"].to_numpy())
    assert "in points of 0.01" in notes(market)
    assert_same(load(market), market)
    assert (load(table.assign(effective_spread=0.5))["effective_spread"] == 0.5).all()


@pytest.mark.parametrize(
    "beside",
    [
        {"meta": {"links": [{"rel": "next"}]}},
        {"meta": {"latest": {"open": 1, "close": 2}}},
        {"timezone": "EDT"},
    ],
)
def test_what_a_reply_holds_beside_its_rows_does_not_hide_them(tmp_path, beside):
    document = {"data": EPOCH.to_dict("records"), **beside}
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert_same(load(tmp_path / "a.json"), BARS)


def test_a_late_accent_in_words_that_end_in_a_digit(tmp_path):
    bars = minute_bars(5000)
    table = bars.assign(remark=["batch 1"] * 4999 + ["caf\xe9 2"])
    table.to_csv(tmp_path / "a.csv", encoding="latin-1")
    assert_same(load(tmp_path / "a.csv"), bars)
