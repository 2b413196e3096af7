"""From the paper's number to the tradable one, changing one thing at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine import BPS, Ledger, Terms, plan_trades
from aita_obs.research._scored import Scored
from aita_obs.research._trade import trade
from aita_obs.research.auditing._subject import Subject, trade_costs, trade_returns

_EXITS = ("hold_bars", "exit", "stop_loss_bps", "take_profit_bps")
_PAPER_STEPS = {"paper-printed": "Formula as printed", "paper": "Rule as described"}


def waterfall(
    subject: Subject, score: Callable[[Settings], Scored]
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each step, and notes. `score` refits the model."""
    settings, notes = subject.settings, []
    rows: dict[str, dict[str, Any]] = {}
    try:
        whole_sample = score(settings.under("paper"))
        for protocol, step in _PAPER_STEPS.items():
            summary = trade(whole_sample, settings.under(protocol)).summary
            rows[step] = {
                "profit": summary["gross_profit"],
                "trades": summary["long_trades"] + summary["short_trades"],
                "mean_trade_bps": summary["edge_bps"],
            }
    except (ValueError, MemoryError) as error:
        # One fit on the whole sample can be refused where the short ones were not.
        rows = {step: {"profit": np.nan} for step in _PAPER_STEPS.values()}
        notes.append(f"The paper's two steps could not be computed: {error}")
    unseen = subject.result.summary["uses_future"]
    for step, ledger in _causal_steps(subject).items():
        gains = trade_returns(ledger.trades) - trade_costs(ledger)
        rows[step] = {
            "profit": float(ledger.stats["equity"] - settings.cash),
            "trades": len(gains),
            "mean_trade_bps": gains.mean() / BPS if len(gains) else np.nan,
        }
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="step"))
    table.insert(1, "change", table["profit"].diff())
    table.insert(2, "return_pct", 100 * table["profit"] / settings.cash)
    table["uses_future"] = [step in _PAPER_STEPS.values() or unseen for step in rows]
    return table, notes


def _causal_steps(subject: Subject) -> dict[str, Ledger]:
    tape, settings, net = subject.tape, subject.settings, Terms.of(subject.settings)

    def filled(rules: Settings) -> Ledger:
        return subject.settled(plan_trades(tape, subject.signals, rules), net.gross())

    one_bar = settings.updated(**{name: getattr(Settings(), name) for name in _EXITS})
    steps = {"No look-ahead": filled(settings.under("paper"))}
    steps["Next-close fills" if tape.late else "Next-open fills"] = filled(one_bar)
    if settings != one_bar:
        steps["Your exits"] = subject.gross
    fees = settings.updated(book_costs=False, slippage_bps=0, carry_bps_per_day=0)
    steps["Fees"] = subject.settled(subject.planned, Terms.of(fees))
    if settings.slippage_bps or settings.carry_bps_per_day:
        bookless = net._replace(book_costs=False)
        steps["Slippage and carry"] = subject.settled(subject.planned, bookless)
    steps["Spread and depth"] = subject.net
    return steps
