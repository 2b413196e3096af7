"""Real Binance traffic. `benchmarks.streams` replays it at 5,000 messages a second."""

import sys

import pandas as pd

from aita_obs.exchange.recording import _recorder
from tests.exchange.checks import at, books_after_each_message, record
from tests.exchange.replay import Book, Replay, traffic


def test_the_recording_has_every_trade_and_the_files_whole_book(
    shared, tmp_path, monkeypatch
):
    monkeypatch.setattr(_recorder, "POLL_MS", 10_000)
    monkeypatch.setattr(_recorder, "SAVE_MS", 30_000)
    snapshot, messages = traffic(shared)
    blocks = []

    def count_blocks(*saved):
        blocks.append(sys.getallocatedblocks())

    with Replay(snapshot, messages) as server:
        recorded = record(server, tmp_path, server.seconds + 1, saved=count_blocks)
    # Keeping anything of each message would take several blocks for every one. The two
    # books grow, as updates show levels beyond the snapshot.
    assert min(blocks[-5:]) - min(blocks[2:7]) < len(messages)
    assert recorded.gaps.empty
    assert (recorded.trades, server.lost_trades(recorded)) == (19_904, 0)
    book, held = Book(snapshot), books_after_each_message(tmp_path)
    assert list(next(held)[1:]) == book.sides
    for count, message in enumerate(filter(book.apply, messages)):
        _, *sides = next(held)
        assert count % 20 or sides == book.sides, message["u"]
    assert sides == book.sides
    assert next(held, None) is None


def test_faults_lose_only_the_books_in_the_gaps(shared, tmp_path):
    snapshot, messages = traffic(shared)
    with Replay(snapshot, messages[:2500]) as server:
        start = pd.Timestamp(server.now, unit="ms", tz="UTC")
        for share, fault in [
            (0.2, server.drop),
            (0.4, lambda: server.lose.update(book=1)),
            (0.6, lambda: server.lose.update(trades=1)),
            (0.7, server.drop),
        ]:
            at(server, start + pd.Timedelta(seconds=share * server.seconds), fault)
        recorded = record(server, tmp_path, server.seconds + 1)
    assert recorded.gaps["table"].tolist() == ["book"] * 3
    assert server.lost_trades(recorded) == 0
    assert 0 < server.lost_books(recorded) < 150
