"""From the paper's number to the tradable one, changing one thing at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine import BPS, Ledger, Terms, plan_trades
from aita_obs.research._scored import Scored
from aita_obs.research.auditing._subject import Subject, trade_costs, trade_returns
from aita_obs.signals import sides

_EXITS = ("hold_bars", "exit", "stop_loss_bps", "take_profit_bps")
_PAPER_STEPS = {"paper-printed": "Formula as printed", "paper": "Rule as described"}


def waterfall(
    subject: Subject, score: Callable[[Settings], Scored]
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
    gains = trade_returns(ledger.trades) - trade_costs(ledger)
    return {
        "profit": float(ledger.stats["equity"] - subject.settings.cash),
        "trades": len(gains),
        "mean_trade_bps": gains.mean() / BPS if len(gains) else np.nan,
    }


def _gross(subject: Subject, signals: np.ndarray, rules: Settings) -> Ledger:
    planned = plan_trades(subject.tape, signals, rules)
    return subject.settled(planned, Terms.of(rules).gross())


def _paper_steps(subject: Subject, whole_sample: Scored) -> dict[str, dict[str, Any]]:
    paper, bars, rows = subject.settings.under("paper"), whole_sample.window.bars, {}
    flags = whole_sample.flags(paper)
    whole_sample.first_fill(flags.level, paper)  # It raises if no bar has a score.
    for protocol, step in _PAPER_STEPS.items():
        rules = subject.settings.under(protocol)
        signals = sides(bars, 0, rules, flags.scores) * flags.flagged
        rows[step] = _row(subject, _gross(subject, signals, rules))
    return rows


def _causal_steps(subject: Subject) -> dict[str, dict[str, Any]]:
    settings, signals = subject.settings, subject.signals
    one_bar = settings.updated(**{name: getattr(Settings(), name) for name in _EXITS})
    steps = {"No look-ahead": _gross(subject, signals, settings.under("paper"))}
    fills = "Next-close fills" if subject.tape.late else "Next-open fills"
    steps[fills] = _gross(subject, signals, one_bar)
    if settings != one_bar:
        steps["Your exits"] = subject.gross
    fees = settings.updated(book_costs=False, slippage_bps=0, carry_bps_per_day=0)
    steps["Fees"] = subject.settled(subject.planned, Terms.of(fees))
    if settings.slippage_bps or settings.carry_bps_per_day:
        bookless = Terms.of(settings)._replace(book_costs=False)
        steps["Slippage and carry"] = subject.settled(subject.planned, bookless)
    steps["Spread and depth"] = subject.net
    return {step: _row(subject, ledger) for step, ledger in steps.items()}
