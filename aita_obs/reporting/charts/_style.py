"""Colours and marks that colour-blind readers can tell apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl

# Okabe and Ito's colours, less the yellow, which is faint on white.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY = "#cc79a7", "#56b4e9"
INK, SLATE, GREY, SILVER = "#1c2430", "#566173", "#8792a2", "#b4bcc8"
WARNING = "#7a4b00"

_HUES = (BLUE, ORANGE, GREEN, RED, PINK, SKY, INK)
_SHAPES = "os^DvPX"
# Nobody tells thirteen hues apart, so each of the first fourteen has its own marker:
# seven filled, then seven hollow, shifted so that a hue gets another shape.
PALETTE: tuple[dict[str, Any], ...] = tuple(
    {
        "color": hue,
        "linestyle": "--" if turn > 1 else "-",
        "marker": _SHAPES[(place + 2 * turn) % len(_SHAPES)],
        "markerfacecolor": "white" if turn % 2 else hue,
    }
    for turn in range(4)
    for place, hue in enumerate(_HUES)
)

_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "text.color": INK,
    "axes.axisbelow": True,
    "axes.edgecolor": "#aab3c0",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": SLATE,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1,
    "axes.xmargin": 0.01,
    "grid.color": "#e9ecf1",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "aita-obs",
    "xtick.color": "#aab3c0",
    "xtick.labelcolor": SLATE,
    "ytick.labelcolor": SLATE,
    "ytick.major.size": 0,
}


@contextmanager
def chart_style() -> Iterator[None]:
    """Draw in the reports' style, whatever the user's, and restore theirs after."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        yield
