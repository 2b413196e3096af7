import numpy as np
import pytest

import aita_obs as ao
from aita_obs.engine import REASONS
from tests.markets import drive, minutes, random_walk

LEVELS = {"hold_bars": 9, "stop_loss_bps": 100, "take_profit_bps": 200}
NAMES = ("open", "high", "low", "close")
QUIET = (100, 100.1, 99.9, 100)


def exits(run):
    return [
        (t["exit_step"], pytest.approx(t["exit_price"]), REASONS[t["reason"]])
        for t in run.trades
    ]


@pytest.mark.parametrize(
    ("side", "bar", "without", "price", "reason"),
    [
        (1, (100, 100, 98, 98.5), "", 98.5, "stop-loss"),
        (1, (100, 100, 99, 100), "", 100, "stop-loss"),
        (1, (100, 102, 100, 100), "", 100, "end-of-data"),
        (1, (100, 103, 100, 100), "", 102, "take-profit"),
        (1, (100, 103, 98, 103), "", 103, "stop-loss"),
        (-1, (100, 103, 97, 97), "", 97, "stop-loss"),
        (-1, (100, 100, 97, 100), "", 98, "take-profit"),
        (1, (95, 103, 94, 100), "", 95, "stop-loss"),
        (1, (105, 105, 94, 100), "", 105, "take-profit"),
        (1, (100, 100, 97, 98), "high low", 98, "stop-loss"),
        (1, (100, 100, 97, 98), "open", 98, "stop-loss"),
        (1, (96, 97, 94, 95), "open", 95, "stop-loss"),
        (1, (100, 104, 97, 103), "open high low", 103, "take-profit"),
    ],
)
def test_a_level_fills_where_the_bar_allows(side, bar, without, price, reason):
    columns = dict(zip(NAMES, np.array([QUIET, QUIET, bar, QUIET]).T, strict=True))
    kept = {name: columns[name] for name in NAMES if name not in without}
    run = drive({0: side}, settings=LEVELS | {"maker_fee_bps": 0}, **kept)
    assert exits(run) == [(2 + (reason == "end-of-data"), price, reason)]
    assert (run.fills["cost"][-1] == 0) == (reason == "take-profit")


def test_a_stop_can_fill_at_its_level_as_in_other_engines():
    bars = np.array([QUIET, QUIET, (100, 100, 98, 98.5), QUIET])
    columns = dict(zip(NAMES, bars.T, strict=True))
    run = drive({0: 1}, settings=LEVELS | {"stop_fill": "level"}, **columns)
    assert exits(run) == [(2, 99, "stop-loss")]


def test_a_signal_on_the_same_side_leaves_the_levels_where_they_were():
    opens = [100, 100, 101.5, 100, 102.5, 100]
    run = drive({0: 1, 1: 1}, settings=LEVELS, open=opens)
    assert exits(run) == [(4, 102.5, "take-profit")]


@pytest.mark.parametrize("without", [[], ["high", "low"], ["open", "high", "low"]])
def test_levels_make_no_edge_out_of_noise(without):
    steps = np.random.default_rng(0).choice([-1e-4, 1e-4], (20_000, 25))
    path = 100 * np.exp(steps.cumsum().reshape(steps.shape))
    market = random_walk(len(path)).assign(
        open=path[:, 0], high=path.max(1), low=path.min(1), close=path[:, -1]
    )
    summary = ao.backtest(
        market.drop(columns=without),
        lambda bars: bars["volume"],
        percentile=50,
        hold_bars=3,
        stop_loss_bps=2.99,  # Just inside three steps, which no step jumps over.
    ).summary
    assert abs(summary["edge_bps"]) < 3 * summary["edge_se_bps"]


def test_a_session_ends_flat_and_its_last_signal_lapses():
    prices = {"open": [100, 101, 102, 103, 104], "close": [100, 101, 102.5, 103, 104]}
    ends = [0, 0, 1, 0, 0]
    run = drive({0: 1, 2: 1}, None, {"hold_bars": 9}, ends, **prices)
    assert exits(run) == [(2, 102.5, "session-end")]


@pytest.mark.parametrize("protocol", ["paper", "paper-printed"])
def test_no_paper_trade_crosses_a_session_end(protocol):
    changes, close = {"protocol": protocol}, [100, 101, 102, 103, 104]
    run = drive(dict.fromkeys(range(5), 1), None, changes, [0, 0, 1, 0, 0], close=close)
    assert run.trades["entry_step"].tolist() == [0, 1, 3]


def test_buy_and_hold_keeps_its_position_overnight():
    market = random_walk(5 * 1440, index=minutes(5 * 1440, "2024-03-04"))
    free = {"fee_bps": 0, "exit": "next-signal", "calendar": "XETR"}
    result = ao.backtest(market, lambda bars: bars["volume"], **free)
    trades, close = result.trades, market["close"][result.benchmark.index]
    assert (trades["entry_time"].dt.date == trades["exit_time"].dt.date).all()
    assert (trades["exit_reason"] == "session-end").sum() == 5
    assert np.ptp((result.benchmark / close).iloc[400:]) < 1e-9
