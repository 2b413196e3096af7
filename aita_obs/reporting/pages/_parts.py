"""The parts of a self-contained page.

Each returns `Markup`. Each escapes a plain string, and keeps `Markup` as it is.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from aita_obs.reporting.document import printable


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
    return templates.get_template("parts.html").module


def part(name: str, *arguments: Any) -> Markup:
    """Return what the macro `name` of templates/parts.html makes of `arguments`."""
    return Markup(getattr(_macros(), name)(*arguments))


def page(
    title: str,
    sections: Iterable[str],
    *,
    subtitle: str = "",
    badges: Iterable[str] = (),
    scripts: str = "",
) -> Markup:
    """Return a whole page, which makes no request.

    `badges` are short warnings beside the title, such as "simulated".
    """
    return part("page", title, sections, subtitle, badges, scripts)


def section(title: str, *parts: str) -> Markup:
    """Return `parts` on one card, under `title` unless it is empty."""
    return part("section", title, anchor(title), parts)


def anchor(title: str) -> str:
    """Return what follows "#" in a link to the section with this title."""
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def links(title: str, targets: Mapping[str, str]) -> Markup:
    """Return links, by their labels, to "#anchors" or to files beside the page."""
    return part("links", title, {x: address(to) for x, to in targets.items()})


def address(target: str) -> str:
    """Quote a file's name, so that none can name a scheme or another host."""
    return quote(target, safe="#")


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
