"""Parts of a run's page that other pages show too."""

from collections.abc import Iterable

import pandas as pd
from markupsafe import Markup

from aita_obs import __version__
from aita_obs.core import counted
from aita_obs.reporting.backtest._run import Run
from aita_obs.reporting.backtest._tables import account_facts, outcomes, trade_facts
from aita_obs.reporting.pages import facts, folded, glossary, paragraph, section, table
from aita_obs.reporting.text import show, span_text

_ANOMALIES_SHOWN = 15
_TERMS = {
    "Gross and net": "Gross is the same run with no costs. Net pays them.",
    "bps": "Basis points: hundredths of one per cent.",
    "Edge": "The mean gross return of a trade, every trade weighted equally.",
    "Standard error": (
        "How far luck alone would move the edge, were the trades independent. "
        "An edge within two of them cannot be told from zero."
    ),
    "Break-even cost": (
        "Half the edge: the most that fee, spread and slippage may take on each "
        "fill. Below zero, the trades lose even when trading is free."
    ),
    "Buy-and-hold": (
        "Bought when the strategy could first trade, held to the end, and charged "
        "the same costs."
    ),
    "Sharpe": "From daily net returns, with no risk-free rate.",
}


def figures(run: Run) -> Markup:
    """Return the tables of the run's results."""
    return table(outcomes(run)) + facts(trade_facts(run), account_facts(run))


def terms() -> Markup:
    """Return the glossary, folded."""
    return folded("What these terms mean", glossary(_TERMS))


def anomalies(run: Run) -> list[Markup]:
    """Return the count of each kind of anomaly, and the strongest with reasons."""
    found = run.anomalies
    if found is None or found.empty:
        return [paragraph("No bar was flagged.")]
    kinds = ", ".join(
        f"{n:,} {kind}" for kind, n in found["kind"].value_counts().items()
    )
    strongest = found.nlargest(_ANOMALIES_SHOWN, "normalised").set_index("time")
    pairs = zip(
        strongest.filter(like="feature_").to_numpy(),
        strongest.filter(like="z_").to_numpy(),
        strict=True,
    )
    reasons = [
        ", ".join(
            f"{name} {z:+.1f}" for name, z in zip(*pair, strict=True) if pd.notna(z)
        )
        for pair in pairs
    ]
    rows = pd.DataFrame(
        {
            "Normalised score": strongest["normalised"],
            "Deviations from usual": reasons,
        }
    )
    return [
        paragraph(
            f"{counted(len(found), 'bar')} flagged. By the feature most out of line: "
            f"{kinds or 'none'}. These scored highest; anomalies.csv lists them all."
        ),
        table(rows.rename_axis("Time, UTC")),
    ]


def inputs(run: Run, used: Iterable[str]) -> Markup:
    """Return the section on the data, the `used` features and the settings."""
    settings = [
        (name, "not set" if value is None else show(value, ".12g"))
        for name, value in run.settings.items()
    ]
    half = -(-len(settings) // 2)
    features = ", ".join(used) or "none; the score was supplied"
    return section(
        "Data, features and settings",
        paragraph(
            Markup("<b>Data:</b> {}; {}.").format(
                show(run.source), span_text(run.summary)
            )
        ),
        paragraph(Markup("<b>Features:</b> {}.").format(show(features))),
        folded("Settings", facts(dict(settings[:half]), dict(settings[half:]))),
        paragraph(f"Made by aita_obs {__version__}. run.json records its inputs."),
    )
