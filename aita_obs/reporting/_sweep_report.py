"""The page that reports a sweep, and the files beside it."""

from collections.abc import Mapping
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from aita_obs import reporting
from aita_obs.reporting._figures import figure_html
from aita_obs.reporting._files import write_csv
from aita_obs.reporting._html import (
    bullets,
    columns,
    facts,
    page,
    paragraph,
    section,
    table,
)
from aita_obs.reporting._run import Run
from aita_obs.reporting._sweep import (
    Swept,
    leading_rows,
    ranking_line,
    selection_method,
    selection_rows,
    selection_takeaway,
    setting_text,
    sweep_caveats,
    sweep_takeaway,
)
from aita_obs.reporting._sweep_charts import (
    MOST_CELLS,
    heat_axes,
    heat_map,
    selection_chart,
)
from aita_obs.reporting._tables import account_facts, outcomes, span, trade_facts

_MOST_PAIRS = 3
Walked = tuple[pd.DataFrame, pd.DataFrame, Mapping[str, Any]]
"""A selection's stretches, its equity and its summary."""


def write_sweep(
    sweep: Swept,
    best: Run,
    cost: Mapping[str, Any],
    walked: Walked | str,
    folder: Path,
    record: Mapping[str, Any],
) -> None:
    """Write the report, the tables and `record` as run.json.

    `cost` is the cost of searching, and `walked` the selection or why there is none.
    """
    caveats = sweep_caveats(sweep.table)
    verdict = section(
        "",
        paragraph(sweep_takeaway(sweep), lead=True),
        paragraph(ranking_line(sweep)),
        table(leading_rows(sweep)),
        bullets([*caveats.values(), *sweep.notes, "summary.csv holds every row."]),
    )
    sections = [
        verdict,
        _best(sweep, best),
        reporting.search_section(cost),
        _selection(walked),
        *_heat_maps(sweep),
    ]
    report = page(sweep.title, sections, subtitle=span(best), badges=caveats)
    reporting.write_page(folder, report, record)
    future = sweep.table["uses_future"]
    answers = (
        future.eq(True).astype(str).str.lower().mask(future.isna(), "not verified")
    )
    rows = sweep.table.assign(uses_future=answers).reset_index(names="row")
    write_csv(rows, folder / "summary.csv")
    if not isinstance(walked, str):
        # A table travels without its report, so it carries the two gravest caveats.
        marks = {"simulated": "simulated", "uses_future": "uses the future"}
        raised = {name: True for name, label in marks.items() if label in caveats}
        write_csv(walked[0].assign(**raised), folder / "selection.csv")
        write_csv(walked[1].reset_index().assign(**raised), folder / "equity.csv")


def _best(sweep: Swept, run: Run) -> Markup:
    row = sweep.table.loc[sweep.best]
    chosen = ", ".join(f"{name} {setting_text(row[name])}" for name in sweep.swept)
    return section(
        "The best row",
        paragraph(f"Row {sweep.best:,}{': ' if chosen else ''}{chosen}."),
        table(outcomes(run)),
        columns(facts(trade_facts(run)), facts(account_facts(run))),
        bullets(
            [run.charged, *(note for note in run.notes if note not in sweep.notes)]
        ),
    )


def _selection(walked: Walked | str) -> Markup:
    title = "Walk-forward selection"
    if isinstance(walked, str):
        return section(title, paragraph(walked))
    turns, equity, summary = walked
    return section(
        title,
        paragraph(selection_takeaway(summary), lead=True),
        figure_html(selection_chart(turns, equity), selection_method(summary)),
        table(selection_rows(turns)),
    )


def _heat_maps(sweep: Swept) -> list[Markup]:
    names = heat_axes(sweep)
    pairs: list[tuple[str, str | None]] = [*islice(combinations(names, 2), _MOST_PAIRS)]
    sections = []
    for x, y in pairs or [(name, None) for name in names]:
        caption = (
            "The frame marks the best row. An edge is more believable where its "
            "neighbours share it."
        )
        if len(names) > 2:
            caption += " Each cell is the median over the other settings."
        if sweep.table[x].nunique() > MOST_CELLS:
            caption += " Neighbouring values share a cell, labelled with the lowest."
        charts = [
            figure_html(heat_map(sweep, x, y, value), text, dense=True)
            for value, text in (
                (sweep.ranked_by, "After costs."),
                ("edge_bps", f"Before costs. {caption}"),
            )
        ]
        sections.append(section(f"By {x} and {y}" if y else f"By {x}", *charts))
    return sections
