"""Figures as parts of a page."""

import re
from collections.abc import Callable
from io import StringIO
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from aita_obs.reporting.charts._figures import NARROW, WIDE, new_figure, plain_text
from aita_obs.reporting.charts._style import chart_style
from aita_obs.reporting.pages._parts import by_screen, html, html_each, html_if

# Charts above one another share this margin, so that their dates line up.
_LEFT_INCHES = 0.6
_DASHES = {"-": "none", "--": "6 3", ":": "2 3", "-.": "7 2 2 2"}


def chart(draw: Callable[[Axes], object], height: float, caption: str = "") -> Markup:
    """Return what `draw` draws on axes of `height` inches, as `figure_html` does."""

    def make(width: float) -> Figure:
        figure, (axes,) = new_figure(height, width=width)
        draw(axes)
        return figure

    return figure_html(make, caption)


def figure_html(make: Callable[[float], Figure], caption: str = "") -> Markup:
    """Return inline SVG, under a legend of its labelled lines.

    A figure shrunk to a phone cannot be read, so `make` is called with two widths in
    inches, and the page shows the one that suits the screen.
    """
    with chart_style():
        wide, narrow = make(WIDE), make(NARROW)
        drawings = by_screen(svg(wide), svg(narrow))
    lines = {x.get_label(): x for axes in wide.axes for x in axes.get_lines()}
    keys = [_key(x) for label, x in lines.items() if not str(label).startswith("_")]
    return html(
        '<figure>{}<div class="chart" role="img" aria-label="{}">{}</div>{}</figure>',
        html_if('<div class="legend">{}</div>', html_each("{}\n", keys)),
        caption or "Chart",
        drawings,
        html_if("<figcaption>{}</figcaption>", caption),
    )


def svg(figure: Figure) -> Markup:
    """Fit the figure's labels inside it, and return it as an SVG element."""
    figure.set_dpi(72)
    canvas, text = FigureCanvasSVG(figure), StringIO()
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            # Finding a place for a label, even an empty one, lays out all ticks anew.
            if not axis.get_label_text():
                axis.set_label_coords(0.5, 0.5)
    # Were the engine the figure's own, saving would draw everything twice.
    TightLayoutEngine(pad=0.5, h_pad=1.4, w_pad=2).execute(figure)
    if figure.get_figwidth() >= WIDE:
        figure.subplots_adjust(left=max(figure.subplotpars.left, _LEFT_INCHES / WIDE))
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    canvas.print_svg(text, metadata=blank)  # type: ignore[no-untyped-call]
    drawing = "<svg" + text.getvalue().split("<svg", 1)[1]
    # Ids that nothing refers to would repeat from chart to chart.
    drawing = re.sub(r'<g id="[^"]*"', "<g", drawing)
    drawing = re.sub(
        r'(?<=<path) d="[^"]*"|(?<=") x="[^"]*" y="[^"]*"', _shorter, drawing
    )
    return Markup(re.sub(r">\n +<", "><", drawing))


def _shorter(points: re.Match[str]) -> str:
    return re.sub(r"(\.\d)\d+", r"\1", points[0]).replace(" \nL", "").replace(" \n", "")


def _key(drawn: Line2D) -> Markup:
    """Return a line's entry in the legend: its dashes, its marker and its label."""
    marker = MarkerStyle(drawn.get_marker())
    in_pixels = marker.get_transform() + Affine2D().scale(9, -9)
    outlines: Any = marker.get_path().to_polygons(in_pixels)
    corners = " ".join(f"{x:.1f},{y:.1f}" for each in outlines for x, y in each)
    fill = to_hex(drawn.get_markerfacecolor())
    dashes = _DASHES.get(str(drawn.get_linestyle()), "")
    return html(
        '<span><svg viewBox="-12 -7 24 14" stroke="{}" aria-hidden="true">{}{}</svg>'
        "{}</span>",
        to_hex(drawn.get_color()),
        html_if('<path d="M-12 0h24" stroke-width="2" stroke-dasharray="{}"/>', dashes),
        html_if(f'<polygon points="{{}}" fill="{fill}" stroke-width="1.4"/>', corners),
        plain_text(str(drawn.get_label())),
    )
