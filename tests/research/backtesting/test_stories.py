import re

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.reporting.document import Table
from aita_obs.research.backtesting import run_tables
from aita_obs.research.backtesting._stories import Stories
from tests.markets import random_walk


@pytest.fixture(scope="module")
def market():
    return random_walk(1500)


def close_ups(result, title):
    (section,) = [x for x in result.document().details() if x.title == title]
    (table,) = [x for x in section.blocks if isinstance(x, Table)]
    assert len(table.close_ups) == len(table.frame)
    return table.close_ups


@pytest.mark.parametrize(
    "settings",
    [{}, {"delay_bars": 3}, {"protocol": "paper"}, {"protocol": "paper-printed"}],
)
def test_each_trade_is_traced_to_the_flag_that_opened_it(market, settings):
    spikes = market.index[[700, 900, 1100]]
    score = pd.Series(market.index.isin(spikes), market.index, float)
    result = ao.backtest(market, score, percentile=99, **settings)
    assert list(Stories(result).trades["signal_time"]) == list(spikes)


def test_a_flag_during_a_trade_points_to_that_trade(market):
    score = pd.Series(0.0, market.index)
    score.iloc[[700, 702]] = 1, 2
    result = ao.backtest(market, score, direction="long", hold_bars=10)
    second, first = (x.caption for x in close_ups(result, "Anomalies"))
    assert "as this one was open" in second
    assert "as this one was open" not in first
    assert first.split("Bought")[1] == second.split("Bought")[1]


@pytest.mark.parametrize("kind", ["pair", "limits", "positions"])
def test_every_fill_is_told_with_one_trade(market, kind):
    if kind == "pair":
        made = ao.simulation(1500)
        result = ao.backtest(ao.pair(made.bars, made.other), percentile=70, hold_bars=3)
    elif kind == "limits":
        limits = {"entry": "limit", "exit_order": "limit", "stop_loss_bps": 5}
        result = ao.backtest(market, percentile=70, hold_bars=3, **limits)
    else:
        steps = np.resize(np.repeat([0.2, 0.5, -0.3, -0.1, 0], 20), len(market))
        result = ao.backtest(market, ao.positions(pd.Series(steps, market.index)))
    assert len(result.trades) > 20
    told = [
        (verb, float(price.replace(",", "")), role)
        for each in close_ups(result, "Trades")
        for verb, price, role in re.findall(
            r"(bought|sold) [^;]*? at ([\d,.]+) as (\w+)",
            each.caption.split("Fills")[1],
        )
    ]
    verbs, prices, roles = zip(*told, strict=True)
    fills = result.fills
    assert list(verbs) == list(fills["side"].map({1: "bought", -1: "sold"}))
    assert list(roles) == list(fills["liquidity"])
    np.testing.assert_allclose(prices, fills["price"], rtol=1e-9)


def test_limit_orders_and_funding_are_reported_only_where_they_apply(market):
    plain = repr(ao.backtest(market))
    assert not re.search("limit|maker|funding", plain, re.I)
    funded = market.assign(funding_rate=1e-4)
    result = ao.backtest(funded, entry="limit", limit_offset_bps=3)
    text, summary = " ".join(repr(result).split()), result.summary
    assert f"Limit entries filled {summary['fill_rate_pct']:.1f}%" in text
    assert f"would have made {summary['missed_edge_bps']:+.2f} at market" in text
    assert f"Of which funding {summary['funding']:.2f}" in text


def test_a_universes_files_and_charts_add_up_to_its_account():
    result = ao.backtest(ao.simulate_universe(3, 1500))
    tables = {
        x: pd.concat(rows) for x, rows in run_tables([result], named=False).items()
    }
    signals = tables["signals"].pivot(
        index="time", columns="instrument", values="signal"
    )
    np.testing.assert_array_equal(signals, result.signals)
    net = pytest.approx(result.summary["net_profit"])
    assert tables["by_instrument"]["net_profit"].sum() == net
    account, by_instrument, *_ = result.document().details()
    longs, shorts = account.blocks[0].panels[-1].marks
    np.testing.assert_allclose(
        longs.values + shorts.values, 100 * result.positions.sum(axis=1), atol=1e-9
    )
    (profits,) = by_instrument.blocks[1].panels
    assert sum(line.values.iloc[-1] for line in profits.marks) == net


def test_a_vetos_tables_are_saved_with_their_labels(market):
    held = ao.positions(pd.Series(0.5, market.index), veto="EC")
    result = ao.backtest(market, held)
    (runs,) = run_tables([result], named=False)["veto_runs"]
    pd.testing.assert_frame_equal(runs.set_index(runs.columns[0]), result.veto.runs)
