"""Tables with no header load with each price in its place, or are refused."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load, simulate
from tests.market.tables import assert_same, at, minute_bars, notes, ticks

BARS = minute_bars(40)
EPOCH = BARS.reset_index().assign(time=BARS.index.asi8 // 10**6)
ROWS = EPOCH.astype(object).to_numpy().tolist()
VALUE = {"value": BARS["volume"] * BARS["close"] + 0.125}
# Each takes milliseconds, open, high, low, close and volume.
LAYOUTS = {
    "ccxt": (lambda *row: row, {}),
    "binance": (
        lambda t, *row: [t, *row, t + 59_999, 7.5, 3, 0.5, 9.0, 0],
        {"value": 7.5, "buy_volume": 0.5, "trade_count": 3.0},
    ),
    "kraken archive": (lambda t, *row: [t // 1000, *row, 4], {"trade_count": 4.0}),
    "kraken": (
        lambda t, o, h, low, c, v: [t // 1000, *map(str, (o, h, low, c, o, v)), 4],
        {"trade_count": 4.0},
    ),
    "coinbase": (lambda t, o, h, low, c, v: [t, low, h, o, c, v], {}),
    "bitfinex": (lambda t, o, h, low, c, v: [t, o, c, h, low, v], {}),
    "yfinance": (lambda t, o, h, low, c, v: [t, c, h, low, o, v], {}),
    "kucoin": (
        lambda t, o, h, low, c, v: [t // 1000, o, c, h, low, v, v * c + 0.125],
        VALUE,
    ),
    "bybit": (lambda *r: list(map(str, [*r, r[4] * r[5] + 0.125])), VALUE),
    "bybit inverse": (lambda *r: [*r[:5], r[4] * r[5] + 0.125, r[5]], VALUE),
    "okx spot": (lambda *r: list(map(str, [*r, *[r[4] * r[5] + 0.125] * 2, 1])), VALUE),
    "okx swap": (lambda *r: [*r[:5], 100 * r[5], r[5], r[4] * r[5] + 0.125, 1], VALUE),
    "metatrader": (
        lambda t, *row: [*f"{pd.Timestamp(t, unit='ms'):%Y.%m.%d %H:%M}".split(), *row],
        {},
    ),
}
CLOSE_FIRST = ["close", "high", "low", "open", "volume"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_usual_layouts_need_no_header(tmp_path, layout):
    write, more = LAYOUTS[layout]
    rows = [write(*row) for row in ROWS]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", header=False, index=False)
    (tmp_path / "a.json").write_text(json.dumps({"code": 0, "data": rows}))
    reply = {"error": [], "result": {"list": rows[::-1], "last": 7}, "info": {}}
    (tmp_path / "b.json").write_text(json.dumps(reply))
    for source in (*tmp_path.iterdir(), pd.DataFrame(rows)):
        assert_same(market := load(source), BARS.assign(**more))
        assert "as open, high, low, close, volume" in notes(market)


def test_trades_need_no_header(tmp_path):
    (tmp_path / "a.csv").write_text(
        "7,100.5,2,201,1710324001000,True,True\n8,101,3,303,1710324002000,False,True\n"
    )
    expected = load(ticks((1, 100.5, 2, "sell"), (2, 101, 3, "buy")))
    assert_same(load(tmp_path / "a.csv"), expected)


@pytest.mark.parametrize(
    "table",
    [
        EPOCH[["time", "high", "low", "open", "close", "volume"]],
        EPOCH[["time", "low", "high"]],
        EPOCH.assign(volume=EPOCH["close"]),
        EPOCH.assign(turnover=5.5),
        EPOCH.assign(time=EPOCH["time"] // 1000, value=5.5, count=3),
    ],
    ids=["odd order", "bid and ask", "adjusted close", "no value", "no vwap"],
)
def test_other_layouts_are_refused(tmp_path, table):
    table.to_csv(tmp_path / "a.csv", header=False, index=False)
    with pytest.raises(InputError, match=r"no header.*--columns time=.*close=NUMBER"):
        load(tmp_path / "a.csv")


def test_columns_count_from_one(tmp_path):
    path = tmp_path / "a.csv"
    EPOCH.assign(turnover=5.5).to_csv(path, header=False, index=False)
    assert_same(load(path, columns="time=1, close=5"), BARS[["close"]])
    BARS[["close", "volume"]].to_csv(path, header=False)
    assert_same(load(path), BARS[["close", "volume"]])


@pytest.mark.parametrize("stamps", [["%Y.%m.%d %H:%M"], ["%Y.%m.%d", "%H:%M:%S"]])
def test_metatrader_5_without_a_header(tmp_path, stamps):
    table = BARS.set_axis([BARS.index.strftime(form) for form in stamps])
    table = table.assign(real=0, spread=12).iloc[:, : 5 + len(stamps)]
    table.to_csv(tmp_path / "a.csv", header=False, encoding="utf-16")
    market = load(tmp_path / "a.csv")
    spreads = {"effective_spread": 0.12 / BARS["close"], "spread": 12.0}
    assert_same(market, BARS.assign(**spreads) if stamps[1:] else BARS)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize("count", [15, 200])
def test_an_active_market_shows_which_price_is_the_open(tmp_path, step, form, count):
    bars = simulate(count, start="2024-03-31T23:50")[BARS.columns]
    for order in (BARS.columns, CLOSE_FIRST):
        bars[order][::step].to_csv(tmp_path / "a.csv", header=False, date_format=form)
        assert_same(load(tmp_path / "a.csv"), bars)


def thin_market(count, seed):
    """Return bars of which nine in ten have one trade, and the rest two."""
    random = np.random.default_rng(seed)
    trades = 100 + random.integers(-9, 10, (count, 2)).cumsum().reshape(-1, 2) / 100
    opens = trades[:, 0]
    close = np.where(random.random(count) < 0.1, trades[:, 1], opens)
    prices = opens, np.maximum(opens, close), np.minimum(opens, close), close
    values = np.column_stack([*prices, np.ones(count)])
    return pd.DataFrame(values, at(*range(0, 60 * count, 60)), BARS.columns)


@pytest.mark.parametrize("count", [20, 25, 400])
@pytest.mark.parametrize("unit", [None, 10**6], ids=["text", "epoch"])
def test_a_thin_market_is_never_read_with_its_ends_swapped(tmp_path, count, unit):
    path, refusals = tmp_path / "a.csv", []
    for seed in range(8):
        bars = thin_market(count, seed)
        index = bars.index.asi8 // unit if unit else bars.index
        bars[CLOSE_FIRST].set_axis(index).to_csv(path, header=False)
        try:
            assert_same(load(path), bars)
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    for refusal in refusals:
        assert re.search("which is the open and which the close.*--columns", refusal)
    columns = "time=1,close=2,high=3,low=4,open=5,volume=6"
    assert_same(load(path, columns=columns), bars)


def test_a_thin_market_loads_in_a_layout_that_names_its_source():
    bars = thin_market(25, 0).assign(trade_count=2.0)
    rows = bars.set_axis(bars.index.asi8 // 10**9).reset_index()
    assert_same(load(rows.set_axis(range(7), axis="columns")), bars)


NOISE = 100 + np.random.default_rng(0).normal(0, 0.1, (2, 500))
DRIFT = 100 - np.arange(60) / 128


@pytest.mark.parametrize("volume", [7.0, 100.0])
@pytest.mark.parametrize("unit", [None, 10**6], ids=["text", "epoch"])
@pytest.mark.parametrize(
    ("opens", "closes"),
    [
        ([100, 100], [100, 105]),
        ([100, 105, 105], [100, 108, 105]),
        ([100] * 50, [100.5] * 50),
        NOISE.round(3),
        (DRIFT - 0.5, DRIFT),
    ],
    ids=["two", "gap", "constant", "noise", "drift"],
)
def test_the_usual_order_stands_unless_contradicted(
    tmp_path, opens, closes, unit, volume
):
    prices = opens, np.maximum(opens, closes), np.minimum(opens, closes), closes
    values = np.column_stack([*prices, np.full(len(opens), volume)])
    bars = pd.DataFrame(values, at(*range(0, 60 * len(opens), 60)), BARS.columns)
    index = bars.index.asi8 // unit if unit else bars.index
    bars.set_axis(index).to_csv(tmp_path / "a.csv", header=False)
    assert_same(load(tmp_path / "a.csv"), bars)


def test_a_few_rows_that_lean_the_other_way_are_refused(tmp_path):
    rows = ["2024-01-02,101,101,100,100,7", "2024-01-03,103,103,101.5,101.5,8"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match="which is the open and which the close"):
        load(tmp_path / "a.csv")


def test_a_padded_title_and_grouped_digits_are_no_header(tmp_path):
    bars = BARS * 4
    rows = bars.map("{:_.4f}".format).to_csv(header=False, sep=";")
    rows = rows.replace("_", "\u00a0").replace(".", ",")
    (tmp_path / "a.csv").write_text(f"My export;;;;;\n{rows}", encoding="utf-8")
    assert_same(load(tmp_path / "a.csv"), bars.round(4))
