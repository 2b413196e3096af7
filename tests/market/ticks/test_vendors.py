import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import aita_obs as ao
from aita_obs.market import BarMetadata
from aita_obs.market.ticks import _source as source

LOBSTER = "data/ticks/LOBSTER_SampleFile_GOOG_2012-06-21_10.zip"
MS = 1_700_000_000_000


def notes(bars):
    return " ".join(BarMetadata.of(bars).notes)


def records(path):
    import databento_dbn

    decoder = databento_dbn.DBNDecoder()
    decoder.write(pa.input_stream(str(path), "zstd").read())
    return decoder.decode()[1:]


def test_the_rebuilt_book_equals_lobsters_own_at_every_close(shared):
    with zipfile.ZipFile(shared / LOBSTER) as archive:
        books, messages = (
            pd.read_csv(archive.open(name), header=None)
            for name in archive.namelist()[:2]
        )
    bars = ao.load(shared / LOBSTER, interval="100ms")
    tenth = (messages[0] * 1e9).round().astype("i8") // 10**8
    midnight = pd.Timestamp("2012-06-21", tz="America/New_York").value
    assert (bars.index.asi8 == midnight + tenth.unique() * 10**8).all()
    names = [
        f"{side}_{field}_{rank}"
        for rank in range(1, 11)
        for side in ("ask", "bid")
        for field in ("price", "size")
    ]
    np.testing.assert_array_equal(
        bars[names], books.groupby(tenth).last() / ([1e4, 1] * 20)
    )
    traded = messages[messages[1].isin([4, 5])]
    assert bars["volume"].sum() == traded[3].sum()
    assert bars["buy_volume"].sum() == traded[3][traded[5] == -1].sum()
    # LOBSTER says which messages are cancellations, and the book builder infers it.
    for name, direction in (("bid", 1), ("ask", -1)):
        own = messages[messages[5] == direction]
        cancelled = own[3][own[1].isin([2, 3])].sum()
        assert bars[f"{name}_cancelled"].sum() == pytest.approx(cancelled, rel=0.01)
    assert BarMetadata.of(bars).timezone == "America/New_York"


def test_half_a_lobster_day_is_refused(tmp_path):
    path = tmp_path / "AAPL_2012-06-21_34200000_57600000_message_1.csv"
    path.write_text("34200.01,1,7,18,5853300,1\n")
    with pytest.raises(ao.InputError, match="Pass its orderbook file too"):
        ao.load(path)
    book = tmp_path / path.name.replace("message", "orderbook")
    book.write_text("5859400,200,5853300,18\n")
    assert ao.load(book, path)["ask"].tolist() == [585.94]
    book.write_text("5859400,200,5853300,18\n" * 2)
    with pytest.raises(ao.InputError, match="differ in length"):
        ao.load(tmp_path)


def test_databento_orders_rebuild_a_naive_twins_book(shared, tmp_path, monkeypatch):
    path = shared / "data/ticks/databento_mbo.dbn.zst"
    orders, closing, rows = {}, {}, []
    for record in records(path):
        action, side = str(record.action), str(record.side)
        if action in "AM":
            orders[record.order_id] = side, record.price / 1e9, record.size
        elif action == "C":
            left = orders[record.order_id][2] - record.size
            orders[record.order_id] = (*orders[record.order_id][:2], left)
        if record.flags & 128:
            closing[record.ts_recv // 10**8] = dict(orders)
        numbers = ("ts_recv", "price", "size", "order_id", "flags", "instrument_id")
        rows.append(
            {n: getattr(record, n) for n in numbers} | {"action": action, "side": side}
        )
    bars = ao.load(path, interval="100ms")
    assert (bars.index.asi8 // 10**8).tolist() == list(closing)
    for (_, bar), resting in zip(bars.iterrows(), closing.values(), strict=True):
        table = pd.DataFrame(resting.values(), columns=["side", "price", "size"])
        sizes = table[table["size"] > 0].groupby(["side", "price"])["size"].sum()
        for name, levels in (("bid", sizes["B"][::-1]), ("ask", sizes["A"])):
            for rank, level in enumerate(levels.head(10).items(), 1):
                assert (
                    bar[f"{name}_price_{rank}"],
                    bar[f"{name}_size_{rank}"],
                ) == level
    table = pd.DataFrame(rows)
    assert bars["volume"].sum() == table["size"][table["action"] == "T"].sum()

    monkeypatch.setattr(source, "CHUNK_EVENTS", 997)
    table.to_csv(tmp_path / "raw.csv", index=False)
    table[1:].to_csv(tmp_path / "uncleared.csv", index=False)
    table["price"] = (table["price"] / 1e9).where(table["action"] != "R")
    table["ts_recv"] = pd.to_datetime(table["ts_recv"], utc=True)
    table.to_csv(tmp_path / "pretty.csv", index=False)
    table.set_index("ts_recv").to_parquet(tmp_path / "pretty.parquet")
    for saved in tmp_path.iterdir():
        pd.testing.assert_frame_equal(ao.load(saved, interval="100ms"), bars)


def test_databento_quotes_are_those_of_the_last_whole_record(shared):
    path = shared / "data/ticks/databento_mbp-1.dbn.zst"
    quotes = {
        r.ts_recv // 10**9: [r.bid_px_00 / 1e9, r.ask_px_00 / 1e9, r.bid_sz_00]
        for r in records(path)
        if r.flags & 128
    }
    bars = ao.load(path)
    assert bars[["bid", "ask", "bid_size_1"]].to_numpy().tolist() == list(
        quotes.values()
    )


def test_databento_files_of_several_instruments_and_schemas(tmp_path):
    import databento_dbn as dbn

    def write(schema, rows):
        head = dbn.Metadata(
            "X", 0, dbn.SType.RAW_SYMBOL, dbn.SType.INSTRUMENT_ID, schema
        )
        path = tmp_path / f"{schema}.dbn"
        path.write_bytes(head.encode() + b"".join(map(bytes, rows)))
        return path

    def record(kind, instrument, action, second, **more):
        time = (MS + 1000 * second) * 10**6
        event = {"price": 101 * 10**9, "size": 2, "side": dbn.Side.BID, "depth": 0}
        return kind(
            1, instrument, time, **event, action=action, ts_recv=time, flags=128, **more
        )

    levels = [
        dbn.BidAskPair((99 - n) * 10**9, (101 + n) * 10**9, 5, 7) for n in range(10)
    ]
    books = write(
        dbn.Schema.MBP_10,
        [record(dbn.MBP10Msg, n, dbn.Action.ADD, 0, levels=levels) for n in (7, 8)],
    )
    trades = write(dbn.Schema.TRADES, [record(dbn.TradeMsg, 7, dbn.Action.TRADE, 1)])
    with pytest.raises(ao.InputError, match="2 instruments"):
        ao.load(books)
    bars = ao.load(tmp_path, symbol="7")
    assert bars[["ask_price_10", "buy_volume"]].to_numpy().tolist() == [
        [110, 0],
        [110, 2],
    ]
    trades.write_bytes(trades.read_bytes()[:-4])
    with pytest.raises(ao.InputError, match="ends inside a record"):
        ao.load(trades)


def test_binances_stream_rebuilds_the_quotes_that_it_sent_beside_it(shared):
    paths = [shared / f"data/ticks/binance_stream_{n}.gz" for n in (2, 1)]
    bars = ao.load(*paths)
    assert "gap" not in notes(bars)
    quotes, closing, volume = {}, {}, 0.0
    for line in gzip.decompress(paths[1].read_bytes()).splitlines():
        stamp, _, text = line.partition(b" ")
        data = json.loads(text).get("data", {})
        if "A" in data:
            quotes[data["u"]] = [float(data[name]) for name in "bBaA"]
        elif "U" in data:
            closing[pd.Timestamp(int(stamp), tz="UTC").floor("s")] = data["u"]
        volume += float(data.get("q", 0))
    ids = np.array(list(quotes))
    times = list(closing)[1:-1]
    sent = [quotes[ids[np.searchsorted(ids, closing[t], "right") - 1]] for t in times]
    assert (
        bars.loc[times, ["bid", "bid_size_1", "ask", "ask_size_1"]].to_numpy().tolist()
        == sent
    )
    assert ao.load(paths[1])["volume"].sum() == pytest.approx(volume)


def test_bybits_download_loads_and_a_lost_delta_is_a_gap(shared, tmp_path):
    path = shared / "formats/bybit_ob500.data.zip"
    with zipfile.ZipFile(path) as archive:
        lines = archive.read(archive.namelist()[0]).splitlines()
    bids = {}
    for line in lines:
        bids |= dict(json.loads(line)["data"]["b"])
    best = max((float(p), float(size)) for p, size in bids.items() if float(size))
    bars = ao.load(path, interval="100ms")
    assert tuple(bars[["bid", "bid_size_1"]].iloc[-1]) == best
    (tmp_path / "holed.data").write_bytes(b"\n".join(lines[:5] + lines[6:]))
    holed = ao.load(tmp_path / "holed.data", interval="100ms")
    assert "1 gap" in notes(holed)
    assert len(holed) < 6


@pytest.mark.parametrize(("previous", "closes"), [(12, [100, 100.5]), (13, [100])])
def test_binances_depth_files_follow_the_update_ids(tmp_path, previous, closes):
    header = (
        "symbol,timestamp,first_update_id,last_update_id,side,update_type,price,qty"
    )
    (tmp_path / "snap.csv").write_text(
        f"{header}\nX,{MS + 5},10,10,b,snap,98,1\nX,{MS + 5},10,10,a,snap,101,1\n"
    )
    (tmp_path / "update.csv").write_text(
        f"{header},pu\n"
        f"X,{MS},5,8,a,set,100,1,4\n"  # Older than the snapshot.
        f"X,{MS + 1},9,12,b,set,99,1,8\n"  # Newer, though it came first.
        f"X,{MS + 1000},15,16,b,set,100,1,{previous}\n"
    )
    bars = ao.load(tmp_path)
    assert bars["close"].tolist() == closes
    assert ("1 gap" in notes(bars)) == (previous == 13)


def test_updates_with_no_snapshot_give_no_price(shared):
    for name in ("binance_depth_update.csv", "databento_mbo.csv"):
        assert ao.load_ticks(shared / "formats" / name).has_book
        with pytest.raises(ao.InputError, match="snapshot is missing"):
            ao.load(shared / "formats" / name)


@pytest.mark.parametrize("separator", [",", ";"])
def test_tardis_counts_from_receipt_and_a_new_snapshot_replaces_the_book(
    tmp_path, separator
):
    def write(name, header, *rows):
        lines = [f"x,BTC,1,{(MS + ms) * 1000},{rest}" for ms, rest in rows]
        text = "\n".join(
            [f"exchange,Symbol,timestamp,local_timestamp,{header}", *lines]
        )
        (tmp_path / name).write_bytes(
            gzip.compress(text.replace(",", separator).encode())
        )
        return tmp_path / name

    book = write(
        "book.csv.gz",
        "is_snapshot,side,price,amount",
        *[(0, "true,bid,99,5"), (0, "true,ask,101,5"), (1000, "false,ask,101,3")],
        *[(2000, "true,bid,97,1"), (2000, "true,ask,103,1")],
    )
    trades = write("trades.csv.gz", "id,side,price,amount", (1000, "a,buy,101,2"))
    bars = ao.load(ao.load_ticks(book, trades), interval="1s")
    assert bars.index[0].value == MS * 10**6
    assert bars["bid"].tolist() == [99, 99, 97]
    assert bars[["buy_volume", "ask_cancelled"]].sum().tolist() == [2, 0]
    pd.testing.assert_frame_equal(ao.load(trades, book), bars)
    with pytest.raises(ao.InputError, match="Unknown symbol 'ETH'"):
        ao.load_ticks(book, symbol="ETH")


def test_snapshots_and_quotes_become_ticks_too(shared):
    for name in ("tardis_book_snapshot_25.csv", "tardis_quotes.csv"):
        last = pd.read_csv(shared / "formats" / name).iloc[-1]
        bars = ao.load(ao.load_ticks(shared / "formats" / name))
        assert bars["bid"].iloc[-1] == last.get("bid_price", last.get("bids[0].price"))
    book = shared / "data/btc_book_15_levels.parquet"
    ticked = ao.load(ao.load_ticks(book), interval="1min")
    assert ticked["ask_size_7"].equals(ao.load(book)["ask_size_7"])


def test_bars_and_two_instruments_are_refused(shared):
    with pytest.raises(ao.InputError, match="holds bars"):
        ao.load_ticks(shared / "formats/tradingview.csv")
    names = ("tardis_incremental_book_L2.csv", "tardis_trades.csv")
    with pytest.raises(ao.InputError, match="2 instruments"):
        ao.load_ticks([shared / "formats" / name for name in names])


def test_databento_trades_keep_their_own_quotes_and_are_counted_once(tmp_path):
    import databento_dbn as dbn

    def write(schema, kind, quoted):
        head = dbn.Metadata(
            "X", 0, dbn.SType.RAW_SYMBOL, dbn.SType.INSTRUMENT_ID, schema
        )
        data = head.encode()
        for second, flags in enumerate((0, 0, 128)):
            time, ask = (MS + 1000 * second) * 10**6, (101 + second) * 10**9
            quotes = (
                {"levels": dbn.BidAskPair(ask - 10**9, ask, 5, 7)} if quoted else {}
            )
            trade = (ask, 2, dbn.Action.TRADE, dbn.Side.BID, 0, time)
            data += bytes(kind(1, 7, time, *trade, flags=flags, **quotes))
        (tmp_path / f"{schema}.dbn").write_bytes(data)

    write(dbn.Schema.TBBO, dbn.MBP1Msg, quoted=True)
    write(dbn.Schema.TRADES, dbn.TradeMsg, quoted=False)
    bars = ao.load(tmp_path)
    assert bars[["ask", "volume"]].to_numpy().tolist() == [[101, 2], [102, 2], [103, 2]]


def test_databento_orders_below_zero_are_refused():
    orders = {
        "action": ["R", "A", "A"],
        "side": ["N", "B", "A"],
        "price": [None, -5, -4],
    }
    table = pd.DataFrame(orders).assign(ts_recv=MS, size=1, order_id=[0, 1, 2])
    with pytest.raises(ao.InputError, match="below zero"):
        ao.load_ticks(table)
