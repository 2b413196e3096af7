"""The page that reports a sweep."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations, islice
from typing import Any

from markupsafe import Markup

from aita_obs.reporting.audit.sections import search_section
from aita_obs.reporting.backtest import Run
from aita_obs.reporting.backtest.sections import figures, terms
from aita_obs.reporting.charts import chart, figure_html
from aita_obs.reporting.pages import bullets, lead, page, paragraph, section, table
from aita_obs.reporting.sweep._charts import (
    MOST_CELLS,
    beside_the_best,
    draw_selection,
    heat_map,
)
from aita_obs.reporting.sweep._selection import Walked
from aita_obs.reporting.sweep._swept import Swept, setting_text
from aita_obs.reporting.text import span_text

_MOST_PAIRS = 3


def sweep_page(
    sweep: Swept, best: Run, search: Mapping[str, Any], walked: Walked | str
) -> Markup:
    caveats = sweep.caveats
    verdict = section(
        "",
        lead(sweep.takeaway),
        paragraph(sweep.ranking_line),
        table(sweep.leading_rows),
        bullets([*caveats.values(), *sweep.notes, "summary.csv holds every row."]),
        terms(),
    )
    sections = [
        verdict,
        _best(sweep, best),
        search_section(search),
        _selection(walked),
        *_heat_maps(sweep),
    ]
    return page(sweep.title, sections, subtitle=span_text(best.summary), badges=caveats)


def _best(sweep: Swept, run: Run) -> Markup:
    row = sweep.table.loc[sweep.best]
    chosen = ", ".join(f"{name} {setting_text(row[name])}" for name in sweep.swept)
    return section(
        "The best row",
        paragraph(f"Row {sweep.best:,}{': ' if chosen else ''}{chosen}."),
        figures(run),
        bullets(
            [run.charged, *(note for note in run.notes if note not in sweep.notes)]
        ),
    )


def _selection(walked: Walked | str) -> Markup:
    title = "Walk-forward selection"
    if isinstance(walked, str):
        return section(title, paragraph(walked))
    return section(
        title,
        lead(walked.takeaway),
        chart(partial(draw_selection, walked=walked), 2.6, walked.method),
        table(walked.rows),
    )


def _heat_maps(sweep: Swept) -> list[Markup]:
    names = sweep.varied
    pairs: list[tuple[str, str | None]] = [*islice(combinations(names, 2), _MOST_PAIRS)]
    sections = []
    for x, y in pairs or [(name, None) for name in names]:
        caption = (
            "The frame marks the best row. An edge is more believable where its "
            "neighbours share it."
        )
        beside, held = beside_the_best(sweep, (x, y))
        if held:
            caption += f" Every cell has the best row's {' and '.join(held)}."
        if len(names) > 2 + len(held):
            caption += " Each cell is the median over the other settings."
        if sweep.table[x].nunique() > MOST_CELLS:
            caption += " Neighbouring values share a cell, labelled with the lowest."
        charts = [
            figure_html(partial(heat_map, beside, x, y, value), text)
            for value, text in (
                (sweep.ranked_by, "After costs."),
                ("edge_bps", f"Before costs. {caption}"),
            )
        ]
        sections.append(section(f"By {x} and {y}" if y else f"By {x}", *charts))
    return sections
