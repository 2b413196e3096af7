"""The combinations of settings, without an object for each."""

import math
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from aita_obs.core import InputError, Settings, choose
from aita_obs.engine import MONEY_SETTINGS, TIMING_SETTINGS

MOST_SETTINGS = 5_000_000
MOST_BLOCKS = 100_000
# The kernel runs over these, the last fastest. Each of the others costs a Python call.
_INNER = ("percentile", *TIMING_SETTINGS, *MONEY_SETTINGS)
# The settings that can make another meaningless, each before those that it overrules.
_SWITCHES = ("protocol", "exit", "threshold")
_DEFAULTS = Settings()


def is_swept(value: Any) -> bool:
    """Say whether a keyword holds values to try, rather than one to keep."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return several and getattr(value, "ndim", 1) > 0


@dataclass(frozen=True)
class Block:
    """Rows that differ only in the `axes` that the kernel runs over.

    Attributes
    ----------
    settings : Settings
        Right in all but `axes`.
    places : mapping
        For each swept setting that is not an axis, its value's place in the grid.
    """

    settings: Settings
    places: Mapping[str, int]
    axes: tuple[str, ...]
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def places_of(self, runs: np.ndarray) -> dict[str, np.ndarray]:
        """Return each axis's place for runs that are counted from 0."""
        places = np.unravel_index(runs, self.shape) if self.axes else ()
        return dict(zip(self.axes, places, strict=True))


@dataclass(frozen=True)
class Grid:
    """The checked values of each setting that was given.

    A setting that another makes meaningless stays at its default in those rows, which
    has the place after its last value.
    """

    values: Mapping[str, Sequence[Any]]
    swept: tuple[str, ...]

    @classmethod
    def of(cls, base: Settings, given: Mapping[str, Any], times: int = 1) -> "Grid":
        """Check `given`, which is to be run for `times` models and markets."""
        named = {choose("setting", key, Settings.rules()): given[key] for key in given}
        swept = {name: _sized(named[name]) for name in named if is_swept(named[name])}
        if (rows := times * math.prod(map(_length, swept.values()))) > MOST_SETTINGS:
            raise InputError(
                f"The sweep has {rows:,} combinations, and the limit is "
                f"{MOST_SETTINGS:,}. Take larger steps, or sweep fewer settings."
            )
        kept = {name: getattr(base, name) for name in base.given(vars(base))}
        every = swept | {n: [v] for n, v in (kept | named).items() if n not in swept}
        return cls({name: _checked(name, every[name]) for name in every}, (*swept,))

    def value(self, name: str, place: int) -> Any:
        values = self.values[name]
        return values[place] if place < len(values) else getattr(_DEFAULTS, name)

    def blocks(self, outer: Collection[str] = ()) -> tuple[list[Block], list[str]]:
        """Return the blocks, in which `outer` are no axes, and notes on them."""
        # Levels from a fitted tail need not rise with the percentile, as ranks must.
        if "evt" in self.values.get("threshold", ()):
            outer = {*outer, "percentile"}
        # A size that some row's limit refuses must be checked with that row's settings.
        limits = self.values.get("max_gross", [_DEFAULTS.max_gross])
        if max(self.values.get("size", [0])) > min(limits):
            outer = {*outer, "size"}
        inner = [n for n in _INNER if n in self.swept and n not in outer]
        others = [name for name in self.values if name not in inner]
        if (count := math.prod(len(self.values[n]) for n in others)) > MOST_BLOCKS:
            raise InputError(
                f"{', '.join(n for n in others if n in self.swept)} make {count:,} "
                f"combinations that each need their own signals, and the limit is "
                f"{MOST_BLOCKS:,}. Take larger steps."
            )
        blocks: dict[Any, Block] = {}
        refused: list[InputError] = []
        overruled: dict[str, InputError] = {}
        honoured = set()
        for mode, dropped in self._modes():
            overruled |= dropped
            honoured |= {name for name in mode if name not in dropped}
            axes = tuple(name for name in inner if name not in dropped)
            shape = tuple(len(mode[name]) for name in axes)
            names = [name for name in mode if name not in axes]
            for chosen in product(*(mode[name] for name in names)):
                places = dict(zip(names, chosen, strict=True))
                try:
                    settings = Settings(**{n: self.value(n, places[n]) for n in names})
                except InputError as error:
                    refused.append(error)
                else:
                    blocks.setdefault(
                        (settings, axes), Block(settings, places, axes, shape)
                    )
        if never := [overruled[name] for name in overruled if name not in honoured]:
            raise never[0]
        if not blocks:
            raise refused[0]
        notes = [
            f"Where {name} has no meaning, it stays at its default, in one row."
            for name in overruled
        ]
        notes += [f"Left out combinations such as this: {e}" for e in refused[:1]]
        return list(blocks.values()), notes

    def _modes(
        self,
    ) -> Iterator[tuple[dict[str, Sequence[int]], dict[str, InputError]]]:
        """Yield the places of each setting under each choice of the switches."""
        switches = [name for name in _SWITCHES if name in self.values]
        for chosen in product(*(range(len(self.values[n])) for n in switches)):
            choice: dict[str, Sequence[int]] = {
                name: [place] for name, place in zip(switches, chosen, strict=True)
            }
            mode, dropped, switched = {}, {}, _DEFAULTS
            for name in dict.fromkeys([*switches, *self.values]):
                places = choice.get(name, range(len(self.values[name])))
                tried = (self.value(name, place) for place in places)
                if error := _overruled(switched, name, tried):
                    places, dropped[name] = [self._default_place(name)], error
                mode[name] = places
                if name in switches:
                    switched = switched.updated(**{name: self.value(name, places[0])})
            yield mode, dropped

    def _default_place(self, name: str) -> int:
        default = getattr(_DEFAULTS, name)
        return [*self.values[name], default].index(default)


def _overruled(
    switched: Settings, name: str, values: Iterable[Any]
) -> InputError | None:
    """Return the error that the switches, and nothing else, raise for a setting."""
    if switched == _DEFAULTS:
        return None
    # One value beside the default tells for a number; a choice may have exceptions.
    for value in islice(values, max(2, len(Settings.rules()[name].choices))):
        if (error := _refusal(switched, name, value)) and not _refusal(
            _DEFAULTS, name, value
        ):
            return error
    return None


def _refusal(settings: Settings, name: str, value: Any) -> InputError | None:
    try:
        settings.updated(**{name: value})
    except InputError as error:
        return error
    return None


def _sized(values: Iterable[Any]) -> Any:
    return values if isinstance(values, Sized) else [*islice(values, MOST_SETTINGS + 1)]


def _length(values: Sized) -> int:
    try:
        return len(values)
    except OverflowError:
        return sys.maxsize


def _checked(name: str, values: Any) -> list[Any]:
    if not len(values):
        raise InputError(f"{name} has no value to try. Give it at least one.")
    rule, optional = Settings.rules()[name], getattr(_DEFAULTS, name) is None
    checked = (None if v is None and optional else rule.check(name, v) for v in values)
    return list(dict.fromkeys(checked))
