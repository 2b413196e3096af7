import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.market.ticks import SNAPSHOT, _source
from aita_obs.market.ticks.vendors._tardis_lines import (
    PADDING,
    TRADES,
    UPDATES,
    parse_lines,
)

NUMBERS = st.from_regex(r"[0-9]{1,7}(\.[0-9]{0,8})?(e-[0-9])?", fullmatch=True)
ROWS = st.tuples(
    st.integers(10**15, 9 * 10**15),
    st.sampled_from(["true", "false"]),
    st.sampled_from(["bid", "ask"]),
    NUMBERS,
    NUMBERS,
)
LINE = "x,BTC,1585699200245000,1585699200355684,true,ask,6421.5,18640\n"


@given(st.lists(ROWS, min_size=1, max_size=5), st.text("AB-", min_size=1, max_size=20))
def test_lines_give_the_numbers_that_python_reads(rows, symbol):
    text = "".join(f"x,{symbol},{10**15},{','.join(map(str, row))}\r\n" for row in rows)
    found, events = parse_lines(text.encode() + PADDING, False)
    assert found == symbol
    assert [
        (t, kind == SNAPSHOT, *rest) for t, kind, *rest in zip(*events, strict=True)
    ] == [
        (
            1000 * time,
            flag == "true",
            1 if side == "bid" else -1,
            float(price),
            float(size),
        )
        for time, flag, side, price, size in rows
    ]


@pytest.mark.parametrize(
    ("usual", "unusual"),
    [
        *[("BTC", "ETH"), ("355684", "35568"), ("355684", "35568:"), ("true", "True")],
        *[("ask", "buy"), ("6421.5", ""), ("6421.5", "-1"), ("18640", "1e+21")],
        *[("18640", "0.1234567890123456"), ("18640", "1,2"), ("x,", "\nx,")],
    ],
)
def test_an_unusual_line_is_left_to_arrow(usual, unusual):
    assert parse_lines((LINE * 2).encode() + PADDING, False)
    assert (
        parse_lines((LINE + LINE.replace(usual, unusual)).encode() + PADDING, False)
        is None
    )


@pytest.mark.parametrize("side", ["sell", "unknown", '"sell"'])
@pytest.mark.parametrize("trade_id", ["", "7", "ccc3c1fa-212c", '"a,buy,1,1"'])
def test_trades_are_those_that_arrow_reads(tmp_path, trade_id, side):
    rows = "".join(
        LINE.replace("true,ask", fields) for fields in ("1,buy", f"{trade_id},{side}")
    )
    usual = side == "sell" and '"' not in trade_id
    assert bool(parse_lines(rows.encode() + PADDING, True)) == usual
    # A header in capitals is not Tardis's own, and so leaves the whole file to Arrow.
    (tmp_path / "a.csv").write_text(f"{TRADES.decode()}\n{rows}", "utf-8-sig")
    (tmp_path / "b.csv").write_text(f"{TRADES.decode().upper()}\n{rows}")
    tables = [ao.load_ticks(tmp_path / name).table() for name in ("a.csv", "b.csv")]
    assert tables[0]["side"].tolist() == [1, -("sell" in side)]
    pd.testing.assert_frame_equal(*tables)


def test_a_line_longer_than_a_block_is_whole_and_an_endless_one_is_refused(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(_source, "_BLOCK_BYTES", 16)
    path = tmp_path / "a.csv"
    path.write_text(UPDATES.decode() + "\n" + LINE * 3)
    assert ao.load_ticks(path).table()["size"].tolist() == [0, 18640, 18640, 18640]
    monkeypatch.setattr(_source, "_LONGEST_LINE", 32)
    with pytest.raises(ao.InputError, match="a line of over 32 bytes"):
        ao.load_ticks(path)


def test_both_readers_serve_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(_source, "_BLOCK_BYTES", 200)
    head = UPDATES.decode() + "\n"
    (tmp_path / "a.csv").write_text(head + LINE * 20)
    (tmp_path / "b.csv").write_text(
        head + LINE * 9 + LINE.upper() + (LINE * 10).strip()
    )
    tables = [ao.load_ticks(tmp_path / name).table() for name in ("a.csv", "b.csv")]
    assert len(tables[0]) == 21
    pd.testing.assert_frame_equal(*tables)


def test_updates_read_as_they_are_wanted_give_the_bars_of_stored_ones(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(_source, "_BLOCK_BYTES", 500)
    start = 1_700_000_000_000_000
    updates = [(0, "true,bid,100,500"), (0, "true,ask,101,5")]
    updates += [(n, f"false,bid,100,{500 - 3 * n}") for n in range(1, 60)]
    trades = [(n, "sell,100,2") for n in reversed(range(1, 60))]
    for name, header, rows in (
        ("book.csv", UPDATES.decode(), updates),
        ("trades.csv", UPDATES.decode().replace("is_snapshot,", ""), trades),
    ):
        lines = [f"x,B,{start},{start + n * 250_000},{rest}" for n, rest in rows]
        (tmp_path / name).write_text("\n".join([header, *lines]))
    bars = ao.load(tmp_path)
    # Each fall of 3 follows a trade of 2 with the same stamp, so 1 was cancelled.
    assert bars[["volume", "bid_cancelled"]].sum().tolist() == [2 * 59, 59]
    pd.testing.assert_frame_equal(bars, ao.load(ao.load_ticks(tmp_path)))


def test_a_title_and_empty_rows_change_nothing(tmp_path):
    rows = UPDATES.decode() + "\n" + LINE * 3
    (tmp_path / "a.csv").write_text(rows)
    (tmp_path / "b.csv").write_text(f"My book,,,,,,,\n\n{rows},,,,,,,\n")
    tables = [ao.load_ticks(tmp_path / name).table() for name in ("a.csv", "b.csv")]
    pd.testing.assert_frame_equal(*tables)
