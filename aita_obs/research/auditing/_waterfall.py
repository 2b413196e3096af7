"""From the paper's number to the tradable one, changing one thing at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import BPS, Settings
from aita_obs.engine import Ledger, changed, rules_of, run_one, without_costs
from aita_obs.inference import stated_spread
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy, orders_for
from aita_obs.research.auditing._subject import Subject

SPREAD_STEP = "Spread and depth"
_AVERAGE_STEP = "Average position"
_EXITS = ("hold_bars", "exit", "stop_loss_bps", "take_profit_bps")
_PAPER_STEPS = {"paper-printed": "Formula as printed", "paper": "Rule as described"}
_PLAIN_ORDERS = {"limit_entries": False, "limit_exits": False, "latency_ns": 0}


def waterfall(
    subject: Subject, score: Callable[[Settings], ScoredMarket]
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each step, and notes. `score` refits the model."""
    settings, notes = subject.settings, []
    steps: dict[str, Ledger | None] = {}
    if subject.strategy.follows_weights:
        steps |= _position_steps(subject)
    else:
        try:
            steps |= _paper_steps(subject, score(settings.under("paper")))
        except (ValueError, MemoryError) as error:
            # One fit on the whole sample can be refused where the short ones were not.
            steps |= dict.fromkeys(_PAPER_STEPS.values())
            notes.append(f"The paper's two steps could not be computed: {error}")
        steps |= _signal_steps(subject)
    steps |= _cost_steps(subject)

    rows = [_row(ledger, settings.cash) for ledger in steps.values()]
    table = pd.DataFrame(rows, pd.Index(list(steps), name="step"))
    # One trade that lasts the whole sample is no mean to set beside the others.
    table.loc[table.index == _AVERAGE_STEP, "mean_trade_bps"] = np.nan
    measured = table["profit"].notna()
    measured[SPREAD_STEP] = settings.book_costs and any(
        stated_spread(bars)
        for window in subject.strategy.market.windows
        for bars in window.traded_legs
    )
    if (ticks := subject.strategy.market.ticks) is not None:
        measured[SPREAD_STEP] |= ticks.has_book
    table.insert(1, "change", table["profit"].diff().where(measured))
    table.insert(2, "return_pct", 100 * table["profit"] / settings.cash)
    unseen = subject.result.summary["uses_future"]
    table["uses_future"] = [step in _PAPER_STEPS.values() or unseen for step in steps]
    return table.assign(measured=measured), notes


def _row(ledger: Ledger | None, cash: float) -> dict[str, Any]:
    if ledger is None:
        return {"profit": np.nan}
    trades = ledger.trades[ledger.trades["stake"] > 0]
    gains = trades["return"] - trades["costs"] / trades["stake"]
    return {
        "profit": float(ledger.account["cash"] - cash),
        "trades": len(ledger.trades),
        "mean_trade_bps": gains.mean() / BPS if len(gains) else np.nan,
    }


def _gross_at_market(strategy: Strategy, settings: Settings) -> Ledger:
    rules = rules_of(settings, follows_weights=strategy.follows_weights)
    free = changed(without_costs(rules), **_PLAIN_ORDERS)
    orders = strategy.orders_under(settings)
    return run_one(strategy.market.arrays, orders, free, marked=False)


def _paper_steps(subject: Subject, whole_sample: ScoredMarket) -> dict[str, Ledger]:
    steps = {}
    for protocol, step in _PAPER_STEPS.items():
        settings = subject.settings.under(protocol)
        steps[step] = _gross_at_market(Strategy.of(whole_sample, settings), settings)
    return steps


def _signal_steps(subject: Subject) -> dict[str, Ledger]:
    settings, strategy = subject.settings, subject.strategy
    one_bar = settings.without(_EXITS)
    fills = "Next-open fills" if subject.arrays.all_have_opens else "Next-close fills"
    steps = {"No look-ahead": settings.under("paper"), fills: one_bar}
    if settings != one_bar:
        steps["Your exits"] = settings
    return {step: _gross_at_market(strategy, each) for step, each in steps.items()}


def _position_steps(subject: Subject) -> dict[str, Ledger]:
    settings, strategy = subject.settings, subject.strategy
    # Positions on instruments of different ages may average more than is ever held.
    means = np.array([each.wanted.mean() for each in strategy.decisions])
    means /= max(1, np.abs(means).sum() / settings.max_gross)
    steady = [
        np.full(len(each.wanted), mean)
        for each, mean in zip(strategy.decisions, means, strict=True)
    ]
    orders = orders_for(strategy.market, steady, settings, weights=True)
    plain = changed(
        strategy.rules, stop_loss=np.inf, take_profit=np.inf, **_PLAIN_ORDERS
    )
    return {
        _AVERAGE_STEP: subject.gross(orders, plain),
        "Your timing": _gross_at_market(strategy, settings),
    }


def _cost_steps(subject: Subject) -> dict[str, Ledger]:
    """Start from every fill paying the taker's fee, and add one cost at a time."""
    settings, (rules,), steps = subject.settings, subject.strategy.rules, {}
    waits = rules["limit_entries"] or rules["limit_exits"]
    orders = subject.strategy.orders
    if rules["latency_ns"]:
        late = _PLAIN_ORDERS | {"latency_ns": rules["latency_ns"]}
        steps["Latency"] = subject.gross(
            orders, changed(subject.strategy.rules, **late)
        )
    if waits:
        steps["Waiting for fills"] = subject.gross(orders, subject.strategy.rules)
    pending = {
        "Fees": {},
        "Maker's fee": {"maker_fee": rules["entry_fee"]},
        "Slippage and carry": {"slippage": 0, "carry_per_day": 0},
        "Funding": {"pays_funding": False},
        SPREAD_STEP: {"pays_spread": False, "pays_tick_spread": False},
    }
    applies = {
        "Maker's fee": waits or rules["maker_fee"] != rules["entry_fee"],
        "Slippage and carry": settings.slippage_bps or settings.carry_bps_per_day,
        "Funding": subject.arrays.funding.size,
    }
    for step in [step for step in pending if applies.get(step, True)]:
        del pending[step]
        off = {
            name: value for later in pending.values() for name, value in later.items()
        }
        steps[step] = subject.net if step == SPREAD_STEP else subject.rerun(**off)
    return steps
