import json

import pandas as pd

from aita_obs import simulate
from aita_obs.cli._app import main
from tests.market.tables import minute_bars


def test_json_has_columns_gaps_drops_and_features(tmp_path, capsys):
    bars = minute_bars(300).rename(columns={"close": "PX"}).assign(mine=1, remark="a")
    bars.iloc[5, 0] = 0
    bars.drop(bars.index[20:30]).to_csv(tmp_path / "a.csv")
    assert main(["inspect", str(tmp_path), "--columns", "close=PX", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    read_as = {c["header"]: c["read_as"] for c in found["tables"][0]["columns"]}
    assert [read_as[name] for name in ("PX", "mine", "remark")] == [
        "close",
        "mine",
        None,
    ]
    assert (found["bars"], found["interval"]) == (289, "1min")
    assert (found["gaps"], found["missing_bars"]) == (2, 11)
    assert pd.Timestamp(found["longest_gaps"][0]["after"]) == bars.index[19]
    assert any("line 7 of a.csv" in note for note in found["notes"])
    assert "range" in found["features"]["order-book"]["supported"]
    assert found["features"]["order-book"]["lacking"]["spread"] == ["bid", "ask"]
    # Candles do not count takers' orders, so no set may claim a feature that does.
    assert found["features"]["trade-flow"]["lacking"]["buy_order_burst"] == [
        "buy_orders"
    ]
    for features in found["features"].values():
        assert "buy_order_burst" not in features["supported"]


def test_names_are_printed_as_they_are(tmp_path, capsys):
    path = tmp_path / "[bold]it's.csv"
    minute_bars().assign(**{"[/red] :smile:": 1}).to_csv(path)
    assert main(["inspect", str(path)]) == 0
    printed = capsys.readouterr().out
    assert "[bold]it's.csv holds bars" in printed
    assert "[/red] :smile:" in printed
    assert "200 bars of 1min" in printed


def test_an_ambiguous_file_gets_its_flag(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("date,close\n01/02/2024,1\n02/02/2024,2\n")
    assert main(["inspect", str(path)]) == 2
    assert "--dates day-first" in capsys.readouterr().err
    assert main(["inspect", str(path), "--dates", "day-first"]) == 0
    assert "From 2024-02-01 00:00 to 2024-02-02 00:00" in capsys.readouterr().out


def test_levels_below_the_best_take_one_line(tmp_path, capsys):
    simulate(50).to_parquet(tmp_path / "a.parquet")
    assert main(["inspect", str(tmp_path / "a.parquet")]) == 0
    printed = capsys.readouterr().out
    assert "bid_price_1" in printed
    assert "bid_price_2" not in printed
    assert "deeper levels, to ask_size_5 as ask_size_5" in printed
