import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.market import BarMetadata, Bars, StreamValidator

BARS = ao.simulate(72, interval="1h").iloc[:, :5]
RATES = pd.Series(np.arange(1, 10) / 1e5 - 3e-5, BARS.index[::8])
ROWS = [(time.value // 10**6 + 7, rate) for time, rate in RATES.items()]
CCXT = [
    {"info": {"a": 1}, "symbol": "BTC/USDT:USDT", "fundingRate": rate, "timestamp": ms}
    for ms, rate in ROWS
]


def lines(header, row):
    return header + "".join(row.format(ms=ms, rate=rate) + "\n" for ms, rate in ROWS)


FILES = {
    "BTCUSDT-fundingRate-2024-01.csv": lines(
        "calc_time,funding_interval_hours,last_funding_rate\n", "{ms},8,{rate:.8f}"
    ),
    "btc_funding.csv": lines("time;rate\n", "{ms};{rate}"),
    "BTCUSDT-fundingRate-2023-12.csv": lines("", "{ms},8,{rate:.8f}"),
    "funding_BTCUSDT.csv": lines("time,rate\n", "{ms},{rate}"),
    "BTC.csv": lines("", "{ms},{rate}"),
    "BTC-USDT-SWAP.csv": lines("Time,Funding Rate\n", "{ms},{rate:.4%}"),
    "ccxt.json": json.dumps(CCXT),
    "BTC_USDT_USDT-8h-funding_rate.json": json.dumps([[*r, 0, 0, 0, 0] for r in ROWS]),
    "binance.json": json.dumps(
        [
            {"symbol": "BTCUSDT", "fundingTime": ms, "fundingRate": f"{rate:.8f}"}
            | {"markPrice": "42000.1"}
            for ms, rate in ROWS
        ]
    ),
}
EXPECTED = RATES.reindex(BARS.index, fill_value=0)


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_same_rates_and_finds_its_instrument(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    alone = ao.load(BARS, funding=tmp_path / name)
    np.testing.assert_allclose(alone["funding_rate"], EXPECTED, atol=1e-15)
    coins = ao.universe(
        {"BTC_USDT_USDT": BARS, "ETH_USDT_USDT": BARS}, funding=tmp_path
    )
    assert coins["BTC_USDT_USDT"].equals(alone)
    assert "funding_rate" not in coins["ETH_USDT_USDT"]
    assert "no funding for ETH_USDT_USDT" in coins.metadata.notes[0]


@pytest.mark.parametrize("funding", [RATES, RATES[::-1], CCXT, [RATES, RATES[3:]]])
def test_rates_in_memory_are_read_alike(funding):
    if isinstance(funding, list) and len(funding) == 2:
        funding = [rates.to_frame("rate") for rates in funding]
    assert ao.load(BARS, funding=funding)["funding_rate"].tolist() == EXPECTED.tolist()


def naive_funding(opens, step, rates):
    column = []
    for before, now in zip([opens[0] - step, *opens[:-1]], opens, strict=True):
        period = pd.Timedelta("8h")
        known = before >= rates.index[0] - period and now < rates.index[-1] + period
        paid = sum(rate for time, rate in rates.items() if before < time <= now)
        column.append(paid if known else np.nan)
    return column


@settings(deadline=None, max_examples=25, derandomize=True)
@given(st.sets(st.integers(3, 71), max_size=40), st.integers(0, 3), st.integers(5, 9))
def test_funding_matches_its_naive_twin_over_gaps_and_on_merging(gaps, first, last):
    bars, rates = BARS.drop(BARS.index[sorted(gaps)]), RATES[first:last]
    for interval in ("1h", "12h"):
        found = ao.load(bars, funding=rates, interval=interval)
        expected = naive_funding(found.index, pd.Timedelta(interval), rates)
        np.testing.assert_allclose(found["funding_rate"], expected, atol=1e-15)


def test_merging_bars_that_have_the_column_recomputes_it():
    merged = ao.load(ao.load(BARS, funding=RATES), interval="1d")
    expected = [RATES.iloc[0], RATES[1:4].sum(), RATES[4:7].sum()]
    np.testing.assert_allclose(merged["funding_rate"], expected, atol=1e-15)


def test_funding_outside_a_calendar_s_sessions_is_paid_at_the_next_bar():
    bars = Bars.of(ao.load(BARS, funding=RATES), ao.Settings(calendar="XETR"))
    assert bars.columns["funding_rate"].sum() == pytest.approx(RATES[4:].sum())


def test_no_built_in_model_sees_the_column():
    bars = ao.simulate(900)
    with_rates = ao.load(bars, funding=RATES * 0)
    assert ao.backtest(with_rates, "KNN").scores.equals(ao.backtest(bars, "KNN").scores)


def test_unknown_rates_and_holes_are_noted():
    notes = BarMetadata.of(ao.load(BARS, funding=RATES[:4])).notes
    assert "unknown on 40 of 72 bars" in notes[-1]
    holed = ao.load(BARS, funding=RATES.iloc[[0, 1, 2, 7, 8]])
    assert "no settlement between 2024-01-01 16:00" in BarMetadata.of(holed).notes[-1]


def test_funding_that_matches_no_instrument_is_refused():
    with pytest.raises(ao.InputError, match="BTC/USDT:USDT, which matches no instrum"):
        ao.universe({"ETH": BARS, "SOL": BARS}, funding=CCXT)


def test_what_is_no_list_of_settlements_is_refused():
    with pytest.raises(ao.InputError, match="no funding rate"):
        ao.load(BARS, funding=BARS)
    with pytest.raises(ao.InputError, match="two rates for 2024-01-01 00:00"):
        ao.load(BARS, funding=[RATES.to_frame("rate"), (2 * RATES).to_frame("rate")])
    minutes = ao.simulate(900)
    quoted = RATES.reindex(minutes.index, method="ffill")
    with pytest.raises(ao.InputError, match="row after row"):
        ao.load(minutes, funding=quoted)
    with pytest.raises(ao.InputError, match="bar after bar"):
        ao.load(minutes.assign(funding_rate=quoted))


@pytest.mark.parametrize(("interval", "charged"), [("1min", 2000), ("5min", 1996)])
def test_a_constant_rate_outlasts_dropped_and_merged_bars(interval, charged):
    bars = ao.simulate(2000).iloc[:, :5].assign(funding_rate=1e-6)
    bars.iloc[502, 0] = 0
    loaded = ao.load(bars, interval=interval)
    assert loaded["funding_rate"].sum() == pytest.approx(charged * 1e-6)
    assert ao.load(loaded).equals(loaded)


def test_the_funding_of_padding_is_paid_at_the_next_bar_loaded_or_live():
    bars = ao.load(BARS, funding=RATES)
    bars.iloc[8:10, :5] = [*[bars["close"].iloc[7]] * 4, 0]
    loaded = ao.load(bars)["funding_rate"]
    assert loaded[BARS.index[10]] == RATES.iloc[1]
    stream = StreamValidator()
    live = [stream.take(bars[at : at + 1]).columns["funding_rate"] for at in range(72)]
    assert np.concatenate(live).tolist() == loaded.tolist()


def spoilt(**values):
    """Return 200 hours with a rate every eighth, and these values in the ninth."""
    bars = ao.simulate(200, interval="1h").iloc[:, :5].assign(funding_rate=0.0)
    bars.loc[bars.index[::8], "funding_rate"] = 1e-4
    bars.loc[bars.index[8], list(values)] = list(values.values())
    return bars


def streamed_rates(bars, size):
    stream = StreamValidator()
    batches = (stream.take(bars[at : at + size]) for at in range(0, len(bars), size))
    return np.concatenate([rows.columns["funding_rate"] for rows in batches]).tolist()


NO_PRICES = dict.fromkeys(BARS, np.nan)


@pytest.mark.parametrize(
    ("values", "owed"),
    [
        ({"open": 0}, 1e-4),
        ({"high": 1}, 1e-4),
        (NO_PRICES, 1e-4),
        (NO_PRICES | {"funding_rate": np.nan}, 0),
        (dict.fromkeys([*BARS, "funding_rate"], -999), 0),
    ],
)
def test_a_bad_bar_s_funding_is_paid_at_the_next_bar_loaded_or_live(values, owed):
    bars = spoilt(**values)
    expected = [1e-4, *[0] * 7, owed, *[0] * 6, *([1e-4] + [0] * 7) * 23]
    for table in (bars, bars[::-1], [bars[9:], bars[:9]]):
        assert ao.load(table)["funding_rate"].tolist() == expected
    for size in (1, 3, 200):
        assert streamed_rates(bars, size) == expected


def test_a_bad_copy_of_a_good_bar_pays_nothing_more():
    good, bad = spoilt(funding_rate=1e-4), spoilt(open=0)
    for parts in ([bad[:9], good[8:]], [good[:9], bad[8:]]):
        bars = pd.concat(parts)
        assert ao.load(bars)["funding_rate"].equals(good["funding_rate"])
        assert streamed_rates(bars, 1) == good["funding_rate"].tolist()


def test_a_bad_bar_of_another_instrument_pays_nothing():
    good, bad = spoilt(funding_rate=1e-4), spoilt(open=0)
    both = pd.concat(
        [good.drop(good.index[8]).assign(symbol="A"), bad.assign(symbol="B")]
    )
    assert ao.load(both, symbol="A")["funding_rate"].iloc[8] == 0


def test_the_funding_of_a_bar_named_as_bad_is_charged():
    bars = spoilt(funding_rate=1e-3)
    kept = ao.load(bars, bad_bars="2024-01-01T08:00")
    assert kept["funding_rate"].iloc[8] == 1e-3
    weights = pd.Series([1.0, 0.0], bars.index[[2, 12]])
    result = ao.backtest(kept, ao.positions(weights))
    units, price = result.fills["units"].iloc[0], bars["open"].iloc[9]
    assert result.summary["funding"] == pytest.approx(units * price * 1e-3)


def test_the_funding_of_a_bar_that_comes_too_late_is_paid_at_the_next():
    bars, stream = spoilt(funding_rate=1e-3), StreamValidator()
    stream.take(bars[:8])
    assert not len(stream.take(bars[8:9], not_before=bars.index[9].value))
    assert stream.take(bars[9:10]).columns["funding_rate"].tolist() == [1e-3]


def test_another_coins_funding_is_refused_even_if_it_is_the_only_one(tmp_path):
    BARS.to_csv(bars := tmp_path / "BTCUSDT-1h.csv")
    RATES.to_csv(rates := tmp_path / "ETH_USDT_USDT-funding.csv")
    for read in (ao.load, ao.universe):
        with pytest.raises(ao.InputError, match="matches no instrument"):
            read(bars, funding=rates)


def test_an_exchange_in_a_name_counts_only_if_both_names_have_one():
    names = ["binance_BTCUSDT", "okx_ETHUSDT", "SOLUSDT"]
    rates = dict.fromkeys(["BTC/USDT:USDT", "bybit_ETHUSDT", "okx-SOL-USDT"], RATES)
    coins = ao.universe(dict.fromkeys(names, BARS), funding=rates)
    assert ["funding_rate" in coins[name] for name in names] == [True, False, True]


def test_rates_may_be_indexed_by_symbol_and_time():
    rates = pd.concat({"BTC": RATES, "ETH": 2 * RATES}, names=["symbol"])
    coins = ao.universe({"BTC": BARS, "ETH": BARS}, funding=rates)
    assert coins["ETH"]["funding_rate"].tolist() == (2 * EXPECTED).tolist()
