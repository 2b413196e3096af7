"""The parts of a self-contained page.

Each returns `Markup`. Each escapes a plain string, and keeps `Markup` as it is.
"""

import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from urllib.parse import quote

from markupsafe import Markup

from aita_obs.reporting.document import printable

# A longer title is set in smaller type.
_LONGEST_TITLE = 70


def html(template: str, *values: object, **named: object) -> Markup:
    """Fill the braces of a trusted `template`, escaping all that is not `Markup`."""
    return Markup(template).format(
        *map(_text, values), **{name: _text(x) for name, x in named.items()}
    )


def html_each(template: str, values: Iterable[object]) -> Markup:
    """Return `template` filled with each of `values` in turn."""
    return Markup().join(html(template, value) for value in values)


def html_if(template: str, value: str) -> Markup:
    """Return `template` filled with `value`, or nothing if that is empty."""
    return html(template, value) if value else Markup()


def _text(value: object) -> str:
    return value if isinstance(value, Markup) else printable(value)


def asset(name: str) -> Markup:
    """Return the text of a file in templates/."""
    path = files("aita_obs.reporting.pages") / "templates" / name
    return Markup(path.read_text(encoding="utf-8"))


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
    return html(
        asset("page.html"),
        title=title,
        title_class=Markup(' class="long"' * (len(title) > _LONGEST_TITLE)),
        subtitle=html_if("<p>{}</p>", subtitle),
        badges=html_each("<span>{}</span> ", badges),
        sections=html_each("{}\n", sections),
        style=asset("page.css"),
        sorting=asset("tables.js"),
        scripts=scripts,
    )


def section(title: str, *parts: str) -> Markup:
    """Return `parts` on one card, under `title` unless it is empty."""
    return html(
        "<section{}>\n{}{}</section>",
        html_if(' id="{}"', anchor(title)),
        html_if("<h2>{}</h2>", title),
        html_each("{}\n", parts),
    )


def anchor(title: str) -> str:
    """Return what follows "#" in a link to the section with this title."""
    return re.sub(r"\W+", "-", title.lower()).strip("-")


def links(title: str, targets: Mapping[str, str]) -> Markup:
    """Return links, by their labels, to "#anchors" or to files beside the page."""
    each = (html('<a href="{}">{}</a>', address(to), x) for x, to in targets.items())
    return html("<nav>{}{}</nav>", html_if("<b>{}</b> ", title), html_each("{} ", each))


def address(target: str) -> str:
    """Quote a file's name, so that none can name a scheme or another host."""
    return quote(target, safe="#")


def lead(*sentences: str, key: str = "") -> Markup:
    """Return a finding that stands out, over a `key` to its terms for a newcomer."""
    inside = html_each("<p>{}</p>", sentences) + html_if("<small>{}</small>", key)
    return html('<div class="lead">{}</div>', inside)


def paragraph(text: str) -> Markup:
    return html("<p>{}</p>", text)


def bullets(items: Iterable[str]) -> Markup:
    return html_if("<ul>{}</ul>", html_each("<li>{}</li>", items))


def glossary(terms: Mapping[str, str]) -> Markup:
    return bullets(html("<b>{}.</b> {}", *term) for term in terms.items())


def columns(*parts: str) -> Markup:
    """Return `parts` side by side, or one under another on a narrow screen."""
    return html('<div class="columns">{}</div>', html_each("<div>{}</div>", parts))


def by_screen(wide: str, narrow: str) -> Markup:
    """Return two versions of a part, of which a page shows the one that fits."""
    return html('<div class="wide">{}</div><div class="narrow">{}</div>', wide, narrow)


def folded(label: str, *parts: str) -> Markup:
    """Return `parts` hidden until the reader clicks `label`."""
    inside = html_each("{}\n", parts)
    return html("<details><summary>{}</summary>{}</details>", label, inside)


def facts(*groups: Mapping[str, str]) -> Markup:
    """Return a table of labels and values for each group, side by side."""
    return columns(*map(fact_table, groups))


def fact_table(values: Mapping[str, str]) -> Markup:
    row = '<tr><th scope="row">{}</th><td>{}</td></tr>\n'
    rows = Markup().join(html(row, *each) for each in values.items())
    return html('<table class="facts">\n{}</table>', rows)
