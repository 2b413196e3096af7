"""The page that reports an audit."""

from functools import partial

from markupsafe import Markup

from aita_obs import __version__
from aita_obs.reporting.audit._charts import CHARTS
from aita_obs.reporting.audit._findings import Findings
from aita_obs.reporting.audit._tables import (
    TITLES,
    candidates_text,
    controls_text,
    edge_facts,
    luck_facts,
    moves_text,
    waterfall_text,
)
from aita_obs.reporting.audit.sections import search_section
from aita_obs.reporting.backtest import EDGE_KEY
from aita_obs.reporting.charts import chart
from aita_obs.reporting.pages import (
    bullets,
    facts,
    folded,
    glossary,
    lead,
    page,
    paragraph,
    section,
    table,
)
from aita_obs.reporting.text import span_text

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


def audit_page(findings: Findings) -> Markup:
    summary = findings.summary
    sections = [
        section(
            "",
            lead(summary["sentence"], key=EDGE_KEY),
            facts(edge_facts(summary), luck_facts(summary)),
            bullets(findings.remarks),
            folded("What these terms mean", glossary(_TERMS)),
        )
    ]
    if len(findings.candidates) > 1:
        allowance = f"Each p-value allows for the {summary['tried']:,} that were tried."
        rows = table(candidates_text(findings.candidates, findings.waterfall))
        sections.append(section(TITLES["candidates"], rows, paragraph(allowance)))
    if len(findings.waterfall):
        steps = {step: _STEPS[step] for step in findings.waterfall.index}
        sections += [
            _card(
                findings,
                "waterfall",
                "Profit after each step, in the quote currency. A step changes one "
                "thing, and keeps the changes before it.",
                table(waterfall_text(findings.waterfall)),
                folded("What each step changes", glossary(steps)),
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
        numbers = folded("The numbers", table(moves_text(findings.moves, 12)))
        sections.append(_card(findings, "moves", caption, numbers))
    if len(findings.controls):
        caption = (
            "As many trades, held as long, with the same rule for the side and the "
            "same costs. If the largest moves do as well, the model adds nothing to "
            "them; how large is set in hindsight, to match the count. Random times are "
            "calmer than flagged ones, so their interval is no test of the model."
        )
        rows = table(controls_text(findings.controls, findings.waterfall))
        sections.append(_card(findings, "controls", caption, rows))
    if findings.search["days"]:
        sections.append(search_section(findings.search))
    made = f"Made by aita_obs {__version__}; run.json holds the settings."
    return page(
        findings.title,
        sections,
        subtitle=f"{span_text(summary)}. {made}",
        badges=findings.caveats,
    )


def _card(findings: Findings, name: str, caption: str, *more: str) -> Markup:
    height, draw = CHARTS[name]
    drawn = chart(partial(draw, findings=findings), height, caption)
    return section(TITLES[name], drawn, *more)
