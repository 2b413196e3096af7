"""An audit as a page, in a notebook and on disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from aita_obs import __version__
from aita_obs.reporting._files import write_csv
from aita_obs.reporting._findings import (
    Findings,
    candidates_text,
    controls_text,
    edge_facts,
    luck_facts,
    moves_text,
    search_facts,
    waterfall_text,
)
from aita_obs.reporting._html import (
    bullets,
    columns,
    facts,
    folded,
    page,
    paragraph,
    section,
    table,
)
from aita_obs.reporting._write import write_page

_TERMS = {
    "Edge": "The mean return of a trade before costs. A bps is 0.01%.",
    "Market drift": (
        "What the same exposure, long or short, would have earned at any time. "
        "It does not count as edge."
    ),
    "p-value": (
        "How often trades at the same times would do as well if a coin chose their "
        "side, multiplied by the number of models and settings tried. Under 0.05 "
        "counts as an edge."
    ),
    "Smallest detectable edge": (
        "A true edge of this size would be found four times in five. A smaller one "
        "may exist unseen."
    ),
    "Break-even": "The most that fee, spread and slippage may take on each fill.",
}
_STEPS = {
    "Formula as printed": "Always short, over the very bar that raised the signal.",
    "Rule as described": (
        "From the signal's close to the next, fitted and thresholded on all the bars."
    ),
    "No look-ahead": "The same, fitted and thresholded on earlier bars only.",
    "Next-open fills": (
        "A close is gone once it is known. Filling at the next open, after any delay, "
        "removes bid-ask bounce."
    ),
    "Next-close fills": "The data has no opens, so orders fill at the next close.",
    "Your exits": "Your holding time, stop and target replace the one-bar trade.",
    "Fees": "Paid on the way in and on the way out.",
    "Slippage and carry": "As you set them.",
    "Spread and depth": "Charged where the data has quotes. This is the net result.",
}
_SEARCH_TERMS = {
    "deflated_sharpe": (
        "Deflated Sharpe ratio",
        "The confidence that the true Sharpe ratio is above the best that luck gives "
        "in so many tries. Look for over 0.95.",
    ),
    "overfitting_probability": (
        "Probability of overfitting",
        "How often the best on half the dates is no better than the median on the "
        "rest. Near 50% the ranking is noise. Near 0% it is stable, which may only "
        "mean that the same settings always pay least in costs.",
    ),
    "spa_p_value": (
        "SPA",
        "Hansen's test that none of those tried beats holding cash. Under 0.05, one "
        "does, whether by edge or by the market's drift.",
    ),
}


def audit_page(findings: Findings) -> Markup:
    """Return the audit's whole report."""
    summary = findings.summary
    sections = [
        section(
            "",
            paragraph(summary["sentence"], lead=True),
            columns(facts(edge_facts(summary)), facts(luck_facts(summary))),
            bullets(findings.remarks),
            folded("What these terms mean", _glossary(_TERMS)),
        )
    ]
    if len(findings.candidates) > 1:
        allowance = f"Each p-value allows for the {summary['tried']:,} that were tried."
        rows = table(candidates_text(findings))
        sections.append(section("Put to the test", rows, paragraph(allowance)))
    if len(findings.waterfall):
        steps = {step: _STEPS[step] for step in findings.waterfall.index}
        sections += [
            _card(
                findings,
                "waterfall",
                "Profit after each step, in the quote currency. A step changes one "
                "thing, and keeps the changes before it.",
                table(waterfall_text(findings)),
                folded("What each step changes", _glossary(steps)),
            )
        ]
    if len(findings.cost_curve):
        caption = (
            "Net profit, were fee, spread and slippage together to take this much of "
            "each fill. The band is the 95% block-bootstrap interval of break-even. "
            "Below zero, the trades would need a rebate."
        )
        sections.append(_card(findings, "cost_curve", caption))
    if len(findings.moves):
        caption = (
            "In the signal's favour, from its fill, before costs and with any drift. "
            "The band is a 95% block-bootstrap interval for each bar alone, so noise "
            "strays outside it now and then."
        )
        numbers = folded("The numbers", table(moves_text(findings, 12)))
        sections.append(_card(findings, "moves", caption, numbers))
    if len(findings.controls):
        caption = (
            "As many trades, held as long, with the same rule for the side and the "
            "same costs. If the largest moves do as well, the model adds nothing to "
            "them; how large is set in hindsight, to match the count. Random times are "
            "calmer than flagged ones, so their interval is no test of the model."
        )
        rows = table(controls_text(findings))
        sections.append(_card(findings, "controls", caption, rows))
    if findings.search["days"]:
        sections.append(search_section(findings.search))
    made = f"Made by aita_obs {__version__}; run.json holds the settings."
    return page(
        findings.title,
        sections,
        subtitle=f"{findings.span}. {made}",
        badges=findings.caveats,
    )


def search_section(search: Mapping[str, Any]) -> Markup:
    """Return a card on the cost of searching, from `SearchCost.summary`."""
    terms = dict(term for key, term in _SEARCH_TERMS.items() if pd.notna(search[key]))
    basis = f"From {search['days']:,} daily net returns. Sharpe ratios are annual."
    return section(
        "The cost of searching",
        facts(search_facts(search)),
        _glossary(terms),
        bullets([*([basis] if terms else []), *search["notes"]]),
    )


def audit_html(findings: Findings) -> str:
    """Return the verdict and the main tables as a fragment for a notebook."""
    summary = findings.summary
    parts = [
        Markup("<p><strong>{}</strong></p>").format(summary["sentence"]),
        paragraph(f"{findings.title}: {findings.span}"),
        facts(
            edge_facts(summary) | luck_facts(summary) | search_facts(findings.search)
        ),
        table(candidates_text(findings)) if len(findings.candidates) > 1 else "",
        table(waterfall_text(findings)) if len(findings.waterfall) else "",
        table(controls_text(findings)) if len(findings.controls) else "",
        bullets([*findings.remarks, *findings.search["notes"]]),
    ]
    frame = Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>')
    return str(frame.format(Markup().join(parts)))


def write_audit(findings: Findings, folder: Path, record: Mapping[str, Any]) -> None:
    """Write the report, a CSV file for each table, and `record` as run.json."""
    write_page(folder, audit_page(findings), record)
    tables = {name: rows.reset_index() for name, rows in findings.tables.items()}
    tables["summary"] = pd.DataFrame([findings.summary])
    for name, rows in tables.items():
        if findings.summary["simulated"]:
            rows["simulated"] = True
        if "uses_future" in rows:
            rows["uses_future"] = [
                "not verified" if value is None else value
                for value in rows["uses_future"]
            ]
        write_csv(rows, folder / f"{name}.csv")


def _card(findings: Findings, name: str, caption: str, *more: str) -> Markup:
    # A notebook's tables, and the card on searching, must not wait for matplotlib.
    from aita_obs.reporting._audit_charts import CHARTS
    from aita_obs.reporting._figures import chart_style, figure_html, new_figure

    title, draw = CHARTS[name]
    with chart_style():
        figure, (axes,) = new_figure(3.0)
        figure.subplots_adjust(bottom=0.22)
        draw(axes, findings)
    # The names of the steps would run into each other on a narrow screen.
    chart = figure_html(figure, caption, dense=name == "waterfall")
    return section(title, chart, *more)


def _glossary(terms: Mapping[str, str]) -> Markup:
    return bullets(Markup("<b>{}.</b> {}").format(*term) for term in terms.items())
