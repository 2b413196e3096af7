"""An audit as reporting sees it, and its figures as text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from aita_obs.reporting._text import UNDEFINED, count, show


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The figures and tables of an audit. A table with nothing to show is empty.

    Attributes
    ----------
    summary, search : mapping
        The verdict with its figures, and those of the cost of searching.
    source : str
        Where the bars came from.
    caveats : mapping
        The warnings that every output carries: a sentence under each label.
    """

    summary: Mapping[str, Any]
    search: Mapping[str, Any]
    source: str
    caveats: Mapping[str, str]
    notes: Sequence[str]
    waterfall: pd.DataFrame = field(default_factory=pd.DataFrame)
    cost_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    moves: pd.DataFrame = field(default_factory=pd.DataFrame)
    controls: pd.DataFrame = field(default_factory=pd.DataFrame)
    candidates: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that are not empty, by name."""
        names = ("waterfall", "cost_curve", "moves", "controls", "candidates")
        return {name: getattr(self, name) for name in names if len(getattr(self, name))}

    @property
    def record(self) -> dict[str, Any]:
        """The summary, with all else beside it, for JSON."""
        tables = {name: rows.reset_index() for name, rows in self.tables.items()}
        return {**self.summary, "search": self.search, "notes": self.remarks, **tables}

    @property
    def title(self) -> str:
        return f"Audit of {self.summary['candidate']} on {self.source}"

    @property
    def span(self) -> str:
        start, end = (show(self.summary[key]) for key in ("start", "end"))
        return f"{count(self.summary['bars'], 'bar')}, {start} to {end} UTC"

    @property
    def remarks(self) -> list[str]:
        return [*self.caveats.values(), *self.notes]


def edge_facts(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return the size of the edge, beside what trading it costs."""
    ends = (summary[f"break_even_{end}_bps"] for end in ("low", "high"))
    exits = {"Of which exits, on either side": show(summary["exits_bps"], "+,.2f")}
    return {
        "Edge per trade, bps": show(summary["edge_bps"], "+,.2f"),
        "Of which market drift": show(summary["drift_bps"], "+,.2f"),
        **(exits if abs(summary["exits_bps"]) > 0 else {}),
        "Costs paid per trade, bps": show(summary["cost_bps"]),
        "Break-even per side, bps": show(summary["break_even_bps"], "+,.2f"),
        "Its 95% interval": _between(*ends),
    }


def luck_facts(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return how sure the verdict is."""
    alone = {"The same, had only it been tried": p_text(summary["p_value_alone"])}
    return {
        "Trades": show(summary["trades"]),
        "p-value, gross edge": p_text(summary["p_value"]),
        **(alone if summary["tried"] > 1 else {}),
        "p-value, edge after costs": p_text(summary["net_p_value"]),
        "Smallest detectable edge, bps": show(summary["detectable_edge_bps"]),
    }


def search_facts(search: Mapping[str, Any]) -> dict[str, str]:
    """Return the cost of searching, leaving out what was not computed."""
    facts = {
        "Models and settings tried": show(search["tried"]),
        "Sharpe ratio, net": show(search["sharpe"], "+,.2f"),
        "Best expected from luck": show(search["luck_sharpe"], "+,.2f"),
        "Deflated Sharpe ratio": show(search["deflated_sharpe"], ".3f"),
        "Probability of overfitting": show(search["overfitting_probability"], ".0%"),
        "Best of one half loses on the other": show(search["loss_probability"], ".0%"),
        "SPA p-value, against cash": p_text(search["spa_p_value"]),
    }
    return {label: text for label, text in facts.items() if text != UNDEFINED}


def waterfall_text(findings: Findings) -> pd.DataFrame:
    steps = findings.waterfall
    return pd.DataFrame(
        {
            "Profit": _money(steps["profit"], steps),
            "Change": _money(steps["change"], steps).replace(UNDEFINED, ""),
            "Return, %": _texts(steps["return_pct"]),
            "Trades": _texts(steps["trades"], ",.0f"),
            "Mean trade, bps": _texts(steps["mean_trade_bps"]),
        }
    ).set_axis(step_names(steps))


def step_names(steps: pd.DataFrame) -> list[str]:
    return [
        f"{step} (uses the future)" if future else step
        for step, future in steps["uses_future"].items()
    ]


def controls_text(findings: Findings) -> pd.DataFrame:
    rows = findings.controls
    return pd.DataFrame(
        {
            "Trades": _texts(rows["trades"], ",.0f"),
            "Bars held": _texts(rows["bars_held"], ",.1f"),
            "Edge, bps": _texts(rows["edge_bps"]),
            "95% interval": rows["low_bps"].combine(rows["high_bps"], _between),
            "Net profit": _money(rows["net_profit"], findings.waterfall),
        }
    ).rename_axis(None)


def moves_text(findings: Findings, most: int) -> pd.DataFrame:
    """Return about `most` rows, closer together just after the signal."""
    last = len(findings.moves)
    places = {round(last ** (n / (most - 1))) - 1 for n in range(most)}
    rows = findings.moves.iloc[sorted(places)]
    return pd.DataFrame(
        {
            "Move, bps": _texts(rows["move_bps"]),
            "95% interval": rows["low_bps"].combine(rows["high_bps"], _between),
        }
    ).rename_axis("Bars after the fill")


def candidates_text(findings: Findings) -> pd.DataFrame:
    rows = findings.candidates
    return pd.DataFrame(
        {
            "Verdict": rows["verdict"],
            "Trades": _texts(rows["trades"], ",.0f"),
            "Edge, bps": _texts(rows["edge_bps"]),
            "p-value": rows["p_value"].map(p_text),
            "Net profit": _money(rows["net_profit"], findings.waterfall),
        }
    ).rename_axis(None)


def p_text(value: float) -> str:
    return "< 0.001" if value < 0.001 else show(value, ".3f")


def _between(low: float, high: float) -> str:
    if math.isnan(low):
        return UNDEFINED
    return f"{show(low, '+,.2f')} to {show(high, '+,.2f')}"


def _texts(values: pd.Series, spec: str = "+,.2f") -> pd.Series:
    return values.map(lambda value: show(value, spec))


def _money(amounts: pd.Series, steps: pd.DataFrame) -> pd.Series:
    # The cash may be 0.05 BTC, so the largest profit keeps at least four digits.
    largest = steps["profit"].abs().max() or 100
    return _texts(amounts, f"+,.{max(2, 3 - math.floor(math.log10(largest)))}f")
