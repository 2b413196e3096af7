"""The document that describes a sweep, and the tables saved with it."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting.document import (
    Block,
    Document,
    Finding,
    Paragraph,
    Remarks,
    Section,
    Table,
    span_text,
)
from aita_obs.research.backtesting import TERMS, figures, takeaway
from aita_obs.research.sweeping._data import SweepData
from aita_obs.research.sweeping._heat_maps import heat_map_sections
from aita_obs.research.sweeping._search_cost import search_cost
from aita_obs.research.sweeping._search_section import search_section
from aita_obs.research.sweeping._selection_result import Selection
from aita_obs.research.sweeping._wording import (
    FIGURES,
    RANKED_BY,
    setting_text,
    sweep_caveats,
)

_SHOWN_ROWS = 10


def describe(sweep: SweepData, selection: Callable[[], Selection | str]) -> Document:
    """Describe `sweep`. `selection` gives its walk-forward, or why there is none."""
    table = sweep.table
    caveats, tried = sweep_caveats(table), counted(len(table), "combination")
    finding = _takeaway(table)
    if sweep.suspicion:
        finding = f"Suspected look-ahead in the best row: {sweep.suspicion}. {finding}"
    ranking = f"{tried}; the best by {RANKED_BY[sweep.ranked_by]} after costs:"
    return Document(
        title=sweep.title,
        subtitle=[span_text(table.loc[sweep.best]), f"Best row: {sweep.charged}"],
        caveats=caveats,
        blocks=[
            Finding([finding]),
            Paragraph(ranking),
            Table(_leading_rows(sweep)),
            Remarks(warnings=caveats.values(), notes=sweep.notes),
            TERMS,
        ],
        details=partial(_details, sweep, selection),
    )


def _takeaway(table: pd.DataFrame) -> str:
    """Say how many rows made money, and what being the best of them is worth."""
    tried, gained = len(table), int((table["net_profit"] > 0).sum())
    if not gained:
        return "No combination made money after costs."
    sentence = f"{gained:,} of {counted(tried, 'combination')} made money after costs."
    if tried == 1:
        return sentence
    return (
        f"{sentence} The best was picked in hindsight, which flatters it: judge it by "
        "walk-forward selection and the cost of searching."
    )


def _leading_rows(sweep: SweepData) -> pd.DataFrame:
    """Return the best rows, best first, with their settings as text."""
    table = sweep.table
    rows = table.loc[table[sweep.ranked_by].nlargest(_SHOWN_ROWS).index]
    shown = {name: rows[name].map(setting_text) for name in sweep.swept}
    shown |= {label: rows[key] for key, label in FIGURES.items()}
    shown["Trades"] = rows["long_trades"] + rows["short_trades"]
    return pd.DataFrame(shown).rename_axis("Row")


def _details(
    sweep: SweepData, selection: Callable[[], Selection | str]
) -> Iterator[Section]:
    yield Section("The best row", _best_row(sweep))
    yield search_section(search_cost(sweep).summary)
    yield Section("Walk-forward selection", _walk_forward(selection()))
    yield from heat_map_sections(sweep)


def _best_row(sweep: SweepData) -> list[Block]:
    row, run = sweep.table.loc[sweep.best], sweep.result(sweep.best)
    chosen = ", ".join(f"{name} {setting_text(row[name])}" for name in sweep.swept)
    return [
        Paragraph(f"Row {sweep.best:,}{': ' if chosen else ''}{chosen}."),
        Paragraph(takeaway(run)),
        *figures(run),
        Remarks(notes=[note for note in run.notes if note not in sweep.notes]),
    ]


def _walk_forward(selection: Selection | str) -> list[Block]:
    if isinstance(selection, str):
        return [Paragraph(selection)]
    document = selection.document()
    # The sweep has given the same caveats already.
    shown = [block for block in document.blocks if not isinstance(block, Remarks)]
    return [*shown, *map(Paragraph, document.subtitle)]


def sweep_tables(
    sweep: SweepData, selection: Selection | str
) -> dict[str, pd.DataFrame]:
    future = sweep.table["uses_future"]
    answers = future.eq(True).map({True: "true", False: "false"})
    rows = sweep.table.assign(uses_future=answers.mask(future.isna(), "not verified"))
    more = {} if isinstance(selection, str) else selection.tables
    return {"summary": rows.reset_index(names="row"), **more}
