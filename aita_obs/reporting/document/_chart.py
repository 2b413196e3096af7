"""Charts, and the choices about them that every renderer must make alike."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, tzinfo
from functools import cached_property

import numpy as np
import pandas as pd

from aita_obs.reporting.document._marks import (
    Bars,
    HeatMap,
    Line,
    Mark,
    Plotted,
    Points,
)
from aita_obs.reporting.document._palette import STYLES

# The share of the distance between two names that their bars take up.
_SLOT = 0.76
_ROW_INCHES = 0.3


@dataclass(frozen=True, eq=False)
class Panel:
    """Marks on one pair of axes. Times and numbers run across, and names down.

    Attributes
    ----------
    title : str
        Says what the values are, with their unit.
    height : float
        In inches, or hundreds of pixels. With names, their number sets it.
    index_label, row_label : str
        What runs along the bottom and, in a heat map, down the side.
    lowest : float, optional
        The value axis goes no lower than this, whatever the marks do.
    order : sequence of str
        Names from the top down, if not in the order in which the marks give them.
    """

    title: str
    marks: Sequence[Mark]
    _: KW_ONLY
    height: float = 2.4
    index_label: str = ""
    row_label: str = ""
    log_index: bool = False
    log_values: bool = False
    lowest: float | None = None
    order: Sequence[str] = ()

    @cached_property
    def plotted(self) -> list[Plotted]:
        return [mark for mark in self.marks if isinstance(mark, Plotted)]

    @cached_property
    def over_time(self) -> bool:
        return any(isinstance(x.values.index, pd.DatetimeIndex) for x in self.plotted)

    @cached_property
    def zone(self) -> tzinfo:
        """The zone in which times are shown: that of the first mark's index."""
        return getattr(self.plotted[0].values.index, "tz", None) or UTC

    @cached_property
    def names(self) -> list[str]:
        """The names down the side; none if the index holds times or numbers."""
        indexes = [mark.values.index for mark in self.plotted]
        named = (index for index in indexes if index.dtype.kind not in "iufM")
        given = (str(name) for index in named for name in index)
        return list(dict.fromkeys([*self.order, *given]))

    @property
    def inches(self) -> float:
        if self.marks and isinstance(grid := self.marks[0], HeatMap):
            return 0.75 + min(4.2, _ROW_INCHES * len(grid.values))
        if not self.names:
            return self.height
        row = max(_ROW_INCHES, 0.12 * len(self._side_by_side))
        return 0.45 + 0.2 * bool(self.index_label) + row * len(self.names)

    @property
    def bar_width(self) -> float:
        """A bar's thickness, where names stand one apart."""
        return _SLOT / max(len(self._side_by_side), 1)

    def places(self, mark: Plotted) -> np.ndarray:
        """Return where each value goes: its UTC time, its number or its name's row."""
        index = mark.values.index
        if self.over_time:
            return np.asarray(index.to_numpy(dtype="datetime64[us]"))
        if not self.names:
            return np.asarray(index, dtype=float)
        rows = pd.Index(self.names).get_indexer(index.map(str)).astype(float)
        if mark in (sharing := self._side_by_side):
            rows += self.bar_width * (sharing.index(mark) - (len(sharing) - 1) / 2)
        return np.asarray(rows)

    @cached_property
    def _side_by_side(self) -> list[Plotted]:
        """The bars and whiskers that would cover each other in a name's row."""
        long: list[Plotted] = [
            mark
            for mark in self.plotted
            if isinstance(mark, Bars)
            or (isinstance(mark, Points) and mark.low is not None)
        ]
        return long if sum(len(x.values) for x in long) > len(self.names) else []


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels above one another. On a page, those over time zoom and pan together.

    With `beside`, they stand two to a row where there is room.
    """

    panels: Sequence[Panel]
    caption: str = ""
    beside: bool = False

    def styled(self) -> list[Panel]:
        """Return the panels with a colour, and a shape, for each mark that has none."""
        plain = (x.name for panel in self.panels for x in panel.plotted if not x.colour)
        order = {name: place for place, name in enumerate(dict.fromkeys(plain))}

        def coloured(mark: Mark) -> Mark:
            if not isinstance(mark, Plotted) or mark.colour:
                return mark
            colour, shape, dashed = STYLES[order[mark.name] % len(STYLES)]
            if isinstance(mark, Line) and len(order) > 1:
                return replace(mark, colour=colour, shape=shape, dashed=dashed)
            if isinstance(mark, Points):
                return replace(mark, colour=colour, shape=shape)
            return replace(mark, colour=colour)

        return [replace(x, marks=list(map(coloured, x.marks))) for x in self.panels]
