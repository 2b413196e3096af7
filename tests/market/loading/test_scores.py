import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError
from aita_obs.market import load_scores
from tests.market.tables import at

SCORES = pd.Series([-1.5, np.nan, 0.0], index=at(0, 60, 120), name="mine")


@pytest.mark.parametrize(
    "table",
    [
        SCORES.to_frame(),
        SCORES.to_frame("close")[::-1],
        SCORES.to_frame().assign(model="KNN"),
        SCORES.to_frame("Score").assign(other=1.0),
    ],
    ids=["any name", "newest first", "beside text", "named among several"],
)
def test_scores_load_from_csv_and_parquet(tmp_path, table):
    table.to_csv(tmp_path / "mine.csv", sep=";")
    table.to_parquet(tmp_path / "mine.parquet")
    for name in ("mine.csv", "mine.parquet"):
        pd.testing.assert_series_equal(load_scores(tmp_path / name), SCORES)


def test_a_nameless_series_saved_by_pandas_loads(tmp_path):
    SCORES.rename(None).rename_axis(None).to_csv(tmp_path / "mine.csv")
    pd.testing.assert_series_equal(load_scores(tmp_path / "mine.csv"), SCORES)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SCORES.to_frame().assign(other=1.0), "several columns.*'mine', 'other'"),
        (SCORES.to_frame()[[]], "no score"),
        (SCORES.to_frame().assign(mine=[1, "high", 2]), "'high' at line 3"),
        (pd.concat([SCORES, SCORES + 1]), "conflicting rows"),
    ],
)
def test_unclear_scores_are_refused(tmp_path, table, message):
    table.to_csv(tmp_path / "mine.csv")
    with pytest.raises(InputError, match=message):
        load_scores(tmp_path / "mine.csv")


def test_scores_with_no_header_may_start_missing(tmp_path):
    SCORES[1:].to_csv(tmp_path / "mine.csv", header=False)
    pd.testing.assert_series_equal(load_scores(tmp_path / "mine.csv"), SCORES[1:])


def test_scores_of_several_instruments_are_refused(tmp_path):
    SCORES.to_frame().assign(symbol=list("ABA")).to_csv(tmp_path / "mine.csv")
    with pytest.raises(InputError, match="several instruments"):
        load_scores(tmp_path / "mine.csv")


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_file_gives_each_instrument_of_a_universe_its_scores(tmp_path, layout):
    index = pd.date_range("2024-01-01", periods=3, freq="min", tz="UTC", name="time")
    wide = pd.DataFrame({"btc/usdt": [1.0, 2, 3], "ETH": [4.0, 5, 6]}, index)
    long = wide.rename_axis(columns="symbol").stack().rename("weight")
    (wide if layout == "wide" else long).to_csv(tmp_path / "trend.csv")
    read = load_scores(tmp_path / "trend.csv", instruments=["BTC_USDT", "ETH"])
    assert read.to_dict("list") == {"BTC_USDT": [1, 2, 3], "ETH": [4, 5, 6]}
    assert read.index.equals(index)
    assert read.columns.name == "trend"
