import csv
import json
from datetime import UTC, datetime
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from aita_obs.reporting import json_pieces, to_json, write_csv


def test_json_is_strict_and_takes_numpy_times_and_paths():
    value = {
        "undefined": [np.nan, np.float32("inf"), -np.inf, pd.NaT, pd.NA],
        "numpy": (np.int64(3), np.True_, np.array([[0.5, np.nan]])),
        "times": [datetime(2024, 1, 2, tzinfo=UTC), np.datetime64("2024-01-02", "ns")],
        np.int64(7): PurePosixPath("a/€.csv"),
    }
    assert json.loads(to_json(value)) == {
        "undefined": [None] * 5,
        "numpy": [3, True, [[0.5, None]]],
        "times": ["2024-01-02T00:00:00+00:00", "2024-01-02T00:00:00"],
        "7": "a/€.csv",
    }


def test_a_table_in_pieces_reads_back_as_the_whole_does():
    table = pd.DataFrame(
        {
            'say "no"': ["a\n", None, "é\\"],
            "x": [1500.0, np.inf, 0.1 + 0.2],
            "y": [np.nan, -1e-300, 1e22],
            "n": [1, 2, -3],
            "flag": [True, None, False],
            "time": pd.to_datetime(["2024-01-01", None, "2024-01-02"], utc=True),
        }
    ).iloc[np.arange(33_000) % 3]
    assert repr(json.loads("".join(json_pieces(table)))) == repr(
        json.loads(to_json(table))
    )


def test_a_long_column_of_times_has_one_format(tmp_path):
    times = pd.date_range("2024-01-01", periods=2**15 + 1, freq="500ms", tz="UTC")
    write_csv(pd.DataFrame({"time": times}), tmp_path / "a.csv")
    assert set(pd.read_csv(tmp_path / "a.csv")["time"].str.len()) == {27}


def test_csv_keeps_every_digit_and_fraction_of_a_second(tmp_path):
    times = pd.date_range("2024-01-01", periods=3, freq="250ms", tz="UTC")
    frame = pd.DataFrame({"time": times, "x": [-1 / 3, np.nan, 1e-300]})
    write_csv(frame, tmp_path / "a.csv")
    back = pd.read_csv(tmp_path / "a.csv")
    assert list(pd.to_datetime(back["time"])) == list(times)
    np.testing.assert_allclose(back["x"], frame["x"], rtol=1e-12)


def test_csv_text_is_never_a_formula(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", "\t=a", 'a,"b" €', None]
    write_csv(pd.DataFrame({"=name": texts, "x": -1.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'+a", "'-a", "'@a", "' =a", 'a,"b" €', "")
    assert set(numbers[1:]) == {"-1.5"}
