"""Prices that a holder could have had: corrected, adjusted and checked, in turn."""

from collections.abc import Mapping

import numpy as np

from aita_obs.core import InputError, counted
from aita_obs.market._rows import Rows
from aita_obs.market._wording import flag
from aita_obs.market.loading._adjust import adjusted
from aita_obs.market.loading._corrections import Corrections, named_bars, time_span
from aita_obs.market.loading._feeds import Feeds
from aita_obs.market.loading._jumps import large_moves, refuse_jumps, refuse_negative
from aita_obs.market.loading._provenance import Provenance
from aita_obs.market.loading._unpaid import UnpaidFunding


def sound_prices(
    bars: Rows,
    interval_ns: int,
    feeds: Feeds,
    corrections: Corrections,
    actions: Mapping[str, str],
) -> Rows:
    """Return the bars as they may be traded, or refuse them with what to pass.

    `actions` names the columns on splits and dividends that are yet to be applied.
    """
    known, notes = feeds.provenance, feeds.notes
    zone = known.zone
    if (bad := named_bars(bars.time, corrections.bad_bars, zone)).all():
        raise InputError("bad_bars names every bar. Name only those to leave out.")
    if bad.any():
        notes.append(f"Dropped {counted(bad.sum(), 'bar')} named as bad.")
        bars = UnpaidFunding().without(bars, bad)
    refuse_negative(bars, interval_ns, zone)
    fair = adjusted(bars, actions, corrections, interval_ns, zone, notes)
    ticks = feeds.parts["book"] or feeds.parts["trades"]
    if fair is not bars and feeds.parts["bars"] and ticks:
        raise InputError(
            "The bars need adjusting for splits or dividends, and would then differ "
            "from the trades or the book. Leave out one or the other, or pass "
            f"{flag('adjust', 'never')}."
        )
    real = bars.time[named_bars(bars.time, corrections.real_moves, zone)]
    if len(real):
        notes.append(f"Took any jump as real at: {', '.join(corrections.real_moves)}.")
    real = np.append(real, np.array(known.real_moves, dtype=np.int64))
    if len(fair) > 3:  # Fewer bars do not show which price is the usual one.
        refuse_jumps(fair, real, interval_ns, zone, known.from_exchange)
    return fair


def real_moves_of(
    bars: Rows, interval_ns: int, known: Provenance, corrections: Corrections
) -> tuple[int, ...]:
    """Return the opens of the checked bars that no later load should doubt."""
    zone, first = known.zone, int(bars.time[0])
    moves = large_moves(bars, interval_ns, zone)
    # The first bar's step shows only once it follows others, as it does live.
    spans = [time_span(text, zone) for text in corrections.real_moves]
    spans += [(stamp, stamp) for stamp in known.real_moves]
    if any(start < first + interval_ns and first <= end for start, end in spans):
        moves.add(first)
    return tuple(sorted(moves))
