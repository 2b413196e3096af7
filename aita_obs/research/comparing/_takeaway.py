"""What a comparison shows, and what its reader must know, each said once."""

import re
from collections.abc import Mapping

from aita_obs.core import counted
from aita_obs.inference import ENOUGH_TRADES
from aita_obs.reporting.document import show
from aita_obs.research.backtesting import caveats
from aita_obs.research.comparing._data import ComparisonData

_FIGURES = re.compile(r"[\d,.]+")


def takeaway(comparison: ComparisonData) -> str:
    """Say whether the best can be told from the rest, and whether it pays its costs."""
    best, *rest = comparison.ranked.values()
    name, edge = best.summary["model"], best.summary["edge_bps"]
    if best.trades.empty:
        return "No model traded, so the run says nothing about an edge."
    sentence = f"{name} has the highest edge, {show(edge, '+,.2f')} bps a trade"
    others = comparison.table.loc[[run.summary["model"] for run in rest]]
    tied = int((~others["behind_best"].astype(bool)).sum())
    if len(best.trades) < ENOUGH_TRADES:
        sentence += f", but on {counted(len(best.trades), 'trade')}, too few to judge"
    elif tied == len(others) > 0:
        sentence += ", but cannot be told from the rest"
    elif tied:
        sentence += f", but cannot be told from {tied} of the {len(others)} others"
    elif len(others):
        sentence += ", clearly ahead of the rest"
    if best.settings.causal and best.judgement.suspicion:
        sentence = f"{name} has the highest edge, but look-ahead is suspected"
    if len(best.trades) >= ENOUGH_TRADES:
        sentence += f". {best.judgement.sentence.removesuffix('.')}"
    if (plain := comparison.baseline.summary["edge_bps"]) > edge:
        sentence += (
            f". The largest moves, with no model, had {show(plain, '+,.2f')} bps"
        )
    return f"On simulated bars, {sentence}." if best.simulated else f"{sentence}."


def merged_caveats(comparison: ComparisonData) -> dict[str, str]:
    """Return every run's warnings, naming the models where not all share one."""
    raised = {run.summary["model"]: caveats(run) for run in comparison.ranked.values()}
    merged = {}
    for label in dict.fromkeys(label for own in raised.values() for label in own):
        texts = {name: own[label] for name, own in raised.items() if label in own}
        merged[label] = _once(comparison, texts)
    return merged


def merged_notes(comparison: ComparisonData) -> list[str]:
    """Return failures, then every run's notes, each said once."""
    errors = comparison.table["error"].dropna().items()
    # Notes that differ only in their figures are said once, for the first model.
    alike: dict[str, dict[str, str]] = {}
    for run in comparison.ranked.values():
        for place, note in enumerate(run.notes):
            wording = _FIGURES.sub("", note)
            repeats = sum(_FIGURES.sub("", n) == wording for n in run.notes[:place])
            alike.setdefault(f"{repeats}{wording}", {})[run.summary["model"]] = note
    failures = [f"{name} failed: {error}" for name, error in errors]
    return [*failures, *(_once(comparison, own) for own in alike.values())]


def _once(comparison: ComparisonData, by_model: Mapping[str, str]) -> str:
    """Say what several models say, naming them unless all say the same."""
    (name, text), *others = by_model.items()
    if len(set(by_model.values())) > 1:
        return f"{name}: {text} Likewise for {counted(len(others), 'other')}."
    everyone = len(by_model) == len(comparison.results)
    return text if everyone else f"{', '.join(by_model)}: {text}"
