"""What a run says about its own costs and limits."""

from collections import defaultdict

import numpy as np

from aita_obs.core import Settings, counted
from aita_obs.engine import Ledger
from aita_obs.features import BOOK_FEATURES, OrderBookFeatures
from aita_obs.research._market import Market
from aita_obs.research._scored import Scored
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research._strategy import Decisions, Strategy, funding_gaps
from aita_obs.signals import flag_notes

_NAMES_LISTED = 3


def charged(market: Market, settings: Settings) -> str:
    """Say in one sentence which costs were charged, and which were not."""
    arrays, fee = market.arrays, f"Charged a fee of {settings.fee_bps:g} bps"
    stated = np.asarray(arrays.half_spread.any(axis=(0, 2)))
    if not settings.causal:
        why = "" if stated.any() else "no quotes: "
        return f"{fee} once a trade, on its stake; {why}spread not included."
    has_levels = arrays.book.size > 0
    maker_fee = (
        settings.fee_bps if settings.maker_fee_bps is None else settings.maker_fee_bps
    )
    rests = settings.uses_limits or settings.take_profit_bps
    where = "" if stated.all() else f" on {stated.sum()} of {len(stated)} instruments"
    costs = [
        (True, f"{fee} a side"),
        (rests and maker_fee != settings.fee_bps, f"or {maker_fee:g} bps as a maker"),
        (settings.fee_per_order, f"{settings.fee_per_order:g} an order"),
        (settings.slippage_bps, f"{settings.slippage_bps:g} bps of slippage a side"),
        (
            settings.carry_bps_per_day,
            f"{settings.carry_bps_per_day:g} bps a day of carry",
        ),
        (arrays.funding.size, "funding"),
        (settings.book_costs and stated.any(), f"half the spread{where}"),
        (settings.book_costs and has_levels, "the walk through the book"),
    ]
    if market.ticks is not None and market.ticks.has_book:
        fees = ", ".join(words for applies, words in costs[:-2] if applies)
        return (
            f"{fees}. Orders filled on ticks, {settings.latency_ms:g} ms after each "
            "close. Spread and depth are in a taker's prices, and count as costs."
        )
    sentence = ", ".join(words for applies, words in costs if applies)
    if market.ticks is not None:
        sentence += f", on the trades from {settings.latency_ms:g} ms after each close"
    if not stated.any():
        return f"{sentence}; no quotes: spread not included."
    if not settings.book_costs:
        return f"{sentence}; book_costs is off: spread and depth not included."
    return (
        f"{sentence}." if has_levels else f"{sentence}; no levels: depth not included."
    )


def input_notes(scored: ScoredMarket) -> list[str]:
    """List what was dropped from the data and the scores, or assumed of them."""
    return _merged(scored.market, [_input_notes(each) for each in scored.instruments])


def setting_notes(settings: Settings) -> list[str]:
    """List the settings that look like mistakes, or that have no effect."""
    notes = []
    if settings.fee_bps < 0:
        notes.append(
            f"fee_bps={settings.fee_bps:g} pays a rebate on market orders, and takers "
            "do not usually earn rebates. A maker does: pass entry='limit' and "
            "maker_fee_bps, and only the orders that would have filled are traded."
        )
    idle = [] if settings.uses_limits else ["limit_offset_bps", "limit_bars"]
    if idle and not settings.take_profit_bps:
        idle.append("maker_fee_bps")
    if given := settings.given(idle):
        notes.append(
            f"Market orders have no use for {', '.join(given)}. "
            "Pass entry='limit' (--entry limit) to rest orders."
        )
    return notes


def run_notes(strategy: Strategy, net: Ledger) -> list[str]:
    """List what was dropped, assumed or out of reach, a sentence each."""
    market, settings, account = strategy.market, strategy.settings, net.account
    own = [
        [*_input_notes(scored), *_score_notes(decided, settings)]
        for scored, decided in zip(
            strategy.scored.instruments, strategy.decisions, strict=True
        )
    ]
    notes = [*_merged(market, own), *strategy.notes, *setting_notes(settings)]
    if account["too_deep"]:
        notes.append(
            f"{account['too_deep']:,} of {account['fills']:,} fills were larger than "
            "the visible book, and the rest of each was priced at its last level."
        )
    if account["skipped_entries"]:
        notes.append(
            f"Skipped {account['skipped_entries']:,} of the entries, for which "
            f"max_gross={settings.max_gross:g} left less than a tenth of the stake. "
            "A smaller size makes room for more positions."
        )
    if settings.causal and (gaps := funding_gaps(market)):
        notes.append(f"{' '.join(gaps)} Buy-and-hold pays none outside that range.")
    return notes


def _input_notes(scored: Scored) -> list[str]:
    notes = [*scored.window.bars.metadata.notes, *scored.notes]
    built_in = isinstance(scored.model.features, OrderBookFeatures)
    if built_in and not set(scored.features) & set(BOOK_FEATURES):
        notes.append("No order-book feature was available to the model.")
    return notes


def _score_notes(decided: Decisions, settings: Settings) -> list[str]:
    missing = np.isnan(decided.flags.scores)
    if missing.all():
        return []
    notes = flag_notes(decided.flags.whole(), settings)
    if unscored := int(missing[missing.argmin() :].sum()):
        notes.append(
            f"{unscored:,} bars have no score and no signal: they follow a break, or "
            "an input is missing."
        )
    return notes


def _merged(market: Market, own: list[list[str]]) -> list[str]:
    """Join the instruments' notes, saying each once and naming whose it is."""
    if not market.is_universe:
        return own[0]
    names_of: dict[str, list[str]] = defaultdict(list)
    for window, notes in zip(market.windows, own, strict=True):
        for note in notes:
            names_of[note].append(window.name)
    merged = list(market.metadata.notes)
    for note, names in names_of.items():
        if len(names) == len(own):
            merged.append(note)
        elif len(names) > _NAMES_LISTED:
            merged.append(f"{counted(len(names), 'instrument')}: {note}")
        else:
            merged.append(f"{', '.join(names)}: {note}")
    return merged
