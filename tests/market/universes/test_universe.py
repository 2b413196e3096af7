import pickle

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.market import BarMetadata
from tests.exchange.checks import fetch, minute
from tests.exchange.server import Server

CANDLES = {name: ao.simulate(240, seed).iloc[:, :5] for seed, name in enumerate("BAC")}


def plain(table):
    return pd.DataFrame(table.to_numpy(), table.index, table.columns)


def write(folder, name, table):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    plain(table).to_csv(folder / name)
    return folder / name


def long_table():
    tables = (plain(table).assign(symbol=name) for name, table in CANDLES.items())
    return pd.concat(tables).sort_index(kind="stable")


def in_parts(folder, pattern):
    for name, table in CANDLES.items():
        for day, part in (("2024-01-01", table[:100]), ("2024-01-02", table[100:])):
            write(folder, pattern.format(name=name, day=day), part)
    return folder


def by_day(folder):
    write(folder, "2024-01-01.csv", long_table()[:300])
    return write(folder, "2024-01-02.csv", long_table()[300:]).parent


FORMS = {
    "dict": lambda folder: CANDLES,
    "files": lambda folder: [write(folder, f"{n}.csv", t) for n, t in CANDLES.items()],
    "archive": lambda folder: in_parts(folder, "{name}-1m-{day}.csv"),
    "pattern": lambda folder: in_parts(folder, "{name}_{day}.csv") / "*.csv",
    "subfolders": lambda folder: in_parts(folder, "{name}/{day}.csv"),
    "symbol column": lambda folder: long_table(),
    "file with a symbol column": lambda folder: write(folder, "all.csv", long_table()),
    "a file a day": by_day,
    "yfinance": lambda folder: pd.concat(CANDLES, axis=1).swaplevel(axis=1),
    "closes": lambda folder: pd.DataFrame({n * 3: t.close for n, t in CANDLES.items()}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_each_instrument_its_own_bars(tmp_path, form):
    found = ao.universe(FORMS[form](tmp_path))
    assert [name[0] for name in found] == ["A", "B", "C"]
    for name, table in found.items():
        assert table.index.equals(CANDLES[name[0]].index)
        np.testing.assert_allclose(table, CANDLES[name[0]][table.columns], rtol=1e-12)


def test_a_universe_cannot_be_changed_and_is_no_axis_of_a_sweep():
    found = ao.universe(CANDLES)
    table = found["A"]
    table["close"] = 1.0
    assert found == ao.universe(found) == pickle.loads(pickle.dumps(found))
    assert found["A"].equals(CANDLES["A"])
    assert not isinstance(found, dict)
    assert found.metadata.simulated


def test_symbol_chooses_instruments():
    assert list(ao.universe(CANDLES, symbol="c,A")) == ["A", "C"]
    with pytest.raises(ao.InputError, match="Unknown symbol 'D'"):
        ao.universe(CANDLES, symbol=["D"])


def test_mixed_intervals_are_refused_with_the_interval_that_merges_them():
    mixed = {"A": CANDLES["A"], "B": ao.load(CANDLES["B"], interval="5min")}
    with pytest.raises(ao.InputError, match=r"1min for A; 5min for B.*--interval 5min"):
        ao.universe(mixed)
    assert [len(t) for t in ao.universe(mixed, interval="5min").values()] == [48, 48]


@pytest.mark.parametrize(
    "names", [("BTC-1m.csv", "BTC-4h.csv"), ("BTCUSDT.csv", "btc_usdt.tsv")]
)
def test_two_files_for_one_symbol_are_refused(tmp_path, names):
    for name in names:
        write(tmp_path, name, CANDLES["A"])
    with pytest.raises(ao.InputError, match=f"{names[0]} and {names[1]}. Pass one"):
        ao.universe(tmp_path)


def test_an_error_names_its_instrument():
    with pytest.raises(ao.InputError, match=r"^B: Found no prices"):
        ao.universe({"A": CANDLES["A"], "B": CANDLES["B"][["volume"]]})


def test_a_freqtrade_folder_brings_its_funding_and_not_its_mark_prices(tmp_path):
    write(tmp_path, "BTC_USDT_USDT-1m-futures.csv", CANDLES["A"])
    write(tmp_path, "BTC_USDT_USDT-8h-mark.csv", CANDLES["B"])
    write(tmp_path, "BTC_USDT_USDT-8h-funding_rate.csv", CANDLES["B"][:1] * 0 + 1e-4)
    (table,) = ao.universe(tmp_path).values()
    assert table["funding_rate"].tolist() == [1e-4] + [0] * 239


def test_real_perpetuals_get_their_own_funding(shared):
    data = shared / "data"
    coins = ao.universe(data / "perpetuals_1m", funding=data / "funding")
    assert len(coins) == 8
    assert "matches no instrument" in coins.metadata.notes[0]
    for name, table in coins.items():
        (path,) = data.glob(f"funding/{name}-*")
        rates = pd.read_feather(path).set_index("date")["open"]
        rates = rates.set_axis(rates.index.round("s"))
        expected = rates.reindex(table.index, fill_value=0)
        assert table["funding_rate"].tolist() == expected.tolist()


def test_a_real_file_of_three_instruments_equals_each_alone(shared):
    path = shared / "formats" / "xetra_three_instruments.csv"
    found = ao.universe(path, interval="1min")
    assert len(found) == 3
    for name, table in found.items():
        assert table.equals(ao.load(path, symbol=name, interval="1min"))


def test_a_pair_is_the_ratio_on_the_bars_that_both_have():
    a = CANDLES["A"].assign(funding_rate=np.arange(240.0))
    b = CANDLES["B"].drop(CANDLES["B"].index[[0, 3, 4]])
    spread = ao.pair(a, b, hedge=0.5)
    assert list(spread.ratio) == ["open", "close"]
    expected = (a / b**0.5).loc[b.index, ["open", "close"]]
    np.testing.assert_allclose(spread.ratio, expected)
    assert spread.legs[1].equals(b)
    assert spread.legs[0]["funding_rate"].tolist()[:4] == [1, 2, 3 + 4 + 5, 6]
    assert ao.load(spread.ratio).equals(spread.ratio)
    assert BarMetadata.of(spread.legs[0]).simulated


def test_legs_fill_at_closes_unless_both_have_opens():
    spread = ao.pair(CANDLES["A"], CANDLES["B"]["close"])
    assert not any("open" in table for table in (spread.ratio, *spread.legs))


@pytest.mark.parametrize(
    ("b", "hedge", "message"),
    [
        (CANDLES["B"].shift(freq="1D"), 1, "no bar in common"),
        (ao.load(CANDLES["B"], interval="1h"), 1, "different intervals"),
        (CANDLES["B"], -1, "hedge must be a number above 0"),
    ],
)
def test_what_makes_no_pair_is_explained(b, hedge, message):
    with pytest.raises(ao.InputError, match=message):
        ao.pair(CANDLES["A"], b, hedge)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_simulated_instruments_share_a_factor(correlation):
    coins = ao.simulate_universe(3, 5000, correlation=correlation)
    returns = pd.DataFrame({name: t["close"].pct_change() for name, t in coins.items()})
    between = returns.corr().to_numpy()[np.triu_indices(3, 1)]
    np.testing.assert_allclose(between, 0.9 * correlation, atol=0.1)
    smaller = ao.simulate_universe(2, 300, correlation=correlation)
    np.testing.assert_allclose(smaller["SIM002"], coins["SIM002"][:300])


def test_an_edge_is_planted_in_every_simulated_instrument():
    for table in ao.simulate_universe(3, 5000, edge_bps=20).values():
        returns = table["close"].pct_change()
        large = returns.abs() > returns.abs().quantile(0.95)
        assert (-np.sign(returns) * returns.shift(-1))[large].mean() > 5e-4


def test_a_fetched_folder_needs_no_further_argument(tmp_path):
    bitcoin, ether = ao.simulate_universe(2, 72, interval="1h").values()
    symbols = {"symbol": ["BTC/USDT:USDT", "ETH/USDT:USDT"], "interval": "1h"}
    with Server(bitcoin, minute(2 * 1440 + 1), coins={"ETH": ether}) as server:
        fetched = fetch(server, tmp_path, 0, None, "binance", **symbols, funding=True)
    coins = ao.universe(fetched)
    assert list(coins) == ["BTC-USDT_USDT", "ETH-USDT_USDT"]
    rates = coins["BTC-USDT_USDT"]["funding_rate"]
    assert rates[::8].tolist() == list(server.funding.values())[:6]


def test_freqtrades_folder_for_an_exchange_stands_for_its_futures(tmp_path):
    for name, table in CANDLES.items():
        write(tmp_path, f"futures/{name}-1m-futures.csv", table)
    assert list(ao.universe(tmp_path)) == ["A", "B", "C"]


def test_rows_with_no_symbol_are_counted(tmp_path):
    long_table().replace({"symbol": {"C": ""}}).to_csv(tmp_path / "all.csv")
    coins = ao.universe(tmp_path / "all.csv")
    assert list(coins) == ["A", "B"]
    assert "Left out 240 rows with no symbol" in coins.metadata.notes[0]
