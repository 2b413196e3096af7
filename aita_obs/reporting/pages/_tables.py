"""Tables as HTML. tables.js sorts them."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd
from markupsafe import Markup

from aita_obs.reporting.document import (
    LONGEST_WORD,
    Formats,
    Table,
    cells,
    is_figure,
    split_columns,
)
from aita_obs.reporting.document._palette import shade
from aita_obs.reporting.pages._parts import address, by_screen

# The characters that page.css fits across a table, and between its columns.
_WIDE, _NARROW = (104, 2), (47, 1)
# A table with more rows scrolls in a frame of its own.
_MOST_ROWS = 60
# A column with a cell longer than this holds sentences.
_LONGEST_PHRASE = 40


def table(frame: pd.DataFrame, formats: Formats | None = None) -> Markup:
    """Return `frame` as a table that sorts, its index first, "n/a" where undefined.

    `formats` gives a column a format specification or a function of the value.
    """
    return page_table(Table(frame, formats))


def page_table(block: Table) -> Markup:
    """Return a table for a page. Columns that do not fit go on in one underneath."""
    rows = cells(block.frame, block.formats)
    if block.shaded:
        return _html(rows, block, "shaded")
    if block.close_ups or len(rows) > _MOST_ROWS:
        return _html(rows, block, "framed")
    wide, narrow = (
        Markup().join(_html(each, block) for each in split_columns(rows, *room))
        for room in (_WIDE, _NARROW)
    )
    return wide if wide == narrow else by_screen(wide, narrow)


def notebook_table(block: Table) -> Markup:
    """Return a table without links, since a notebook has no files beside it."""
    return _html(cells(block.frame, block.formats), Table(block.frame))


def _html(rows: Sequence[Sequence[str]], block: Table, kind: str = "") -> Markup:
    # `Markup` would take several times as long over a list of a thousand trades.
    header, *body = rows
    styles = [_wrapping(column, kind) for column in zip(*rows, strict=True)]
    shades = _shades(block) if block.shaded else [[""] * len(header)] * len(body)
    lines = [f'<div class="scroll {kind}"><table><thead><tr>']
    lines += [
        f'<th scope="col"{style or _wrapping(["", name], "")}>{escape(name)}</th>'
        for name, style in zip(header, styles, strict=True)
    ]
    lines.append("</tr></thead><tbody>")
    for (label, *texts), backgrounds in zip(body, shades, strict=True):
        name = escape(label)
        if label in block.links:
            name = f'<a href="{address(block.links[label])}">{name}</a>'
        own = zip(texts, styles[1:], backgrounds, strict=False)
        row = "".join(f"<td{style}{fill}>{escape(x)}</td>" for x, style, fill in own)
        lines.append(f'<tr><th scope="row"{styles[0]}>{name}</th>{row}</tr>\n')
    return Markup("".join(lines) + "</tbody></table></div>")


def _wrapping(column: Sequence[str], kind: str) -> str:
    """Return the class that lets a column's words wrap; figures never do."""
    widest = max(column[1:], key=len, default="")
    if is_figure(widest):
        return ""
    if kind == "framed":
        return ' class="words prose"' if len(widest) > _LONGEST_PHRASE else ""
    longest = max(len(word) for cell in column for word in cell.split(" "))
    return f' class="words{" long" * (longest > LONGEST_WORD)}"'


def _shades(block: Table) -> list[list[str]]:
    numbers = block.frame.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0) or 1
    return [
        [f' style="background:{shade(x)}"' if np.isfinite(x) else "" for x in row]
        for row in numbers / largest
    ]
