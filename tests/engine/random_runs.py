"""Random markets, orders and settings that reach every rule of the engine."""

import numpy as np
import pandas as pd

from tests.markets import bars_of, minutes


def random_signals(rng, count):
    share = rng.uniform(0.05, 0.9)
    return rng.choice([-1, 1], count) * (rng.random(count) < share)


def random_weights(rng, count):
    weights = rng.choice([0, 0.2, 0.5, -0.3, -0.6], count)
    return (
        pd.Series(weights).where(rng.random(count) < 0.4).ffill().fillna(0).to_numpy()
    )


def random_book(rng, close, levels):
    mid = close * rng.uniform(0.98, 1.02, len(close))
    mid[rng.random(len(close)) < 0.3] = np.nan
    book = {"bid": mid * 0.999, "ask": mid * 1.001}
    for side, step in [("bid", 0.997), ("ask", 1.002)] * levels:
        book[f"{side}_price_1"], book[f"{side}_price_2"] = book[side], book[side] * step
        for level in (1, 2):
            book[f"{side}_size_{level}"] = rng.uniform(0.5, 6, len(mid)) + 0 * mid
    return book


def random_table(rng, minute):
    """Bars at the given minutes, with any of the columns that the engine reads."""
    count = len(minute)
    # The larger moves ruin short positions.
    deviation = rng.choice([0.01, 0.4], p=[0.8, 0.2])
    path = 100 * np.exp(np.cumsum(rng.normal(0, deviation, 2 * count)))
    columns = {"close": path[1::2]} | (
        {"open": path[::2]} if rng.random() < 0.7 else {}
    )
    if rng.random() < 0.6:
        ends, wicks = np.array([*columns.values()]), rng.uniform(1, 1.02, (2, count))
        columns |= {"high": ends.max(0) * wicks[0], "low": ends.min(0) / wicks[1]}
    if book := rng.integers(3):
        columns |= random_book(rng, columns["close"], levels=bool(book == 2))
    if rng.random() < 0.3:
        columns["effective_spread"] = rng.choice([np.nan, 0.001, 0.01], count)
    if rng.random() < 0.5:
        columns["funding_rate"] = rng.choice([0, 0, 0.003, -0.002], count)
    ends = rng.random(count) < rng.choice([0, 0.15])
    return pd.DataFrame(columns | {"minute": minute, "session_end": ends})


def random_tables(rng, n_instruments):
    """Instruments with gaps, which list late and end early."""
    count = rng.integers(4, 50)
    clock = np.cumsum(rng.choice([1, 30, 31, 500], count, p=[0.85, 0.05, 0.05, 0.05]))
    tables = {}
    for name in "abcd"[:n_instruments]:
        own = clock[rng.integers(count // 3 + 1) : count - rng.integers(count // 3 + 1)]
        kept = np.append([True, True], rng.random(len(own) - 2) < rng.choice([0.7, 1]))
        tables[name] = random_table(rng, own[kept])
    return tables


def as_bars(table):
    index = minutes(1)[0] + pd.to_timedelta(table["minute"].to_numpy(), "min")
    columns = table.drop(columns=["minute", "session_end"]).set_axis(index)
    return bars_of(columns, table["session_end"])


def random_settings(rng):
    choices = {
        "delay_bars": [0, 0, 1, 2],
        "size": [0.05, 0.3333, 0.7],
        "max_gross": [0.7, 1, 3],
        "fee_bps": [-2, 0, 8, 90],
        "maker_fee_bps": [None, -1, 3],
        "slippage_bps": [0, 3],
        "fee_per_order": [0, 0, 0.5, 200],
        "carry_bps_per_day": [0, 0, 500, -20],
        "book_costs": [True, True, False],
        "stop_loss_bps": [None, None, 60, 300, 15_000],
        "take_profit_bps": [None, None, 80, 400, 15_000],
        "stop_fill": ["close", "level"],
        "entry": ["market", "limit"],
        "exit_order": ["market", "limit"],
        "limit_offset_bps": [0, 50, 200, -20],
        "limit_bars": [1, 1, 3],
    }
    timed = rng.random() < 0.8
    choices |= {"hold_bars": range(1, 7)} if timed else {"exit": ["next-signal"]}
    return {name: each[rng.integers(len(each))] for name, each in choices.items()}
