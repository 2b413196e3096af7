"""Words that the reports of a sweep and of its selection share."""

from typing import Any

import pandas as pd

from aita_obs.core import counted
from aita_obs.engine import RELIABLE_DAYS
from aita_obs.reporting.document import show
from aita_obs.research.backtesting import NOTABLE_BPS

FIGURES = {
    "sharpe": "Sharpe",
    "net_return_pct": "Net return, %",
    "max_drawdown_pct": "Drawdown, %",
    "edge_bps": "Edge, bps",
    "edge_se_bps": "Std. error, bps",
}
RANKED_BY = {"sharpe": "Sharpe", "net_return_pct": "net return"}


def sweep_caveats(table: pd.DataFrame) -> dict[str, str]:
    """Return the warnings that every output carries: a sentence under each label."""
    future, found = table["uses_future"], {}

    def rows(marked: pd.Series) -> str:
        return "every row" if marked.all() else counted(int(marked.sum()), "row")

    if (marked := table["simulated"]).any():
        found["simulated"] = (
            f"In {rows(marked)} the bars are simulated, and say nothing of a real "
            "market."
        )
    if (marked := future.eq(True)).any():
        found["uses the future"] = (
            f"In {rows(marked)} the protocol uses the future, so nobody could have "
            "traded it."
        )
    if (marked := future.isna()).any():
        found["look-ahead not verified"] = (
            f"In {rows(marked)} look-ahead is not verified: scores or features were "
            "supplied as data."
        )
    if (marked := table["ruined"]).any():
        found["ruined"] = f"In {rows(marked)} the account was ruined."
    owed = table["stop_overshoot_bps"]
    if (marked := owed >= NOTABLE_BPS).any():
        found["stops flatter the edge"] = (
            f"In {rows(marked)} stops fill at their level, which adds up to "
            f"{show(owed.max())} bps a trade to the edge (stop_overshoot_bps) and "
            "flatters tight stops most. Real prices jump past it."
        )
    if (marked := ~table["annual_figures_reliable"]).any():
        found[f"under {RELIABLE_DAYS} days"] = (
            f"In {rows(marked)} annualised figures, Sharpe among them, are "
            f"unreliable: they rest on fewer than {RELIABLE_DAYS} days."
        )
    return found


def setting_text(value: Any) -> str:
    return "none" if pd.isna(value) else show(value, ".6g")
