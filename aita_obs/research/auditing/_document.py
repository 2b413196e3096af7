"""The document that describes an audit."""

from collections.abc import Iterator

from aita_obs import __version__
from aita_obs.reporting.document import (
    Block,
    Chart,
    Document,
    Facts,
    Finding,
    Folded,
    Glossary,
    Paragraph,
    Remarks,
    Section,
    Table,
    span_text,
)
from aita_obs.research._papers import ORDER_BOOK_PAPER
from aita_obs.research.auditing._charts import panels
from aita_obs.research.auditing._data import AuditData
from aita_obs.research.auditing._tables import (
    candidates_text,
    controls_text,
    delays_text,
    edge_facts,
    edge_unit,
    luck_facts,
    money,
    moves_text,
    waterfall_text,
)
from aita_obs.research.backtesting import EDGE_KEY
from aita_obs.research.sweeping._search_section import search_section

_TERMS = {
    "Edge": "The mean return of a trade before costs. A bps is 0.01%.",
    "Market drift": (
        "What the same exposure, long or short, would have earned at any time. "
        "It does not count as edge."
    ),
    "p-value": (
        "How often trades at the same times would do as well if a coin chose their "
        "side. After a search, how often the best of all that were tried would. Under "
        "0.05 counts as an edge."
    ),
    "Smallest detectable edge": (
        "A true edge of this size would be found four times in five. A smaller one "
        "may exist unseen."
    ),
    "Estimated spread": (
        "Where the data states no spread: the one that the bounce in its prices shows."
    ),
    "Break-even": "The most that fee, spread and slippage may take on each fill.",
}
_TIMING_KEY = (
    "The edge is what the account gains on average in a holding period, before costs: "
    "the time for which one position is held unchanged. A basis point (bps) of equity "
    "is 0.01% of the account."
)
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
    "Average position": "Your average position, bought once and held.",
    "Your timing": "Your own positions, before costs.",
    "Latency": "Orders reach the book your latency after the close.",
    "Waiting for fills": (
        "Limit orders replace market orders. Some get a better price, and those that "
        "the price runs away from are missed."
    ),
    "Fees": "The taker's fee, paid on the way in and on the way out.",
    "Maker's fee": "Resting orders pay the maker's fee in place of the taker's.",
    "Funding": "Paid or received on each position held over a settlement.",
    "Slippage and carry": "As you set them.",
    "Spread and depth": "Charged where the data states them. This is the net result.",
}
_RERUNS = (
    "Every row is a re-run of your model on your data, and none is a published figure. "
    f"The first rows follow the method of {ORDER_BOOK_PAPER}."
)
_MADE = f"Made by aita_obs {__version__}; run.json holds the settings."
_CAPTIONS = {
    "waterfall": (
        "In the quote currency. The first and last bars are profits, and each bar "
        "between is the change that one step makes, keeping the steps before it."
    ),
    "cost_curve": (
        "Net profit, were fee, spread and slippage together to take this much of each "
        "fill. The band is the 95% interval of break-even. Below zero, the trades "
        "would need a rebate."
    ),
    "delays": (
        "The same decisions, filled this many bars later, before costs. An edge that "
        "is gone a bar later belongs to whoever is fastest."
    ),
    "moves": (
        "In the signal's favour, from its fill, before costs and with any drift. The "
        "band is a 95% interval for each bar alone, so noise strays outside it now "
        "and then."
    ),
    "controls": (
        "As many trades, held as long, with the same rule for the side and the same "
        "costs. If the biggest swings do as well, the model adds nothing to them; how "
        "big is set in hindsight, to match the count. Random times are calmer than "
        "flagged ones, so their interval is no test of the model."
    ),
}


def describe(audit: AuditData) -> Document:
    summary = audit.summary
    timing = summary["tests_timing"]
    key = _TIMING_KEY if timing else EDGE_KEY
    terms = _TERMS | ({"Edge": _TIMING_KEY} if timing else {})
    opening: list[Block] = [Finding([audit.sentence], key)]
    if summary["trades"]:
        opening.append(Facts([edge_facts(summary), luck_facts(summary)]))
    charged, *notes = audit.notes
    opening += [
        Remarks(charged=charged, warnings=audit.caveats.values(), notes=notes),
        Folded("What these terms mean", [Glossary(terms)]),
    ]
    return Document(
        title=f"Audit of {summary['candidate']} on {audit.bars.metadata.source}",
        subtitle=[span_text(summary)],
        caveats=audit.caveats,
        blocks=[*opening, *_sections(audit)],
        details=lambda: [Section("About this audit", [Paragraph(_MADE)])],
    )


def _sections(audit: AuditData) -> Iterator[Section]:
    steps = audit.waterfall
    charts = {
        x: Chart([panel], _CAPTIONS.get(x, "")) for x, panel in panels(audit).items()
    }
    if len(audit.candidates) > 1:
        allowance = (
            f"Each p-value allows for the {audit.summary['tried']:,} that were tried."
        )
        rows = Table(candidates_text(audit.candidates, steps))
        yield Section("Put to the test", [rows, Paragraph(allowance)])
    if audit.veto:
        yield audit.veto.section()
    if len(steps):
        timing = audit.summary["tests_timing"]
        start = "holding the average position" if timing else "the paper's method"
        meanings = {step: _STEPS[step] for step in steps.index if step in _STEPS}
        yield Section(
            f"From {start} to the tradable result",
            [
                Paragraph(what_took_the_profit(audit)),
                charts["waterfall"],
                Table(waterfall_text(steps)),
                *([] if timing else [Paragraph(_RERUNS)]),
                Folded("What each step changes", [Glossary(meanings)]),
            ],
        )
    if len(audit.cost_curve):
        yield Section("Profit against cost", [charts["cost_curve"]])
    if len(audit.delays):
        rows = Table(delays_text(audit.delays, steps, edge_unit(audit.summary)))
        yield Section("The edge against delay", [charts["delays"], rows])
    if len(audit.moves):
        rows = Table(moves_text(audit.moves, 7))
        yield Section("The move after a signal", [charts["moves"], rows])
    if len(audit.controls):
        rows = Table(controls_text(audit.controls, steps))
        yield Section("The same trades without the model", [charts["controls"], rows])
    if audit.search.days:
        yield search_section(audit.search.summary)


def what_took_the_profit(audit: AuditData) -> str:
    """Name the step of the waterfall that lowers the profit most."""
    steps = audit.waterfall
    profits = money(steps["profit"].dropna(), steps)
    course = f"The profit goes from {profits.iloc[0]} to {profits.iloc[-1]}"
    losses = -steps["change"][steps["change"] < 0]
    if losses.empty:
        return f"{course}, and no step lowers it."
    worst = losses.idxmax()
    amount = money(losses, steps)[worst].lstrip("+")
    share = losses[worst] / losses.sum()
    return (
        f'{course}. The step "{worst}" takes the most: {amount}, or {share:.0%} of all '
        "that the steps take."
    )
