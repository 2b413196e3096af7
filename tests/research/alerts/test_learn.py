import json
import pickle

import pandas as pd
import pytest

import aita_obs as ao
from tests.research.alerts.thin import at, coin, labelled, learnt

CANDLES = ["open", "high", "low", "close", "volume"]


def test_rough_times_teach_it_to_find_the_first_bar_in_another_coin():
    assert learnt().validation["f1"] == 1
    assert ao.alerts(coin(), learnt())["time"].tolist() == [at(6.75)]


def test_the_order_of_markets_changes_nothing():
    markets, events = labelled()
    model = ao.learn(dict(reversed(markets.items())), events[::-1])
    assert (model.weights, model.threshold) == (learnt().weights, learnt().threshold)


def test_validation_is_on_groups_that_the_fit_never_saw():
    markets, events = labelled()
    # In a mirror a pump is a dump. Only the mirrored coin's own twin could teach that.
    for name in ("A_1", "A_2"):
        bars = markets[name]
        markets[name] = bars.assign(
            **{price: 1 / bars[price] for price in ("open", "close")},
            high=1 / bars["low"],
            low=1 / bars["high"],
            buy_volume=bars["volume"] - bars["buy_volume"],
        ).rename(
            columns=lambda c: (
                {"buy": "sell", "sell": "buy"}[c.split("_")[0]] + c[-7:]
                if c.endswith(("_orders", "_sweeps"))
                else c
            )
        )
    by_coin = ao.learn(markets, events, groups=["A", "A", "B", "B"]).validation
    by_file = ao.learn(markets, events, groups=lambda name: name).validation
    assert by_coin["f1"] < by_file["f1"] == 1


def test_its_file_is_json_and_serves_as_a_model(tmp_path):
    path = learnt().save(tmp_path / "pumps.json")
    assert json.loads(path.read_text())["threshold"] == learnt().threshold
    expected = ao.alerts(coin(), learnt())
    for model in (path, str(path), ao.load_model(path)):
        pd.testing.assert_frame_equal(ao.alerts(coin(), model), expected)
    flagged = ao.backtest(coin(), path, threshold="native").curves["flagged"]
    assert flagged[flagged].index.tolist() == [at(6.75)]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_refused_and_not_run(tmp_path):
    (tmp_path / "model.json").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(ao.InputError, match="not a model file"):
        ao.alerts(coin(), tmp_path / "model.json")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"weights": {"luck": 1}}, "damaged: Unknown feature"),
        ({"weights": None}, "damaged: it has no table of weights"),
        ({"threshold": float("nan")}, "damaged: threshold must be a number"),
        ({"interval": 0}, "damaged: interval"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    path = learnt().save(tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ao.InputError, match=message):
        ao.load_model(path)


def test_bars_unlike_those_it_learnt_from_are_refused():
    with pytest.raises(ao.InputError, match="learnt from bars of 25s"):
        ao.alerts(ao.load(coin(), interval="5min"), learnt())
    with pytest.raises(ao.InputError, match="needs buy_orders"):
        ao.alerts(coin()[CANDLES], learnt())


def test_it_learns_from_plain_candles():
    markets, events = labelled()
    model = ao.learn({name: bars[CANDLES] for name, bars in markets.items()}, events)
    assert at(6.75) in ao.alerts(coin()[CANDLES], model)["time"].tolist()


def test_one_group_cannot_choose_a_threshold():
    markets, events = labelled()
    with pytest.raises(ao.InputError, match="1 group, and choosing a threshold"):
        ao.learn({name: markets[name] for name in ("A_1", "A_2")}, events)


def test_real_pumps_are_found_in_coins_that_it_never_saw(shared):
    files = sorted((shared / "data" / "pumps").glob("*.parquet"))[::3]
    markets = {file.stem: ao.load(trades=file, interval="25s") for file in files}
    events = shared / "data" / "pump_events.csv"
    early = {name: bars for name, bars in markets.items() if name < "N"}
    unseen = {name: bars for name, bars in markets.items() if name not in early}
    model = ao.learn(early, events)
    assert ao.evaluate(ao.alerts(unseen, model), events)["f1"] > 0.75
    # No real pump comes at ten past five in the morning, but strong ones still show.
    moved = {name: bars.shift(freq="790min") for name, bars in unseen.items()}
    assert len(ao.alerts(moved, model)) >= len(moved) / 5
    unlabelled = ao.evaluate(ao.alerts(markets, per_day=0.2), events)
    assert unlabelled["recall"] >= 0.85
    assert unlabelled["false_alerts_per_day"] <= 0.3
