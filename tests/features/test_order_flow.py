import numpy as np
import pytest

import aita_obs as ao
from aita_obs.features import ORDER_FLOW_FEATURES, OrderBookFeatures, Reading, reason
from aita_obs.market import Bars
from aita_obs.market.ticks import Events
from tests.market.ticks.naive_book import random_feed


@pytest.fixture(scope="module")
def table():
    events = Events.of(random_feed(1, 4000, faults=False))
    return ao.load(events.to_arrow().to_pandas(), interval="200ms")


def rows_of(table, names=None):
    bars = Bars.of(table, ao.Settings(break_intervals=1000))
    features = OrderBookFeatures.of(bars, names)
    return features.names, features.rows(bars, 0, len(bars))


def test_features_follow_their_formulas(table):
    def usual(values):
        return values.rolling(120).mean()

    names = ["fleeting_size", "order_flow_imbalance", "cancel_to_trade", "micro_price"]
    cancelled, flow = (
        table.bid_cancelled + table.ask_cancelled,
        table.order_flow_imbalance,
    )
    expected = [
        np.log1p(table.fleeting_size / usual(table.fleeting_size)),
        np.arcsinh(flow / usual(flow.abs())),
        np.log1p(cancelled / np.maximum(table.volume, usual(table.volume))),
        table.bid_size_1 / (table.bid_size_1 + table.ask_size_1) - 0.5,
    ]
    np.testing.assert_allclose(
        rows_of(table, names)[1][120:], np.transpose(expected)[120:], atol=1e-9
    )


def test_features_are_used_only_on_bars_from_ticks(table):
    assert rows_of(table)[0][-9:] == ORDER_FLOW_FEATURES
    own = table[["close", "bid", "ask", "micro_price", "order_flow_imbalance"]]
    assert not set(rows_of(own)[0]) & set(ORDER_FLOW_FEATURES)


def test_features_are_finite_without_trades(table):
    _, rows = rows_of(table.assign(volume=0.0), ORDER_FLOW_FEATURES)
    assert np.isfinite(rows[120:][table.bid.notna()[120:]]).all()


def test_a_reason_names_the_flow_in_plain_words():
    pulled = Reading("fleeting_size", np.log1p(12), 0.5, 0.3)
    assert (
        reason([pulled]) == "size placed and pulled without trading 12 times the usual"
    )
