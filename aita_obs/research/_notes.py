"""What a run says about its own costs and limits."""

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import Ledger, Tape
from aita_obs.features import BOOK_FEATURES, OrderBookFeatures
from aita_obs.research._scored import Scored
from aita_obs.signals import Flags


def charged(tape: Tape, settings: Settings) -> str:
    """Say in one sentence which costs were charged, and which were not."""
    fee = f"Charged a fee of {settings.fee_bps:g} bps"
    quoted, has_levels = tape.half_spread.any(), tape.book.size > 0
    if not settings.causal:
        why = "" if quoted else "no quotes: "
        return f"{fee} once a trade, on its stake; {why}spread not included."
    costs = [
        (True, f"{fee} a side"),
        (settings.fee_per_order, f"{settings.fee_per_order:g} an order"),
        (settings.slippage_bps, f"{settings.slippage_bps:g} bps of slippage a side"),
        (
            settings.carry_bps_per_day,
            f"{settings.carry_bps_per_day:g} bps a day of carry",
        ),
        (settings.book_costs and quoted, "half the spread"),
        (settings.book_costs and has_levels, "the walk through the book"),
    ]
    sentence = ", ".join(words for applies, words in costs if applies)
    if not quoted:
        return f"{sentence}; no quotes: spread not included."
    if not settings.book_costs:
        return f"{sentence}; book_costs is off: spread and depth not included."
    return (
        f"{sentence}." if has_levels else f"{sentence}; no levels: depth not included."
    )


def input_notes(scored: Scored) -> list[str]:
    """List what was dropped from the data and the scores, or assumed of them."""
    notes = [*scored.window.bars.about.notes, *scored.notes]
    built_in = isinstance(scored.model.features, OrderBookFeatures)
    if built_in and not set(scored.features) & set(BOOK_FEATURES):
        notes.append("No order-book feature was available to the model.")
    return notes


def run_notes(scored: Scored, flags: Flags, net: Ledger) -> list[str]:
    """List what was dropped, assumed or out of reach, a sentence each."""
    notes = input_notes(scored)
    missing = np.isnan(flags.scores)
    if unscored := int(missing[missing.argmin() :].sum()):
        notes.append(
            f"{unscored:,} bars have no score and no signal: they follow a break, or "
            "an input is missing."
        )
    if too_deep := int(net.stats["too_deep"]):
        notes.append(
            f"{too_deep:,} of {2 * len(net.trades):,} fills were larger than the "
            "visible book, and the rest of each was priced at its last level."
        )
    return notes
