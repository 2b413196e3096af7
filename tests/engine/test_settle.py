import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.engine import REASONS
from tests.engine.naive import naive_ledger
from tests.engine.sessions import drive_sessions
from tests.markets import drive, minutes


def random_signals(rng, count):
    share = rng.uniform(0.05, 0.9)
    return rng.choice([-1, 1], count) * (rng.random(count) < share)


def random_book(rng, close, levels):
    mid = close * rng.uniform(0.98, 1.02, len(close))
    mid[rng.random(len(close)) < 0.3] = np.nan
    book = {"bid": mid * 0.999, "ask": mid * 1.001}
    if levels:
        for side, step in [("bid", 0.997), ("ask", 1.002)]:
            book[f"{side}_price_1"], book[f"{side}_price_2"] = (
                book[side],
                book[side] * step,
            )
            for level in (1, 2):
                book[f"{side}_size_{level}"] = rng.uniform(0.5, 6, len(mid)) + 0 * mid
    return book


exits = st.one_of(
    st.fixed_dictionaries({"hold_bars": st.integers(1, 6)}),
    st.just({"exit": "next-signal"}),
)
terms = st.fixed_dictionaries(
    {
        "delay_bars": st.integers(0, 2),
        "size": st.sampled_from([0.05, 0.3333, 1]),
        "fee_bps": st.sampled_from([-2, 0, 8, 90]),
        "slippage_bps": st.sampled_from([0, 3]),
        "fee_per_order": st.sampled_from([0, 0.5, 200]),
        "carry_bps_per_day": st.sampled_from([0, 500, -20]),
        "book_costs": st.booleans(),
        "stop_loss_bps": st.sampled_from([None, 60, 300, 15_000]),
        "take_profit_bps": st.sampled_from([None, 80, 400, 15_000]),
    }
)


@settings(max_examples=600)
@given(st.integers(0, 10**6), exits, terms, st.booleans(), st.integers(0, 2))
def test_ledger_equals_a_naive_broker(seed, exits, terms, has_opens, book):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 50)
    # The larger moves ruin short positions.
    path = 100 * np.exp(np.cumsum(rng.normal(0, rng.choice([0.01, 0.4]), 2 * count)))
    columns = {"close": path[1::2]} | ({"open": path[::2]} if has_opens else {})
    if rng.random() < 0.6:
        ends, wicks = np.array([*columns.values()]), rng.uniform(1, 1.02, (2, count))
        columns |= {"high": ends.max(0) * wicks[0], "low": ends.min(0) / wicks[1]}
    session_end = rng.random(count) < rng.choice([0, 0.15])
    if book:
        columns |= random_book(rng, columns["close"], levels=book == 2)
    minute = np.cumsum(rng.choice([1, 30, 31, 500], count, p=[0.85, 0.05, 0.05, 0.05]))
    index = minutes(1)[0] + pd.to_timedelta(minute, "min")
    signals = random_signals(rng, count)

    run = drive_sessions(signals, session_end, index, exits | terms, **columns)

    bars = pd.DataFrame({**columns, "minute": minute, "session_end": session_end})
    equity, profits, left = naive_ledger(
        bars.to_dict("records"), signals, ao.Settings(**exits, **terms)
    )
    assert [(t["exit_bar"], REASONS[t["reason"]]) for t in run.trades] == left
    np.testing.assert_allclose(run.equity, equity, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(
        run.bookings["net_profit"], profits, rtol=1e-9, atol=1e-9
    )
    peaks = np.maximum.accumulate([1500, *equity])[1:]
    drawdown = 100 * max(1 - equity / peaks)
    assert 100 * run.stats["drawdown"] == pytest.approx(drawdown, abs=1e-9)


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([0, 8, 40]))
def test_ledger_equals_vectorbt(seed, hold_bars, fee_bps):
    vbt = pytest.importorskip("vectorbt")
    rng = np.random.default_rng(seed)
    count = 60
    path = 100 * np.exp(np.cumsum(rng.normal(0, 0.01, 2 * count)))
    opens, close = path[::2], path[1::2]
    signals = random_signals(rng, count)
    signals[-hold_bars - 2 :] = 0
    wanted = np.zeros(count)
    for bar in np.flatnonzero(signals):
        wanted[bar + 1 : bar + 1 + hold_bars] = signals[bar]
    # Each bar has a row for the exit and one for the entry, which is sized after it.
    changed = np.diff(wanted, prepend=0) != 0
    size = np.where(changed[:, None], np.outer(wanted, [0, 0.3333]), np.nan).ravel()
    oracle = vbt.Portfolio.from_orders(
        np.column_stack([opens, close]).ravel(),
        size,
        size_type="targetpercent",
        direction="both",
        price=opens.repeat(2),
        fees=fee_bps / 1e4,
        init_cash=1500.0,
    )

    chosen = {"hold_bars": hold_bars, "fee_bps": fee_bps}
    run = drive(dict(enumerate(signals)), settings=chosen, open=opens, close=close)

    np.testing.assert_allclose(run.equity, oracle.value()[1::2], rtol=0, atol=1e-9)
