"""What a chart can draw.

A mark's `values` are a Series whose index holds times, numbers or names, the same kind
for every mark of a panel. A mark with a `name` is in the legend. One without a `colour`
gets a colour and shape of its own, the same in every panel of its chart.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pandas as pd

from aita_obs.reporting.document._palette import BLUE, GREY, SLATE


@dataclass(frozen=True, eq=False)
class Line:
    """A curve. It breaks at NaN, and at a long gap in time."""

    name: str
    values: pd.Series
    colour: str = ""
    _: KW_ONLY
    width: float = 1.3
    dashed: bool = False
    shape: str = ""
    filled: bool = False


@dataclass(frozen=True, eq=False)
class Points:
    """Markers, with whiskers from `low` to `high` if those are given.

    The shapes are circle, square, diamond, triangle-up, triangle-down, cross and x,
    each hollow with "-open" after it.
    """

    name: str
    values: pd.Series
    colour: str = ""
    _: KW_ONLY
    shape: str = "circle"
    low: pd.Series | None = None
    high: pd.Series | None = None


@dataclass(frozen=True, eq=False)
class Bars:
    """Bars of length `values`, from `base` or else from zero, with `labels` beside."""

    name: str
    values: pd.Series
    colour: str = ""
    _: KW_ONLY
    base: pd.Series | None = None
    labels: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Candles:
    """Bars with the columns open, high, low and close. Too many become a line."""

    name: str
    values: pd.DataFrame
    colour: str = SLATE


@dataclass(frozen=True, eq=False)
class Band:
    """The shaded area between the columns low and high."""

    name: str
    values: pd.DataFrame
    colour: str = BLUE


@dataclass(frozen=True, eq=False)
class HeatMap:
    """A grid of numbers, blue above zero and red below, the first row on top.

    It is the only mark of its panel. `framed` is the row and column, counted from
    zero, of a cell to draw a frame around. Colours are darkest at `reach` from zero,
    by default at the furthest value.
    """

    values: pd.DataFrame
    framed: tuple[int, int] | None = None
    reach: float | None = None
    name = ""


@dataclass(frozen=True, eq=False)
class Rule:
    """A straight line at a value or, if `on_index`, at a time or place."""

    name: str
    at: Any
    colour: str = GREY
    _: KW_ONLY
    dashed: bool = False
    on_index: bool = False


@dataclass(frozen=True, eq=False)
class Span:
    """A shaded stretch of the index."""

    name: str
    start: Any
    end: Any
    colour: str = GREY


Plotted = Line | Points | Bars | Candles | Band
Mark = Plotted | HeatMap | Rule | Span
