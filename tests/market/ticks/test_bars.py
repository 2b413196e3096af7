import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.market import BarMetadata
from aita_obs.market.ticks import (
    CLEAR,
    GAP,
    SNAPSHOT,
    TRADE,
    UPDATE,
    BarBuilder,
    Events,
    _ticks,
)
from aita_obs.market.ticks import _source as source
from tests.market.ticks.naive_book import START_NS, NaiveBook, messages, random_feed

SECOND = 10**9
BOOK = [
    (0, CLEAR, 0, 0, 0),
    (0, SNAPSHOT, 1, 99, 10),
    (0, SNAPSHOT, -1, 101, 30),
]


def frame(rows):
    return Events.of(rows).to_arrow().to_pandas()


def bars_of(rows, interval="1s"):
    """Load rows whose stamps are milliseconds from the start."""
    rows = [(START_NS + ms * 10**6, *rest) for ms, *rest in rows]
    return ao.load(frame(rows), interval=interval)


def naive_bars(rows):
    book, bars = NaiveBook(), {}
    for time, message in messages(rows):
        bar = bars.setdefault(time - time % SECOND, defaultdict(list))
        for kind, side, price, size in message:
            if kind == TRADE:
                bar["trades"].append((price, size))
            elif kind == UPDATE and book.synced:
                bar[side].append(max(size - book.sides[side].get(price, 0), 0))
            book.apply(kind, side, price, size)
        bar["book"] = (book.levels(1), book.levels(-1)) if book.whole else None
        if book.whole:
            bar["mids"].append((book.levels(1)[0][0] + book.levels(-1)[0][0]) / 2)
    table = {}
    for time, bar in bars.items():
        if not (prices := bar["mids"] or [price for price, _ in bar["trades"]]):
            continue
        row = {"open": prices[0], "high": max(prices), "low": min(prices)}
        row |= {"close": prices[-1], "volume": sum(size for _, size in bar["trades"])}
        row |= {"bid_added": sum(bar[1]), "ask_added": sum(bar[-1])}
        for name, levels in zip(("bid", "ask"), bar["book"] or (), strict=False):
            for rank, (price, size) in enumerate(levels[:10], 1):
                row |= {f"{name}_price_{rank}": price, f"{name}_size_{rank}": size}
        table[pd.Timestamp(time, tz="UTC")] = row
    return pd.DataFrame.from_dict(table, "index", float).sort_index()


@pytest.mark.parametrize("seed", range(4))
def test_bars_equal_a_naive_twins(seed):
    rows = random_feed(seed)
    bars, twin = ao.load(frame(rows)), naive_bars(rows)
    assert bars.index.equals(twin.index)
    np.testing.assert_array_equal(bars[twin.columns], twin)
    pd.testing.assert_frame_equal(ao.load(bars), bars)


def test_any_batching_and_a_restart_give_the_same_bars():
    rows = random_feed(5)
    whole, builder, parts = ao.load(frame(rows)), BarBuilder(SECOND), []
    later = Events.of(rows).in_order()
    for until in [*later.time[::7], later.time[-1] + SECOND]:
        builder = pickle.loads(pickle.dumps(builder))
        ready, later = later.split(until)
        parts.append(builder.advance(ready, until))
    live = pd.concat(pd.DataFrame(part.columns, part.index()) for part in parts)
    pd.testing.assert_frame_equal(live[whole.columns], whole, check_exact=True)


def test_ticks_kept_on_disk_give_the_same_bars_and_leave_no_file(monkeypatch, tmp_path):
    table = frame(random_feed(6)).sort_values("time", kind="stable")
    whole = ao.load(table)
    monkeypatch.setattr(_ticks, "EVENTS_IN_MEMORY", 0)
    monkeypatch.setattr(source, "CHUNK_EVENTS", 100)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    trades = table["kind"] == TRADE
    ticks = ao.load_ticks(table[~trades], table[trades])
    assert len(list(tmp_path.iterdir())) > 10
    pd.testing.assert_frame_equal(ao.load(ticks), whole, check_exact=True)
    del ticks
    assert not list(tmp_path.iterdir())


def test_order_flow_tells_trades_from_cancellations():
    bars = bars_of(
        [
            *BOOK,
            (1000, UPDATE, 1, 99, 6),  # Written first, but caused by the trade.
            (1000, TRADE, -1, 99, 4),
            (1100, UPDATE, -1, 102, 50),
            (1200, UPDATE, -1, 102, 5),
            (1300, UPDATE, 1, 99, 5),
            (2000, UPDATE, -1, 102, 0),
        ]
    )
    flow = ["bid_added", "ask_added", "bid_cancelled", "ask_cancelled", "fleeting_size"]
    assert bars[flow].to_numpy().tolist() == [
        [0] * 5,
        [0, 50, 1, 45, 45],
        [0, 0, 0, 5, 0],
    ]
    assert bars["order_flow_imbalance"].tolist() == [0, -5, 0]
    assert bars["message_count"].tolist() == [0, 5, 1]
    assert bars["micro_price"].iloc[0] == (99 * 30 + 101 * 10) / 40
    assert bars["volume"].tolist() == [0, 4, 0]


def test_a_broken_book_is_counted_and_unused_while_trades_still_count():
    bars = bars_of(
        [
            (-1000, UPDATE, 1, 50, 1),
            *BOOK,
            (1000, UPDATE, 1, 102, 1),
            (1500, TRADE, 1, 101, 2),
            (2000, UPDATE, 1, 102, 0),
            (3000, GAP, 0, 0, 0),
            (3100, UPDATE, 1, 100, 1),
            (3200, TRADE, 1, 101, 3),
            *[(4000, *row[1:]) for row in BOOK],
        ]
    )
    assert bars["bid"].fillna(0).tolist() == [99, 0, 99, 0, 99]
    assert bars["close"].tolist() == [100, 101, 100, 101, 100]
    assert bars["volume"].tolist() == [0, 2, 0, 3, 0]
    notes = " ".join(BarMetadata.of(bars).notes)
    for words in ("1 gap", "2 book updates", "crossed 1 time", "Left out 1 bar"):
        assert words in notes


@pytest.mark.parametrize("batch", [2, 100])
def test_a_clock_set_back_keeps_the_order_of_updates(monkeypatch, batch):
    monkeypatch.setattr(source, "CHUNK_EVENTS", batch)
    rows = [*BOOK, (90, UPDATE, 1, 99, 1), (80, UPDATE, 1, 99, 2), (5, TRADE, 1, 99, 3)]
    stamped = [(START_NS + second * SECOND, *rest) for second, *rest in rows]
    ticks = ao.load_ticks(frame(stamped))
    events = Events.joined(list(ticks.chunks()))
    assert events.size[3:].tolist() == [3, 1, 2]
    assert ((events.time[3:] - START_NS) // SECOND).tolist() == [5, 90, 90]
    assert "Kept the order of 1 book update" in ticks.notes[0]
    with pytest.raises(ao.InputError, match="go back in time"):
        ao.load_ticks(frame([*stamped, (START_NS + 29 * SECOND, UPDATE, 1, 99, 4)]))


@pytest.mark.parametrize(
    "bad", [(UPDATE, 0, 99, 1), (UPDATE, 1, 0, 1), (TRADE, 1, 99, np.nan), (9, 1, 9, 1)]
)
def test_a_few_bad_events_are_dropped_and_many_are_refused(bad):
    good, late = [(START_NS, UPDATE, 1, 99, 1)] * 50, (START_NS + 99 * SECOND, *bad)
    ticks = ao.load_ticks(frame([*good, late, *good]))
    assert (len(ticks), ticks.last_ns) == (100, START_NS)
    assert "Dropped 1 event" in ticks.notes[0]
    with pytest.raises(ao.InputError, match="over 1%"):
        ao.load_ticks(frame([*good, late]))


def test_trades_alone_give_the_bars_that_load_makes_of_them():
    table = frame([row for row in random_feed(7) if row[1] == TRADE and row[2]])
    trades = table.drop(columns="kind").assign(
        side=np.where(table.side > 0, "buy", "sell")
    )
    pd.testing.assert_frame_equal(
        ao.load(ao.load_ticks(trades[::-1].sort_index()), interval="2s"),
        ao.load(trades, interval="2s"),
    )


def test_bars_last_at_least_a_tenth_of_a_second():
    assert BarMetadata.of(bars_of(BOOK, "100ms")).interval_ns == 10**8
    with pytest.raises(ao.InputError, match="100ms or more"):
        bars_of(BOOK, "50ms")


def test_saved_ticks_and_their_table_load_again(tmp_path):
    ticks = ao.load_ticks(frame(random_feed(8)))
    ticks.table().to_csv(tmp_path / "ticks.csv", index=False)
    for saved in (ticks.save(tmp_path / "ticks.parquet"), tmp_path / "ticks.csv"):
        pd.testing.assert_frame_equal(ao.load_ticks(saved).table(), ticks.table())


@pytest.mark.parametrize("interval", [None, "100ms"])
def test_a_quiet_market_keeps_the_interval_that_was_asked_for(interval):
    rows = [(0, "clear", 0, 0), (0, "snapshot", 1, 100), (0, "snapshot", -1, 101)]
    rows += [(second, "update", 1, 99) for second in range(2, 60, 2)]
    table = pd.DataFrame(rows, columns=["time", "kind", "side", "price"]).assign(size=1)
    bars = ao.load(table.assign(time=table["time"] + 1_700_000_000), interval=interval)
    for loaded in (bars, ao.load(bars)):
        assert (
            BarMetadata.of(loaded).interval_ns == pd.Timedelta(interval or "1s").value
        )
