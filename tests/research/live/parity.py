"""Ways to feed a trader, and the check of its events against a backtest."""

import json

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

# Short schedules put several fits and full windows within a few hundred bars.
QUICK = {
    "first_fit_bars": 60,
    "refit_bars": 100,
    "train_bars": 150,
    "threshold_scores": 120,
    "min_scores": 30,
    "percentile": 80,
}


def one_at_a_time(trader, market, warm=0):
    events = trader.update(market.iloc[:warm])
    for _, bar in market.iloc[warm:].iterrows():
        events += trader.update(bar)
    return events


def in_chunks(trader, market, seed=0, cuts=25):
    edges = np.sort(np.random.default_rng(seed).integers(0, len(market), cuts))
    spans = zip([0, *edges], [*edges, len(market)], strict=True)
    return [event for a, b in spans for event in trader.update(market.iloc[a:b])]


def logged(folder, clock=True):
    """Read a run's events; without `clock`, leave out when they were written."""
    events = list(map(json.loads, (folder / "events.jsonl").read_text().splitlines()))
    blank = {} if clock else {"written": None}
    return [event | {"time": pd.Timestamp(event["time"])} | blank for event in events]


def of_kind(events, kind):
    return [event for event in events if event["event"] == kind]


def column(events, kind, name):
    return [event[name] for event in of_kind(events, kind)]


def assert_agree(events, result, rtol=0.0, late_ends=()):
    """Check that events tell the story of `result`, up to its closing of the books."""
    marks = pd.DataFrame(of_kind(events, "mark")).set_index("time")
    assert marks.index.tolist() == result.equity.index.tolist()
    judged = result.threshold.notna().to_numpy()
    assert (marks["score"].notna().to_numpy() == judged).all()
    assert_allclose(marks["score"][judged].astype(float), result.scores[judged], rtol)
    flagged = result.curves["flagged"]
    assert column(events, "anomaly", "time") == flagged.index[flagged].tolist()
    raised = {event["time"]: event["side"] for event in of_kind(events, "signal")}
    assert raised == result.signals[result.signals != 0].to_dict()

    entries = of_kind(events, "entry")
    trades = result.trades
    closed = trades[trades["exit_reason"] != "end-of-data"]
    assert len(trades)
    assert [e["time"] for e in entries] == trades["entry_time"].tolist()
    assert [e["side"] for e in entries] == trades["side"].tolist()
    assert [e["price"] for e in entries] == trades["entry_price"].tolist()
    assert_allclose([e["units"] for e in entries], trades["units"], rtol)
    assert column(events, "exit", "time") == closed["exit_time"].tolist()
    assert column(events, "exit", "price") == closed["exit_price"].tolist()
    assert column(events, "exit", "reason") == closed["exit_reason"].tolist()
    for name in ("side", "entry_price", "return_bps", "costs_paid", "net_profit"):
        assert_allclose(column(events, "exit", name), closed[name], rtol, 1e3 * rtol)

    settled = ~marks.index.isin(late_ends)
    settled[-1] = len(closed) == len(trades)
    assert_allclose(marks["equity"][settled], result.equity[settled], rtol)
    position = 0
    for event in events:
        if event["event"] in ("entry", "exit"):
            assert (position == 0) == (event["event"] == "entry")
            position = 0 if position else event["side"]
        assert event.get("position", position) == position
