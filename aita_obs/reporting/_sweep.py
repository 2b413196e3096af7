"""A sweep, and the walk-forward selection among its rows, as tables and text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from rich.console import Console

from aita_obs.reporting._takeaway import ENOUGH_DAYS
from aita_obs.reporting._terminal import as_text, print_remarks, print_table, print_text
from aita_obs.reporting._text import count, show

FIGURES = {
    "sharpe": "Sharpe",
    "net_return_pct": "Net return, %",
    "max_drawdown_pct": "Drawdown, %",
    "edge_bps": "Edge, bps",
    "edge_se_bps": "Error, bps",
}
_SHOWN_ROWS = 10
_NARROWEST_COLUMN = 11
_RANKED_BY = {"sharpe": "Sharpe", "net_return_pct": "net return"}


@dataclass(frozen=True, kw_only=True)
class Swept:
    """What the outputs of a sweep show.

    Attributes
    ----------
    table : DataFrame
        The `swept` columns and the summary keys.
    ranked_by : str
        The column in which the `best` row is highest.
    charged : str
        The best row's costs, in a sentence.
    """

    title: str
    table: pd.DataFrame
    swept: Sequence[str]
    ranked_by: str
    best: int
    charged: str
    notes: Sequence[str]


def sweep_caveats(table: pd.DataFrame) -> dict[str, str]:
    """Return the warnings that every output carries: a sentence under each label."""
    future, found = table["uses_future"], {}

    def rows(marked: pd.Series) -> str:
        return "every row" if marked.all() else count(int(marked.sum()), "row")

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
    if (marked := ~table["annual_figures_reliable"]).any():
        found[f"under {ENOUGH_DAYS} days"] = (
            f"In {rows(marked)} annualised figures, Sharpe among them, are "
            f"unreliable: they rest on fewer than {ENOUGH_DAYS} days."
        )
    return found


def setting_text(value: Any) -> str:
    return "none" if pd.isna(value) else show(value, ".6g")


def leading_rows(sweep: Swept, most: int = _SHOWN_ROWS) -> pd.DataFrame:
    """Return the best rows, best first, with their settings as text."""
    rows = sweep.table.loc[sweep.table[sweep.ranked_by].nlargest(most).index]
    shown = {name: rows[name].map(setting_text) for name in sweep.swept}
    shown |= {label: rows[key] for key, label in FIGURES.items()}
    shown["Trades"] = rows["long_trades"] + rows["short_trades"]
    return pd.DataFrame(shown).rename_axis("Row")


def ranking_line(sweep: Swept) -> str:
    tried = count(len(sweep.table), "combination")
    return f"{tried}; the best by {_RANKED_BY[sweep.ranked_by]} after costs:"


def sweep_takeaway(sweep: Swept) -> str:
    """Say how many rows made money, and what being the best of them is worth."""
    tried, gained = len(sweep.table), int((sweep.table["net_profit"] > 0).sum())
    if not gained:
        return "No combination made money after costs."
    sentence = f"{gained:,} of {count(tried, 'combination')} made money after costs."
    if tried == 1:
        return sentence
    return (
        f"{sentence} The best was picked in hindsight, which flatters it: judge "
        "it by walk-forward selection and the cost of searching."
    )


def print_sweep(sweep: Swept, console: Console) -> None:
    """Print the best rows, what they show, and what to know about them."""
    print_text(sweep.title, console, "bold")
    print_text(ranking_line(sweep), console)
    console.print()
    rows, named = leading_rows(sweep), len(sweep.swept)
    settings = sum(max(len(n), rows[n].str.len().max()) + 3 for n in sweep.swept)
    if named and settings + _NARROWEST_COLUMN * (rows.shape[1] - named) > console.width:
        # Two tables read better than one whose names and numbers are folded.
        print_table(rows.iloc[:, :named], console)
        console.print()
        rows = rows.iloc[:, named:]
    print_table(rows, console)
    console.print()
    print_text(sweep_takeaway(sweep), console, "bold")
    console.print()
    print_remarks(
        console, sweep.charged, sweep_caveats(sweep.table).values(), sweep.notes
    )


def sweep_text(sweep: Swept) -> str:
    return as_text(partial(print_sweep, sweep))


def sweep_html(sweep: Swept) -> str:
    """Return what `print_sweep` prints as a fragment of HTML."""
    remarks = [sweep.charged, *sweep_caveats(sweep.table).values(), *sweep.notes]
    lines = [ranking_line(sweep)]
    return _fragment(
        sweep.title, lines, leading_rows(sweep), sweep_takeaway(sweep), remarks
    )


def selection_rows(turns: pd.DataFrame) -> pd.DataFrame:
    """Return each traded stretch, with its settings as text."""
    shown = {name: turns[name].map(setting_text) for name in turns.columns[3:-2]}
    shown |= {"Chosen on": turns["chosen_on"], "Then made, %": turns["net_return_pct"]}
    dates = turns["from"].dt.strftime("%Y-%m-%d").rename("From")
    return pd.DataFrame({"Row": turns["row"], **shown}).set_index(dates)


def selection_method(summary: Mapping[str, Any]) -> str:
    judged = "all earlier stretches" if summary["anchored"] else "the stretch before"
    return (
        f"The dates are cut into {summary['stretches']} stretches. Each but the "
        f"first trades the row with the best {_RANKED_BY[summary['by']]} on "
        f"{judged}, starting and ending flat."
    )


def selection_takeaway(summary: Mapping[str, Any]) -> str:
    walked, best = (
        f"{show(summary[f'{name}_net_return_pct'], '+,.2f')}% "
        f"(Sharpe {show(summary[f'{name}_sharpe'])})"
        for name in ("walk_forward", "hindsight")
    )
    return (
        f"Choosing as time went made {walked}. On the same dates the best in "
        f"hindsight, row {summary['hindsight_row']:,}, made {best}."
    )


def selection_text(turns: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    def print_to(console: Console) -> None:
        print_table(selection_rows(turns), console)
        console.print()
        print_text(selection_takeaway(summary), console)
        print_remarks(
            console, selection_method(summary), summary["caveats"].values(), ()
        )

    return as_text(print_to)


def selection_html(turns: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    return _fragment(
        "Walk-forward selection",
        [selection_method(summary)],
        selection_rows(turns),
        selection_takeaway(summary),
        [*summary["caveats"].values()],
    )


def _fragment(
    title: str, lines: list[str], rows: pd.DataFrame, takeaway: str, remarks: list[str]
) -> str:
    from aita_obs.reporting._html import part, table

    return str(part("notebook", title, lines, table(rows), [], takeaway, remarks))
