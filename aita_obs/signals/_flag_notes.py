"""What a run says when its settings flag far less than the user must have meant."""

import numpy as np

from aita_obs.core import Settings
from aita_obs.signals._thresholds import Flags


def flag_notes(flags: Flags, settings: Settings) -> list[str]:
    """Explain scores that tie at the threshold, never reach it, or have one sign."""
    judged = ~np.isnan(flags.level)
    if not judged.any():
        return []
    notes = []
    if settings.threshold in ("percentile", "evt"):
        notes += _ties(flags, int(judged.sum()), settings)
    elif settings.threshold != "native" and not flags.flagged.any():
        notes.append(
            f"No bar is flagged: threshold={settings.threshold:g} is a level of the "
            f"raw score, whose largest is {np.nanmax(flags.compared):.3g}. Lower it, "
            "or leave it out to flag by percentile."
        )
    if flags.by_size and not (flags.scores < 0).any():
        notes.append(
            "No score is negative, so direction='sign' only ever goes long. Centre "
            "the score on zero or, for a classifier, make its labels -1 and +1."
        )
    return notes


def _ties(flags: Flags, n_judged: int, settings: Settings) -> list[str]:
    scores, n_flagged = flags.compared, int(flags.flagged.sum())
    # A tie at the lowest score is no loss: a rare event's zeros should not be flagged.
    tied = (scores == flags.level) & (flags.level > flags.low)
    n_wanted = n_judged * (1 - settings.percentile / 100)
    if n_flagged >= n_wanted / 2 or tied.sum() <= n_wanted:
        return []
    values, counts = np.unique(scores[tied], return_counts=True)
    value = values[counts.argmax()]
    lower = scores[scores < value].max(initial=flags.low[tied].min())
    return [
        f"Only {n_flagged / n_judged:.1%} of bars are flagged, since scores are tied: "
        f"{tied.sum() / n_judged:.0%} equal their own threshold, mostly at {value:g}, "
        "and a flag needs a score strictly above it. To flag those bars, pass the "
        f"fixed level threshold={(lower + value) / 2:g} (--threshold). If the score "
        "is the position that you want, pass positions(score) (--positions)."
    ]
