"""An audit's figures as text."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from aita_obs.reporting.document import UNDEFINED, interval_text, p_text, show

# A comparison's "largest moves" is another baseline, which uses no hindsight.
CONTROL_NAMES = {"Largest moves": "Biggest swings, in hindsight"}


def edge_facts(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return the size of the edge, beside what trading it costs."""
    ends = (summary[f"break_even_{end}_bps"] for end in ("low", "high"))
    each = "period, bps of equity" if summary["tests_timing"] else "trade, bps"
    exits = {"Of which exits, on either side": show(summary["exits_bps"], "+,.2f")}
    optional = {
        "Estimated spread, bps": show(summary["estimated_spread_bps"]),
        "Limit entries filled, %": show(summary["fill_rate_pct"]),
        "Edge of those missed, bps": show(summary["missed_edge_bps"], "+,.2f"),
    }
    return {
        f"Edge per {each}": show(summary["edge_bps"], "+,.2f"),
        "Of which market drift": show(summary["drift_bps"], "+,.2f"),
        **(exits if abs(summary["exits_bps"]) > 0 else {}),
        f"Costs paid per {each}": show(summary["cost_bps"]),
        **{label: text for label, text in optional.items() if text != UNDEFINED},
        "Break-even per side, bps": show(summary["break_even_bps"], "+,.2f"),
        "Its 95% interval": interval_text(*ends),
    }


def luck_facts(summary: Mapping[str, Any]) -> dict[str, str]:
    """Return how sure the verdict is."""
    alone = {"The same, had only it been tried": p_text(summary["p_value_alone"])}
    return {
        "Holding periods" if summary["tests_timing"] else "Trades": show(
            summary["trades"]
        ),
        "p-value, gross edge": p_text(summary["p_value"]),
        **(alone if summary["tried"] > 1 else {}),
        "p-value, edge after costs": p_text(summary["net_p_value"]),
        f"Smallest detectable edge, {edge_unit(summary)}": show(
            summary["detectable_edge_bps"]
        ),
    }


def waterfall_text(steps: pd.DataFrame) -> pd.DataFrame:
    change = money(steps["change"], steps).replace(UNDEFINED, "")
    return pd.DataFrame(
        {
            "Profit": money(steps["profit"], steps),
            "Change in profit": change.where(steps["measured"], "not measured"),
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


def controls_text(rows: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    return (
        pd.DataFrame(
            {
                "Trades": _texts(rows["trades"], ",.0f"),
                "Bars held": _texts(rows["bars_held"], ",.1f"),
                "Edge, bps": _texts(rows["edge_bps"]),
                "95% interval, bps": rows["low_bps"].combine(
                    rows["high_bps"], interval_text
                ),
                "Net profit": money(rows["net_profit"], steps),
            }
        )
        .rename(CONTROL_NAMES)
        .rename_axis(None)
    )


def edge_unit(summary: Mapping[str, Any]) -> str:
    return "bps of equity" if summary["tests_timing"] else "bps"


def delays_text(rows: pd.DataFrame, steps: pd.DataFrame, unit: str) -> pd.DataFrame:
    interval = rows["low_bps"].combine(rows["high_bps"], interval_text)
    return pd.DataFrame(
        {
            # Late limit orders fill less often, and so lose less to fees.
            "Trades": _texts(rows["trades"], ",.0f"),
            f"Edge, {unit}": _texts(rows["edge_bps"]),
            f"95% interval, {unit}": interval,
            "Gross profit": money(rows["gross_profit"], steps),
            "Net profit": money(rows["net_profit"], steps),
        }
    ).rename_axis("Delay, bars")


def moves_text(moves: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return about `most` rows, closer together just after the signal."""
    last = len(moves)
    places = {round(last ** (n / (most - 1))) - 1 for n in range(most)}
    rows = moves.iloc[sorted(places)]
    return pd.DataFrame(
        {
            "Move, bps": _texts(rows["move_bps"]),
            "95% interval, bps": rows["low_bps"].combine(
                rows["high_bps"], interval_text
            ),
        }
    ).rename_axis("Bars after the fill")


def candidates_text(rows: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Verdict": rows["verdict"],
            "Trades": _texts(rows["trades"], ",.0f"),
            "Edge, bps": _texts(rows["edge_bps"]),
            "p-value": rows["p_value"].map(p_text),
            "Net profit": money(rows["net_profit"], steps),
        }
    ).rename_axis(None)


def _texts(values: pd.Series, spec: str = "+,.2f") -> pd.Series:
    return values.map(lambda value: show(value, spec))


def money(amounts: pd.Series, steps: pd.DataFrame) -> pd.Series:
    # The cash may be 0.05 BTC, so the largest profit keeps at least four digits.
    largest = steps["profit"].abs().max() or 100
    return _texts(amounts, f"+,.{max(2, 3 - math.floor(math.log10(largest)))}f")
