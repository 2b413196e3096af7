"""Figures that need no screen. Draw them inside `chart_style`."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from aita_obs.reporting.charts._style import WARNING, chart_style
from aita_obs.reporting.document import compact, printable

# Inches that give lettering of 11 to 13 pixels on a page, and on a phone.
WIDE, NARROW = 8.6, 3.6
# Matplotlib leaves a label that starts with "_" out of legends.
_ZERO_WIDTH = "\u200b"


class _NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only after pyplot has loaded its backend."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(
    *heights: float, width: float = WIDE, across: int = 1, sharex: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a row of `across` panels for each height, in inches."""
    figure = _NotebookFigure(figsize=(width, sum(heights)))
    grid = figure.subplots(
        len(heights), across, sharex=sharex, squeeze=False, height_ratios=heights
    )
    for row, inches in zip(grid, heights, strict=True):
        for axes in row:
            axes.xaxis.set_major_locator(_round_ticks(1.1 * width / across))
            axes.yaxis.set_major_locator(_round_ticks(2.5 * inches))
            axes.xaxis.set_major_formatter(FuncFormatter(tick_text))
            axes.yaxis.set_major_formatter(FuncFormatter(tick_text))
    return figure, list(grid.flat)


def _round_ticks(about: float) -> MaxNLocator:
    return MaxNLocator(max(3, round(about)), steps=[1, 2, 2.5, 5, 10])


def tick_text(value: float, _: int | None = None, digits: int = 7) -> str:
    """Return "1,500" or "1.25M"."""
    return compact(value, digits)


def name_rows(axes: Axes, names: Iterable[str]) -> None:
    """Name the places 0, 1, 2 and so on, from the top, and rule the x axis."""
    most = 14 if width_of(axes) < WIDE else 34
    labels = [
        "\n".join(plot_text(line, most) for line in _two_lines(name, most))
        for name in names
    ]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(visible=False, axis="y")
    axes.grid(visible=True, axis="x")
    axes.use_sticky_edges = False
    axes.margins(x=0.04)


def _two_lines(name: str, most: int) -> list[str]:
    lines = textwrap.wrap(name, most, break_long_words=False)
    return lines if len(lines) == 2 else [name]


def width_of(axes: Axes) -> float:
    """Return the width in inches of the figure that holds `axes`."""
    return float(axes.figure.bbox.width / axes.figure.dpi)


def plot_text(text: str, most: int = 200) -> str:
    """Return `text` for a title or label, so that "$" starts no formula.

    Past `most` characters the middle goes, since long names differ at their ends.
    """
    text = printable(text)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    text = text.replace("$", r"\$")
    return _ZERO_WIDTH + text if text.startswith("_") else text


def plain_text(label: str) -> str:
    """Undo the escapes of `plot_text`."""
    return label.replace(r"\$", "$").lstrip(_ZERO_WIDTH)


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0)


def add_title_and_caveats(
    figure: Figure, title: str, caveats: Iterable[str], says: str = ""
) -> None:
    """Lay out a figure that stands alone, between its title and its caveats."""
    lines = [plot_text(title, 90), *map(plot_text, textwrap.wrap(says, 100))]
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=10.5)
    figure.supxlabel(" · ".join(caveats), x=0.01, ha="left", color=WARNING)
    figure.set_layout_engine("constrained")


def stacked(
    panels: Sequence[tuple[str, float, Callable[[Axes], None]]],
    title: str,
    caveats: Iterable[str],
    *,
    says: str = "",
    sharex: bool = False,
) -> Figure:
    """Return a figure that stands alone, from each panel's title, height and drawing.

    It shows itself in a notebook. Elsewhere, save it with `savefig`.
    """
    with chart_style():
        heights = [height for _, height, _ in panels]
        figure, all_axes = new_figure(*heights or [1], sharex=sharex)
        for axes, (name, _, draw) in zip(all_axes, panels, strict=False):
            draw(axes)
            axes.set_title(name)
            if 0 < len(axes.get_legend_handles_labels()[1]) <= 4:
                legend_above(axes)
        all_axes[0].set_visible(bool(panels))
        add_title_and_caveats(figure, title, caveats, says)
    return figure
