"""The reports' style, in matplotlib's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.font_manager import fontManager

from aita_obs.reporting.document._palette import INK, SHAPES, SLATE, STYLES

WARNING = "#7a4b00"
_MARKERS = dict(zip(SHAPES, "os^DvPX", strict=True))
# Matplotlib's own font has no Chinese, Japanese or Korean. Systems come with these.
_FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "PingFang SC",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)


def marker_style(colour: str, shape: str) -> dict[str, Any]:
    """Return the keywords of `Axes.plot` for a document's colour and shape."""
    return {
        "color": colour,
        "marker": _MARKERS.get(shape.removesuffix("-open"), ""),
        "markerfacecolor": "white" if shape.endswith("-open") else colour,
    }


PALETTE = tuple(
    marker_style(colour, shape) | {"linestyle": "--" if dashed else "-"}
    for colour, shape, dashed in STYLES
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
    "axes.titlesize": 9.5,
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
        installed = set(fontManager.get_font_names())
        fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
        mpl.rcParams["font.family"] = ["DejaVu Sans", *fallbacks]
        yield
