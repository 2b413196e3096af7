"""The parts of a self-contained page.

Each returns `Markup`. Each escapes a plain string, and keeps `Markup` as it is.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from aita_obs.reporting.text import (
    LONGEST_WORD,
    Block,
    Facts,
    Formats,
    Heading,
    Remarks,
    Table,
    cells,
    is_figure,
    printable,
    split_columns,
)

# The characters that page.css fits across a table, and between its columns.
_WIDE, _NARROW = (104, 2), (49, 1)


@cache
def _macros() -> Any:
    templates = Environment(
        loader=PackageLoader("aita_obs.reporting.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    templates.globals["wrapping"] = _wrapping
    return templates.get_template("parts.html").module


def _wrapping(cell: str) -> str:
    if is_figure(cell):
        return ""
    longest = max(map(len, cell.split(" ")))
    return Markup(f' class="words{" long" * (longest > LONGEST_WORD)}"')


def part(name: str, *arguments: Any) -> Markup:
    """Return what the macro `name` of templates/parts.html makes of `arguments`."""
    return Markup(getattr(_macros(), name)(*arguments))


def page(
    title: str,
    sections: Iterable[str],
    *,
    subtitle: str = "",
    badges: Iterable[str] = (),
) -> Markup:
    """Return a whole page, which makes no request and runs no script.

    `badges` are short warnings beside the title, such as "simulated".
    """
    return part("page", title, sections, subtitle, badges)


def section(title: str, *parts: str) -> Markup:
    """Return `parts` on one card, under `title` unless it is empty."""
    return part("section", title, parts)


def lead(*sentences: str, key: str = "") -> Markup:
    """Return a finding that stands out, over a `key` to its terms for a newcomer."""
    return part("lead", sentences, key)


def paragraph(text: str) -> Markup:
    return part("paragraph", text)


def bullets(items: Iterable[str]) -> Markup:
    return part("bullets", list(items))


def glossary(terms: Mapping[str, str]) -> Markup:
    return bullets(Markup("<b>{}.</b> {}").format(*term) for term in terms.items())


def columns(*parts: str) -> Markup:
    """Return `parts` side by side, or one under another on a narrow screen."""
    return part("columns", parts)


def folded(label: str, *parts: str) -> Markup:
    """Return `parts` hidden until the reader clicks `label`."""
    return part("folded", label, parts)


def facts(*groups: Mapping[str, str]) -> Markup:
    """Return a table of labels and values for each group, side by side."""
    return columns(*(part("facts", group) for group in groups))


def table(frame: pd.DataFrame, formats: Formats | None = None) -> Markup:
    """Return `frame` as a table, its index first, with "n/a" where undefined.

    `formats` gives a column a format specification or a function of the value.
    Columns that do not fit the screen go on in a table underneath.
    """
    rows = cells(frame, formats)
    wide, narrow = (
        Markup().join(part("table", each) for each in split_columns(rows, *room))
        for room in (_WIDE, _NARROW)
    )
    return wide if wide == narrow else part("by_screen", wide, narrow)


def fragment(blocks: Iterable[Block]) -> Markup:
    """Return `blocks` for a notebook, which brings its own style."""
    parts = []
    for block in blocks:
        if not isinstance(block, Heading) and block.title:
            parts.append(part("heading", block.title, ()))
        match block:
            case Heading():
                parts.append(part("heading", block.text, block.lines))
            case Table():
                parts.append(part("table", cells(block.frame, block.formats)))
            case Facts():
                parts.append(part("beside", [part("facts", x) for x in block.groups]))
            case Remarks():
                parts.append(bullets(block.sentences))
    return part("notebook", parts)
