"""The cost of searching, as a sweep's report and an audit's show it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from aita_obs.reporting.document import (
    UNDEFINED,
    Facts,
    Glossary,
    Remarks,
    Section,
    p_text,
    show,
)

_SEARCH_TERMS = {
    "deflated_sharpe": (
        "Deflated Sharpe ratio",
        "The confidence that the true Sharpe ratio is above the best that luck gives "
        "in so many tries. Look for over 0.95. Luck is judged from how far the tries' "
        "ratios differ, so settings that pay very different costs overstate it.",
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


def search_section(search: Mapping[str, Any]) -> Section:
    """Return the section for `SearchCost.summary`."""
    terms = dict(term for key, term in _SEARCH_TERMS.items() if pd.notna(search[key]))
    basis = f"From {search['days']:,} daily net returns. Sharpe ratios are annual."
    notes = [*([basis] if terms else []), *search["notes"]]
    blocks = Facts([_facts(search)]), Glossary(terms), Remarks(notes=notes)
    return Section("The cost of searching", blocks)


def _facts(search: Mapping[str, Any]) -> dict[str, str]:
    """Return the cost of searching, leaving out what was not computed."""
    facts = {
        "Models and settings tried": show(search["tried"]),
        "Sharpe ratio, net": show(search["sharpe"], "+,.2f"),
        "Best Sharpe expected from luck": show(search["luck_sharpe"], "+,.2f"),
        "Deflated Sharpe ratio": show(search["deflated_sharpe"], ".3f"),
        "Probability of overfitting": show(search["overfitting_probability"], ".0%"),
        "Best of one half loses on the other": show(search["loss_probability"], ".0%"),
        "SPA p-value, against cash": p_text(search["spa_p_value"]),
    }
    return {label: text for label, text in facts.items() if text != UNDEFINED}
