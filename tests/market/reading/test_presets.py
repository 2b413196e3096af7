"""Vendors' files load as they come, and updates of a book are never trades."""

import json

import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load
from aita_obs.market import BarMetadata
from aita_obs.market.reading import _limits
from tests.market.tables import (
    assert_same,
    at,
    daily_bars,
    minute_bars,
    notes,
    quotes,
    suggested,
    ticks,
)

BARS = minute_bars(40)
EPOCH = BARS.reset_index().assign(time=BARS.index.asi8 // 10**6)
TRADES = ticks((1, 100.5, 2, "sell"), (2, 101, 3, "buy"), (61, 102, 1, "buy"))
TRADED = ["open", "high", "low", "close", "volume", "buy_volume"]
MILLISECONDS = pd.DatetimeIndex(TRADES["time"]).asi8 // 10**6
MAKER = TRADES["side"] == "sell"
IDS = 4_700_000_001 + np.arange(3)


def saved(tmp_path, table, **options):
    table.to_csv(tmp_path / "a.csv", index=False, **options)
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    "columns",
    [
        [IDS, TRADES["price"], TRADES["size"], [201.0] * 3, MILLISECONDS, MAKER],
        [IDS, TRADES["price"], TRADES["size"], IDS, IDS, MILLISECONDS, MAKER],
    ],
    ids=["trades", "aggregated"],
)
def test_binance_futures_trades_whose_ids_look_like_stamps(tmp_path, columns):
    path = saved(tmp_path, pd.DataFrame(dict(enumerate(columns))), header=False)
    assert_same(load(path), load(TRADES))


def test_trades_with_letters_for_headers():
    binance = {"a": IDS, "p": TRADES["price"], "q": TRADES["size"], "T": MILLISECONDS}
    assert_same(load(pd.DataFrame(binance | {"m": MAKER, "M": True})), load(TRADES))
    alpaca = TRADES.set_axis(list("tpsx"), axis=1).assign(c=[["@"], ["@", "I"], ["@"]])
    assert_same(load(alpaca), load(TRADES.drop(columns="side")))
    named = alpaca.rename(columns={"p": "price", "s": "size"})
    assert_same(load(named), load(alpaca))


@pytest.mark.parametrize("last", [["1"], ["confirmed"], ["1", "BTC-USDT"], [True]])
def test_okx_candles_as_json_lines(tmp_path, last):
    bars = BARS.assign(value=BARS["volume"] * BARS["close"])
    rows = EPOCH.assign(a=bars["value"].array, b=bars["value"].array).astype(str)
    lines = (json.dumps([*row, *last]) for row in rows.to_numpy().tolist())
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert_same(load(tmp_path / "a.jsonl"), bars)


def test_polygons_flat_files_and_binances_shorter_names():
    table = BARS.assign(window_start=BARS.index.asi8, transactions=3, taker_buy_base=1)
    expected = BARS.assign(buy_volume=1.0, trade_count=3.0)
    assert_same(load(table.reset_index(drop=True)), expected)


@pytest.mark.parametrize("unit", [1, 10**9], ids=["decimals", "integers"])
def test_databentos_prices_and_sides(unit):
    trades = TRADES.rename(columns={"time": "ts_event"})
    trades = trades.assign(action="T", side=list("ABB"), price=TRADES["price"] * unit)
    assert_same(load(trades)[TRADED], load(TRADES)[TRADED])
    bars = (BARS * [unit, unit, unit, unit, 1]).reset_index(names="ts_event")
    assert_same(load(bars), BARS)


@pytest.mark.parametrize("batch_cells", [10**6, 70])
@pytest.mark.parametrize("last", ["", "0.00000"])
def test_metatraders_blank_quotes_are_unchanged(
    tmp_path, monkeypatch, last, batch_cells
):
    monkeypatch.setattr(_limits, "BATCH_CELLS", batch_cells)
    book = quotes(
        *((7 * n, 100 - n // 2 / 8, 101 + (n + 1) // 2 / 8) for n in range(60))
    )
    changed = book[["bid", "ask"]].diff() != 0
    table = {
        "<DATE>": book["time"].dt.strftime("%Y.%m.%d"),
        "<TIME>": book["time"].dt.strftime("%H:%M:%S.000"),
        "<BID>": book["bid"].where(changed["bid"]),
        "<ASK>": book["ask"].where(changed["ask"]),
        "<LAST>": last,
        "<VOLUME>": "",
        "<FLAGS>": changed["bid"] * 2 + changed["ask"] * 4,
    }
    assert_same(load(saved(tmp_path, pd.DataFrame(table), sep="\t")), load(book))


def test_only_metatraders_ticks_that_traded_are_trades():
    table = {
        "time": at(1, 2, 3),
        "bid": 99.0,
        "ask": 101.0,
        "last": [101.0, 101, 99],
        "volume": [2, 2, 5],
        "flags": [8 + 16 + 32, 2, 8 + 16 + 64],
    }
    assert load(pd.DataFrame(table))[["volume", "bid"]].iloc[0].tolist() == [7, 99]


def test_a_point_is_the_last_decimal_that_a_text_writes(tmp_path):
    table = (EPOCH * 4).assign(time=EPOCH["time"], volume=1, **{"<SPREAD>": 150})
    market = load(saved(tmp_path, table, float_format="%.2f"))
    np.testing.assert_allclose(market["effective_spread"], 1.5 / market["close"])


@pytest.mark.parametrize(
    "columns",
    [
        {"action": ["trade", "add", "cancel"], "side": "buy"},
        {"action": list("TAC"), "side": "B"},
        {"type": [4, 1, 3], "order_id": 7},
        {"side": ["bid", "ask", "bid"]},
        {"side": list("bab")},
        {"side": "buy", "size": [2, 0, 0]},
    ],
    ids=str,
)
@pytest.mark.parametrize("keyword", [False, True])
def test_updates_of_a_book_are_never_trades(tmp_path, columns, keyword):
    events = {"time": at(1, 2, 3), "price": [5000.25, 4100, 4100], "size": [2, 30, 30]}
    path = saved(tmp_path, pd.DataFrame(events | columns))
    try:
        market = load(trades=path) if keyword else load(path)
    except InputError as error:
        refusal = str(error)
    else:
        assert "message_count" in market  # The tick reader took it, as a book.
        assert market["volume"].sum() <= 2
        return
    assert "book" in refusal
    assert "empty" not in refusal


@pytest.mark.parametrize(
    ("headers", "encoding"),
    [
        ("日付 始値 高値 安値 終値 出来高", "cp932"),
        ("Дата Открытие Макс Мин Закрытие Объём", "cp1251"),
        ("Jour Début Élevé Bas Clôture Quantité", "cp1252"),
        ("Jour Début Élevé Bas Clôture Quantité", "utf-8"),
    ],
)
def test_headers_in_another_language_by_name_or_by_number(tmp_path, headers, encoding):
    path = saved(tmp_path, EPOCH.set_axis(headers.split(), axis=1), encoding=encoding)
    # Outside Unicode, a header with no Latin letter can only go by its number.
    by_name = [headers.split()] if headers.startswith("Jour") else []
    for names in (range(1, 7), *by_name):
        assert_same(load(path, columns=dict(zip(EPOCH, names, strict=True))), BARS)


def test_a_header_in_a_one_byte_encoding_is_found_without_its_accents(tmp_path):
    path = saved(
        tmp_path, EPOCH.rename(columns={"close": "Clôture"}), encoding="cp1252"
    )
    assert_same(load(path, columns={"close": "Clture"}), BARS)


@pytest.mark.parametrize("label", ["Total", "Summe", ""])
@pytest.mark.parametrize("table", [EPOCH, BARS.reset_index()], ids=["epoch", "text"])
def test_a_total_or_a_remark_below_the_rows_is_left_out(tmp_path, table, label):
    footer = f"{label},,,,,820\n,,,,,\n" * bool(label)
    remark = '"Downloaded from our site as of 03-13-2024 11:00am CDT"\n' * (not label)
    (tmp_path / "a.csv").write_text(table.to_csv(index=False) + footer + remark)
    assert_same(market := load(tmp_path / "a.csv"), BARS)
    assert "Left out the end" in notes(market)


@pytest.mark.parametrize("form", ["%Y%m%d %H:%M:%S", "%Y-%m-%d %H:%M:%S%z"])
def test_stamps_that_end_in_the_name_of_their_zone(form):
    stamps = BARS.index.tz_convert("America/New_York").strftime(f"{form} US/Eastern")
    assert_same(market := load(EPOCH.assign(time=stamps)), BARS)
    assert "%z" in form or BarMetadata.of(market).timezone == "US/Eastern"


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("bars", [BARS, daily_bars(40)], ids=["minutes", "days"])
def test_a_spreadsheets_day_counts_under_the_header_date(tmp_path, bars, options):
    days = (bars.index - pd.Timestamp("1899-12-30", tz="UTC")) / pd.Timedelta("1D")
    days = days.to_numpy().round(6)
    for stamps in ({"Date": days}, {"Date": days // 1, "Time": days % 1}):
        assert_same(load(saved(tmp_path, bars.assign(**stamps), **options)), bars)


def test_a_year_of_two_digits_after_the_name_of_a_month():
    days = pd.date_range("1968-12-20", periods=40, tz="UTC", unit="ns")
    assert load(EPOCH.assign(time=days.strftime("%d-%b-%y"))).index.equals(days)


def test_each_reading_that_a_message_offers_fits_the_file(tmp_path):
    rows = ["2024-01-02,101,101,100,100,7", "2024-01-03,103,103,101.5,101.5,8"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    with pytest.raises(InputError) as refusal:
        load(tmp_path / "a.csv")
    readings = [load(tmp_path / "a.csv", **offer) for offer in suggested(refusal.value)]
    assert [market["close"].iloc[0] for market in readings] == [100, 101]


@pytest.mark.parametrize(
    ("name", "bars", "last_close"),
    [
        ("databento_ohlcv.csv", 2, 368_425),
        ("google_finance.csv", 252, 31.3),
        ("histdata_ticks.csv", 361, 1.12131),
        ("investing_brazil.csv", 502, 141_264),
        ("shanghai_gbk.csv", 4742 - 74, 1975.45),  # It was halted on 74 days.
        ("yahoo_nikkei.csv", 14_024 - 629 - 194, 21_134.42),  # Null, and repeated.
    ],
)
def test_real_files_need_no_keyword(shared, name, bars, last_close):
    market = load(shared / "formats" / name)
    assert (len(market), market["close"].iloc[-1]) == (bars, pytest.approx(last_close))
    assert market["close"].pct_change().abs().max() < 0.16


def test_real_splits_and_dividends_match_the_vendors_adjustment(shared):
    table = pd.read_csv(path := shared / "formats/quandl_two_splits.csv")
    expected = table.filter(like="Adj.")[::-1].to_numpy()
    np.testing.assert_allclose(load(path)[BARS.columns], expected)
    raw = load(table.drop(columns=table.filter(like="Adj.").columns))[BARS.columns]
    np.testing.assert_allclose(raw / raw.iloc[-1], expected / expected[-1])
    table = pd.read_csv(path := shared / "formats/yfinance_tokyo.csv")
    found = load(path)[["close", "volume"]]
    np.testing.assert_allclose(found, table[["Adj Close", "Volume"]])


@pytest.mark.parametrize("header", [True, False])
def test_an_aggregated_trade_counts_as_the_trades_in_it(tmp_path, header):
    table = TRADES[["price", "size"]].assign(
        first_trade_id=[1, 4, 5],
        last_trade_id=[3, 4, 9],
        transact_time=MILLISECONDS,
        is_buyer_maker=MAKER,
    )
    table.insert(0, "agg_trade_id", IDS)
    assert load(saved(tmp_path, table, header=header))["trade_count"].tolist() == [4, 5]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("contract", [None, 10, 100])
def test_binance_volumes_are_in_coins_whatever_the_contract(tmp_path, header, contract):
    coins, dollars = BARS["volume"], BARS["volume"] * BARS["close"]
    first, second = (dollars / contract, coins) if contract else (coins, dollars)
    table = (
        EPOCH.iloc[:, :5]
        .set_axis(BARS.index)
        .assign(
            volume=first,
            close_time=lambda table: table["time"] + 59_999,
            quote_volume=second,
            count=7,
            taker_buy_volume=first / 4,
            taker_buy_quote_volume=second / 4,
            ignore=0,
        )
    )
    market = load(saved(tmp_path, table, header=header))
    np.testing.assert_allclose(market["volume"], coins)
    np.testing.assert_allclose(market["value"], dollars)
    np.testing.assert_allclose(market["buy_volume"], coins / 4)


@pytest.mark.parametrize(
    "column",
    [
        {"event": ["new", "fill", "cxl"]},
        {"type": ["open", "match", "done"]},
        {"type": ["A", "T", "C"]},
        {"type": ["snapshot", "delta", "delta"]},
        {"event_type": ["ORDER_ADDED", "TRADE", "ORDER_DELETED"]},
        {"action": ["insert", "update", "insert"]},
        {"is_bid": [True, False, True]},
    ],
    ids=str,
)
def test_other_words_for_changes_to_a_book_make_no_trades(column):
    with pytest.raises(InputError, match="book updates or order events"):
        load(TRADES.assign(**column))


@pytest.mark.parametrize(
    "column",
    [{"type": ["limit", "market", "limit"]}, {"type": "update"}, {"action": "insert"}],
    ids=str,
)
def test_words_that_feeds_of_trades_use_stay_trades(column):
    assert_same(load(TRADES.assign(**column)), load(TRADES))


def test_counts_of_days_to_the_second_need_no_header_that_says_date(tmp_path):
    days = (BARS.index - pd.Timestamp("1899-12-30", tz="UTC")) / pd.Timedelta("1D")
    assert_same(load(saved(tmp_path, EPOCH.assign(time=np.round(days, 8)))), BARS)
    with pytest.raises(InputError, match="seconds since midnight"):
        load(saved(tmp_path, EPOCH.assign(time=34_200 + np.arange(40) * 0.123457)))
