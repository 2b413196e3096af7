"""The charts of an audit."""

import numpy as np
import pandas as pd

from aita_obs.reporting.document import (
    BLUE,
    GREEN,
    RED,
    SLATE,
    UNDEFINED,
    Band,
    Bars,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Span,
)
from aita_obs.research.auditing._data import AuditData
from aita_obs.research.auditing._tables import (
    CONTROL_NAMES,
    edge_unit,
    money,
    step_names,
)

_NET = "Net result"


def panels(audit: AuditData) -> dict[str, Panel]:
    """Return a panel for each table that has rows, by the table's name."""
    drawings = {
        "waterfall": _waterfall,
        "cost_curve": _cost_curve,
        "delays": _delays,
        "moves": _moves,
        "controls": _controls,
    }
    return {x: draw(audit) for x, draw in drawings.items() if len(getattr(audit, x))}


def _waterfall(audit: AuditData) -> Panel:
    steps = audit.waterfall
    named = steps.set_axis(step_names(steps))
    profit = named["profit"].ffill()
    # The first bar and the last are profits, which start from zero.
    length = pd.concat(
        [profit[:1], named["change"][1:], pd.Series({_NET: profit.iloc[-1]})]
    )
    base = profit.shift().reindex(length.index).fillna(0)
    labels = money(length, steps).replace(UNDEFINED, "not measured")
    is_total = np.isin(np.arange(len(length)), [0, len(length) - 1])
    kinds = [
        ("Profit", SLATE, is_total),
        ("A step that adds", BLUE, ~is_total & (length > 0)),
        ("A step that takes", RED, ~is_total & (length < 0)),
        ("", SLATE, ~is_total & ~(length.abs() > 0)),
    ]
    bars = [
        Bars(
            name,
            length[own].fillna(0),
            colour,
            base=base[own],
            labels=list(labels[own]),
        )
        for name, colour, own in kinds
        if own.any()
    ]
    return Panel("Profit, step by step", [Rule("", 0), *bars], order=list(length.index))


def _cost_curve(audit: AuditData) -> Panel:
    summary, paid = audit.summary, audit.result.cost_bps / 2 if audit.result else np.nan
    marks: list[Mark] = [
        Rule("", 0),
        Line("Net profit", audit.cost_curve["net_profit"], BLUE, width=2),
        Rule("Break-even", summary["break_even_bps"], GREEN, on_index=True),
        Rule("Paid", paid, RED, dashed=True, on_index=True),
    ]
    if np.isfinite(audit.break_even_interval).all():
        marks.append(Span("", *audit.break_even_interval, GREEN))
    return Panel("Net profit", marks, height=2.6, index_label="Cost per side, bps")


def _delays(audit: AuditData) -> Panel:
    rows = audit.delays
    band = rows[["low_bps", "high_bps"]].set_axis(["low", "high"], axis=1)
    marks: list[Mark] = [
        Rule("", 0),
        Band("95% interval", band),
        Line("Edge", rows["edge_bps"], BLUE, width=2),
    ]
    title = f"Edge, {edge_unit(audit.summary)}"
    return Panel(title, marks, height=2.2, index_label="Bars of delay")


def _moves(audit: AuditData) -> Panel:
    moves = audit.moves.reindex([0, *audit.moves.index], fill_value=0)
    band = moves[["low_bps", "high_bps"]].set_axis(["low", "high"], axis=1)
    marks: list[Mark] = [
        Rule("", 0),
        Band("95% interval", band),
        Line("Mean move", moves["move_bps"], BLUE, width=2),
    ]
    return Panel(
        "Move after a signal, bps", marks, height=2.6, index_label="Bars after the fill"
    )


def _controls(audit: AuditData) -> Panel:
    rows = audit.controls.rename(CONTROL_NAMES)
    edges = Points(
        "", rows["edge_bps"], BLUE, low=rows["low_bps"], high=rows["high_bps"]
    )
    return Panel("Edge with its 95% interval, bps a trade", [Rule("", 0), edges])
