"""From the paper's number to the tradable one, changing one thing at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine import BPS, Ledger, changed, rules_of, run_one, without_costs
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Strategy
from aita_obs.research.auditing._subject import Subject, trade_costs

_EXITS = ("hold_bars", "exit", "stop_loss_bps", "take_profit_bps")
_PAPER_STEPS = {"paper-printed": "Formula as printed", "paper": "Rule as described"}


def waterfall(
    subject: Subject, score: Callable[[Settings], ScoredMarket]
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each step, and notes. `score` refits the model."""
    settings, notes = subject.settings, []
    try:
        rows = _paper_steps(subject, score(settings.under("paper")))
    except (ValueError, MemoryError) as error:
        # One fit on the whole sample can be refused where the short ones were not.
        rows = {step: {"profit": np.nan} for step in _PAPER_STEPS.values()}
        notes.append(f"The paper's two steps could not be computed: {error}")
    unseen = subject.result.summary["uses_future"]
    rows |= _causal_steps(subject)
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="step"))
    table.insert(1, "change", table["profit"].diff())
    table.insert(2, "return_pct", 100 * table["profit"] / settings.cash)
    table["uses_future"] = [step in _PAPER_STEPS.values() or unseen for step in rows]
    return table, notes


def _row(subject: Subject, ledger: Ledger) -> dict[str, Any]:
    gains = ledger.trades["return"] - trade_costs(ledger)
    return {
        "profit": float(ledger.account["cash"] - subject.settings.cash),
        "trades": len(gains),
        "mean_trade_bps": gains.mean() / BPS if len(gains) else np.nan,
    }


def _gross(strategy: Strategy, settings: Settings) -> Ledger:
    rules = without_costs(rules_of(settings, follows_weights=strategy.follows_weights))
    orders = strategy.orders_under(settings)
    return run_one(strategy.market.arrays, orders, rules, marked=False)


def _paper_steps(
    subject: Subject, whole_sample: ScoredMarket
) -> dict[str, dict[str, Any]]:
    rows = {}
    for protocol, step in _PAPER_STEPS.items():
        settings = subject.settings.under(protocol)
        rows[step] = _row(
            subject, _gross(Strategy.of(whole_sample, settings), settings)
        )
    return rows


def _causal_steps(subject: Subject) -> dict[str, dict[str, Any]]:
    settings, strategy = subject.settings, subject.strategy
    one_bar = settings.updated(**{name: getattr(Settings(), name) for name in _EXITS})
    steps = {"No look-ahead": _gross(strategy, settings.under("paper"))}
    fills = "Next-open fills" if subject.arrays.all_have_opens else "Next-close fills"
    steps[fills] = _gross(strategy, one_bar)
    if settings != one_bar:
        steps["Your exits"] = subject.gross

    def without(**costs: Any) -> Ledger:
        rules = changed(strategy.rules, **costs)
        return run_one(subject.arrays, strategy.orders, rules, marked=False)

    steps["Fees"] = without(pays_spread=0, pays_funding=0, slippage=0, carry_per_day=0)
    if settings.slippage_bps or settings.carry_bps_per_day:
        steps["Slippage and carry"] = without(pays_spread=0, pays_funding=0)
    steps["Spread and depth"] = subject.net
    return {step: _row(subject, ledger) for step, ledger in steps.items()}
