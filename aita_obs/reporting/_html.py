"""The parts of a self-contained page.

Each returns `Markup`. Each escapes a plain string, and keeps `Markup` as it is.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from aita_obs.reporting._text import Formats, cells, printable


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("aita_obs.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )


def part(name: str, *arguments: Any) -> Markup:
    """Return what the macro `name` of templates/parts.html makes of `arguments`."""
    macros = _templates().get_template("parts.html").module
    return Markup(getattr(macros, name)(*arguments))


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


def paragraph(text: str, *, lead: bool = False) -> Markup:
    """Return a paragraph; a `lead` one stands out."""
    return part("paragraph", text, lead)


def bullets(items: Iterable[str]) -> Markup:
    return part("bullets", list(items))


def columns(*parts: str) -> Markup:
    """Return `parts` side by side, or one under another on a narrow screen."""
    return part("columns", parts)


def folded(label: str, *parts: str) -> Markup:
    """Return `parts` hidden until the reader clicks `label`."""
    return part("folded", label, parts)


def facts(values: Mapping[str, str]) -> Markup:
    """Return a two-column table of labels and values."""
    return part("facts", values)


def table(frame: pd.DataFrame, formats: Formats | None = None) -> Markup:
    """Return `frame` as a table, its index first, with "n/a" where undefined.

    `formats` gives a column a format specification or a function of the value.
    """
    header, *rows = cells(frame, formats)
    return part("table", header, rows)
