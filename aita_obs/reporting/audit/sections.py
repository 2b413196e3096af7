"""The part of an audit's page that a sweep shows too."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from aita_obs.reporting.audit._tables import TITLES, search_facts
from aita_obs.reporting.pages import bullets, facts, glossary, section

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


def search_section(search: Mapping[str, Any]) -> Markup:
    """Return a card on the cost of searching, from `SearchCost.summary`."""
    terms = dict(term for key, term in _SEARCH_TERMS.items() if pd.notna(search[key]))
    basis = f"From {search['days']:,} daily net returns. Sharpe ratios are annual."
    return section(
        TITLES["search"],
        facts(search_facts(search)),
        glossary(terms),
        bullets([*([basis] if terms else []), *search["notes"]]),
    )
