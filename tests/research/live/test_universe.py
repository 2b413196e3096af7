import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import aita_obs as ao
from aita_obs.engine import MarketArrays, clock_of
from tests.markets import random_walk
from tests.research.live.parity import of_kind
from tests.research.universes import QUICK, assert_same_run, ragged, trend, volume

RUNS = [
    (volume, {"hold_bars": 6, "size": 0.6, "carry_bps_per_day": 200}),
    (
        volume,
        {"entry": "limit", "exit_order": "limit", "limit_bars": 3, "delay_bars": 1},
    ),
    (volume, {"stop_loss_bps": 8, "hold_bars": 9, "target_volatility_pct": 20}),
    (ao.positions(trend, veto=volume), {"veto_bars": 3, "delay_bars": 1}),
]


def replayed(trader, coins, steps):
    """Pass `steps` times at once, and say so when an instrument has ended."""
    clock, events = clock_of([bars.index.asi8 for bars in coins.values()]), []
    ends = {name: bars.index.asi8[-1] for name, bars in coins.items()}
    done = -1
    for until in sorted({*clock[::steps], *ends.values()}):
        new = {
            n: b[(b.index.asi8 > done) & (b.index.asi8 <= until)]
            for n, b in coins.items()
        }
        events += trader.update({name: new[name] for name in new if len(new[name])})
        done = until
        for name in (name for name in ends if ends[name] == until < clock[-1]):
            events += trader.end(name)
    return events


@pytest.mark.parametrize(("model", "changes"), RUNS)
def test_a_universe_trades_live_as_in_its_backtest(model, changes):
    coins, changes = ragged(1, count=120), QUICK | changes
    traders = [ao.PaperTrader(model, **changes) for _ in range(2)]
    singly, in_lots = replayed(traders[0], coins, 1), replayed(traders[1], coins, 37)
    backtest = ao.backtest(coins, model, **changes)
    assert [(e["event"], e["time"], e["instrument"]) for e in singly] == [
        (e["event"], e["time"], e["instrument"]) for e in in_lots
    ]
    assert_same_run(pickle.loads(pickle.dumps(traders[0])).result(), backtest)
    assert_same_run(traders[1].result(), backtest)
    exits = of_kind(singly, "exit")
    profits = backtest.trades["net_profit"][: len(exits)]
    assert len(backtest.trades) - len(exits) == np.count_nonzero(
        [*traders[0].position.values()]
    )
    # A trade that ends at a close pays its last funding after its exit is reported.
    assert_allclose(sum(e["net_profit"] for e in exits), profits.sum(), atol=0.5)
    assert len(of_kind(singly, "mark")) == sum(map(len, coins.values()))


def test_instruments_may_report_one_time_in_separate_calls():
    tables = {name: random_walk(90, seed) for seed, name in enumerate("ba")}
    trader, events = ao.PaperTrader(volume, hold_bars=2, **QUICK), []
    for row in range(90):
        for name, table in tables.items():
            events += trader.update({name: table.iloc[row]})
    backtest = ao.backtest(ao.universe(tables), volume, hold_bars=2, **QUICK)
    assert_same_run(trader.result(), backtest)
    assert len(of_kind(events, "entry")) == len(backtest.trades)


def test_a_pair_trades_live_as_in_its_backtest():
    pair = ao.pair(random_walk(700, 0), random_walk(700, 1), hedge=0.5)
    trader, events = ao.PaperTrader(hold_bars=3), []
    for first in range(0, 700, 33):
        ratio, *legs = (table[first : first + 33] for table in (pair.ratio, *pair.legs))
        events += trader.update(replace(pair, ratio=ratio, legs=tuple(legs)))
    backtest = ao.backtest(pair, hold_bars=3)
    assert_same_run(trader.result(), backtest)
    assert_allclose(
        [e["units"] for e in of_kind(events, "entry")], backtest.trades["units"]
    )


def test_the_result_is_the_traders_own_and_no_new_backtest():
    bars, trader = random_walk(100), ao.PaperTrader(volume, **QUICK)
    trader.update(bars[:60])
    trader._account._settled.accounts["cash"] += 1000
    trader.update(bars[60:])
    assert trader.result().summary["net_profit"] > 900


def test_an_update_shows_the_engine_only_the_newest_bars(monkeypatch):
    bars, shown, lay_out = random_walk(120), [], MarketArrays.of

    def spied(instruments):
        shown.append(len((market := lay_out(instruments)).time))
        return market

    monkeypatch.setattr(MarketArrays, "of", spied)
    trader = ao.PaperTrader(volume, exit="next-signal", direction="long", **QUICK)
    for _, bar in bars.iterrows():
        trader.update(bar)
    assert trader.position == 1
    assert max(shown) == 3


def test_another_kind_of_market_or_a_bar_after_the_end_is_refused():
    bars, trader = random_walk(10), ao.PaperTrader()
    trader.update({"a": bars[:5]})
    with pytest.raises(ao.InputError, match="trades a universe"):
        trader.update(bars[5:])
    trader.end("a")
    with pytest.raises(ao.InputError, match="a has ended"):
        trader.update({"a": bars[5:]})
