"""Which instruments are listings of one asset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from aita_obs.core import InputError
from aita_obs.features import matches
from aita_obs.studies.etp._instruments import StudiedInstrument
from aita_obs.studies.etp._selection import named

# Over so many bars, two listings' noise is small beside the asset's own move. Bitcoin
# and Ether then correlate at about 0.8.
_SPAN_BARS = 30
_SAME_ASSET = 0.95
_FEWEST_SPANS = 10


@dataclass(frozen=True)
class ListingPair:
    """`second` is regressed on `first`. `basis` says how the two were matched."""

    first: str
    second: str
    basis: str

    def __contains__(self, name: str) -> bool:
        return name in (self.first, self.second)


def given_pairs(pairs: Any, names: Collection[str]) -> list[ListingPair]:
    """Check pairs of names, each a tuple or a word such as "A,B"."""
    found = []
    for pair in [pairs] if isinstance(pairs, str) else pairs:
        two = pair.split(",") if isinstance(pair, str) else pair
        if not isinstance(two, list | tuple) or len(two) != 2:
            raise InputError(
                f"A pair is two instruments, got {pair!r}. Write --pair A,B (in "
                "Python, pairs=[('A', 'B')])."
            )
        first, second = (named(name, names) for name in two)
        if first == second:
            raise InputError(f"{first} cannot be paired with itself. Name another.")
        found.append(ListingPair(first, second, "as given"))
    return found


def guessed_pairs(instruments: Sequence[StudiedInstrument]) -> list[ListingPair]:
    """Pair by name, then by correlation. A third listing joins one already paired."""
    likely = []
    for one, other in combinations(instruments, 2):
        if obstacle(one, other):
            continue
        if one.asset and one.asset == other.asset:
            likely.append((2.0, ListingPair(one.name, other.name, "by their names")))
        elif (likeness := _likeness(one, other)) >= _SAME_ASSET:
            basis = f"as their {_SPAN_BARS}-bar returns correlate at {likeness:.3f}"
            likely.append((likeness, ListingPair(one.name, other.name, basis)))
    likely.sort(key=lambda each: -each[0])
    pairs: list[ListingPair] = []
    for wanted in (2, 1):
        for _, pair in likely:
            free = [not pair_of(name, pairs) for name in (pair.first, pair.second)]
            if sum(free) == wanted:
                pairs.append(pair)
    return pairs


def pair_of(name: str, pairs: Sequence[ListingPair]) -> ListingPair | None:
    """Return the pair that gives `name` its CV labels."""
    return next((pair for pair in pairs if name in pair), None)


def obstacle(one: StudiedInstrument, other: StudiedInstrument) -> str:
    """Say why two instruments' bars cannot be set side by side, if they cannot."""
    ours, theirs = one.moves.bars, other.moves.bars
    if ours.metadata.interval_ns != theirs.metadata.interval_ns:
        return (
            f"The bars of {one.name} and {other.name} differ in length. Load both with "
            "the same --interval."
        )
    if not len(matches(ours.time, theirs.time)[0]):
        return (
            f"{one.name} and {other.name} never overlap: no bar has the same time in "
            "both. Check their dates and time zones."
        )
    return ""


def why_alone(name: str, instruments: Mapping[str, StudiedInstrument]) -> str:
    """Say why an instrument has no second listing."""
    one = instruments[name]
    others = [other for other in instruments.values() if other is not one]
    namesakes = [other for other in others if one.asset and other.asset == one.asset]
    blocked = [obstacle(one, other) for other in namesakes or others]
    if blocked and all(blocked):
        return blocked[0]
    return (
        "Lacks a second listing of the same asset, so ANY is the union of POT, NR and "
        "MR. Add one, or name it with --pair A,B (pairs= in Python)."
    )


def _likeness(one: StudiedInstrument, other: StudiedInstrument) -> float:
    both = (one.moves, other.moves)
    common = matches(*(moves.bars.time[moves.active] for moves in both))
    returns = [
        np.diff(np.log(moves.bars.close[moves.active[at[::_SPAN_BARS]]]))
        for moves, at in zip(both, common, strict=True)
    ]
    if len(returns[0]) < _FEWEST_SPANS or not all(each.std() for each in returns):
        return np.nan
    return float(np.corrcoef(returns)[0, 1])
