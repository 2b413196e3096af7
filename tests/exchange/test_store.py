import errno
import json
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.exchange import Store, _folders, _store
from aita_obs.market import BarMetadata
from aita_obs.market.stored import FORMAT, read_part, spans_joined, spans_missing
from tests.exchange.checks import assert_candles, fetch, market, minute, record
from tests.exchange.server import Server
from tests.exchange.venue import ms

SAMPLES = Path(__file__).parent / "samples"


def candles(first, last):
    return market()[["close", "volume"]][first:last].reset_index()


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(_store, "PART_BYTES", 1000)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_the_sample_of_each_format_loads_and_opens_in_pandas(version):
    folder = SAMPLES / f"format-{version}"
    bars, recorded = ao.load(folder / "1m"), ao.load(folder / "recording")
    assert BarMetadata.of(bars).simulated
    assert len(bars) == len(pd.read_parquet(folder / "1m" / "bars")) == 20
    # The recording began as minute 0 did, and was out from minute 2.5 to 6.5.
    assert recorded.index.minute.tolist() == [0, 1, 7, 8]
    shared = ["open", "high", "low", "close", "volume", "buy_volume"]
    np.testing.assert_allclose(recorded[shared], bars.loc[recorded.index, shared])
    book = pd.read_parquet(folder / "recording" / "book").set_index("time")
    assert recorded["bid"].iloc[0] == book["bid_price_1"][: minute(0.99)].iloc[-1]


def test_folders_of_the_released_code_can_be_extended(tmp_path):
    shutil.copytree(SAMPLES / "format-1", tmp_path, dirs_exist_ok=True)
    recording = tmp_path / "recording"
    before = ao.load(recording)
    old_ticks = ao.load_ticks(recording).table()
    with Server(market(), minute(29.9)) as server:
        assert fetch(server, tmp_path / "1m").added == 9
        recorded = record(server, recording, 70, depth=2)
    assert len(ao.load(tmp_path / "1m")) == 29
    assert len(recorded.gaps) == 4
    after = ao.load(recording)
    pd.testing.assert_frame_equal(after.loc[before.index[:-1]], before[:-1])
    assert after.loc[minute(30), "volume"] == pytest.approx(market()["volume"].iloc[30])
    assert len(pd.read_parquet(recording / "trades")) == recorded.trades
    ticks = ao.load_ticks(recording).table()
    pd.testing.assert_frame_equal(ticks[: len(old_ticks)], old_ticks)
    assert len(ticks) > len(old_ticks) + recorded.updates


def test_a_newer_format_is_neither_read_nor_written(tmp_path):
    (tmp_path / "aita-obs.json").write_text(json.dumps({"format": FORMAT + 1}))
    words = f"format {FORMAT + 1}.*Upgrade aita-obs"
    with pytest.raises(ao.InputError, match=words):
        ao.load(tmp_path)
    with pytest.raises(ao.InputError, match=words), Store(tmp_path):
        pass


def test_a_folder_of_another_market_or_of_other_files_is_left_alone(tmp_path):
    with Store(tmp_path / "a", symbol="BTC/USDT") as store:
        store["bars"].append(candles(0, 5))
    other = Store(tmp_path / "a", symbol="ETH/USDT")
    with pytest.raises(ao.InputError, match="symbol is BTC/USDT, not ETH/USDT"), other:
        pass
    with (
        pytest.raises(ao.InputError, match="already holds other files"),
        Store(tmp_path),
    ):
        pass
    with Store(tmp_path / "a", symbol="BTC/USDT") as store:
        assert store["bars"].rows == 5


def test_a_parent_folder_stands_for_its_only_set_of_data(tmp_path):
    with Store(tmp_path / "okx" / "BTC-USDT" / "1m") as store:
        store["bars"].append(candles(0, 5))
    assert len(ao.load(tmp_path)) == 5
    with Store(tmp_path / "okx" / "ETH-USDT" / "1m"):
        pass
    with pytest.raises(ao.InputError, match=r"2 sets of data.* --universe"):
        ao.load(tmp_path)
    with pytest.raises(ao.InputError, match="no rows yet"):
        ao.load(tmp_path / "okx" / "ETH-USDT")


def test_a_damaged_part_is_named(tmp_path):
    with Store(tmp_path) as store:
        store["bars"].append(candles(0, 5))
    (tmp_path / "bars" / "00000001.parquet").write_bytes(b"PAR1")
    with pytest.raises(ao.InputError, match=r"00000001\.parquet: it is damaged"):
        ao.load(tmp_path)


def test_no_flipped_bit_changes_the_data_unnoticed(tmp_path):
    with Store(tmp_path) as store:
        store["bars"].append(candles(0, 200), [(0, 1)])
    path, rng = tmp_path / "bars" / "00000001.parquet", np.random.default_rng(0)
    whole, (rows, facts) = path.read_bytes(), read_part(path)
    refused = 0
    for bit in rng.choice(8 * len(whole), 600, replace=False):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        try:
            # A flip in the checksum's own label leaves the data as it was.
            assert read_part(path) == (rows, facts)
        except ao.InputError:
            refused += 1
    assert refused > 590
    path.write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
    with pytest.raises(ao.InputError, match=r"00000001\.parquet: it is damaged"):
        ao.load(tmp_path)
    with pytest.raises(OSError, match="CRC"):
        pd.read_parquet(path, page_checksum_verification=True)


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b'{"format": 1, "sym',
        b'{"format": 1, "symbol": "\xff"}',
        b'{"format": "1"}',
        b'{"format": 1, "interval_ms": "1m"}',
        b'{"format": 1, "interval_ms": -60000}',
    ],
)
def test_a_damaged_manifest_is_named(tmp_path, text):
    shutil.copytree(SAMPLES / "format-1" / "1m", tmp_path, dirs_exist_ok=True)
    (tmp_path / "aita-obs.json").write_bytes(text)
    words = r"aita-obs\.json: it is damaged.*Restore it"
    with pytest.raises(ao.InputError, match=words):
        ao.load(tmp_path)
    with pytest.raises(ao.InputError, match=words), Store(tmp_path):
        pass


@pytest.mark.usefixtures("small_parts")
def test_files_grow_with_the_rows_and_not_with_the_savings(tmp_path):
    for first in (0, 60):
        with Store(tmp_path) as store:
            for row in range(first, first + 60):
                store["bars"].append(candles(row, row + 1), state={"row": row})
    # A row takes 24 bytes, so a part is full at 42.
    assert len(list((tmp_path / "bars").iterdir())) == 3
    with Store(tmp_path) as store:
        assert store["bars"].state == {"row": 119}
        assert store["bars"].read().equals(candles(0, 120))
        assert (
            store["bars"]
            .read(ms(minute(70)))["close"]
            .equals(candles(70, 120)["close"])
        )


@pytest.mark.usefixtures("small_parts")
def test_a_reader_beside_a_writer_sees_every_saved_trade_once(tmp_path):
    def write():
        for row in range(1, 150):
            trade = {"time": [minute(row / 10)], "price": 100.0, "size": float(row + 1)}
            table.append(pd.DataFrame(trade))

    with Store(tmp_path) as store:
        table = store["trades"]
        table.append(pd.DataFrame({"time": [minute(0)], "price": 100.0, "size": 1.0}))
        ao.load(tmp_path)
        writer = threading.Thread(target=write)
        writer.start()
        while (saved := table.rows) < 150 and writer.is_alive():
            bars = ao.load(tmp_path)
            count = bars["trade_count"].sum()
            assert count >= saved
            assert bars["volume"].sum() == count * (count + 1) / 2
        writer.join()
        assert table.rows == 150


@pytest.mark.parametrize("command", ["fetch", "record"])
def test_a_full_disk_stops_clearly_and_damages_nothing(tmp_path, monkeypatch, command):
    def fill_disk(*_):
        def no_space(descriptor):
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", no_space)

    with Server(market(), minute(300.5)) as server:
        server.page_size = 100
        run = {
            "fetch": lambda told: fetch(server, tmp_path, 0, 300, progress=told),
            "record": lambda told: record(server, tmp_path, 30, saved=told),
        }[command]
        with pytest.raises(ao.InputError, match=r"No space left on device.*has room"):
            run(fill_disk)
        monkeypatch.setattr(os, "fsync", os.fstat)
        assert not list(tmp_path.rglob("*.part"))
        assert len(ao.load(tmp_path)) == (100 if command == "fetch" else 1)
        run(lambda *_: None)
    if command == "fetch":
        assert_candles(tmp_path, market()[:300])


@given(st.lists(st.text("aA1/:-_~.\\ é", min_size=1, max_size=4), unique=True))
def test_symbols_become_safe_folder_names_that_never_collide(symbols):
    folders = [_folders.default_folder("okx", symbol, "1m") for symbol in symbols]
    assert len({str(folder).casefold() for folder in folders}) == len(symbols)
    assert all(
        len(f.parts) == 4 and not set(f.parts[2]) & set(":.\\ ") for f in folders
    )


def test_usual_symbols_keep_readable_names():
    assert (
        _folders.default_folder("okx", "BTC/USDT:USDT", "1m").parts[2]
        == "BTC-USDT_USDT"
    )


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))), st.integers(0, 30))
def test_missing_spans_are_the_instants_that_no_span_covers(spans, start):
    missing = spans_missing(spans_joined(spans), start, 25)
    uncovered = [t for t in range(start, 25) if not any(a <= t < b for a, b in spans)]
    assert [t for span in missing for t in range(*span)] == uncovered
