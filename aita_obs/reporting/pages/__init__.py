"""Self-contained HTML pages: a whole document, or the parts to build one from."""

from aita_obs.reporting.pages._document import fragment, render_page
from aita_obs.reporting.pages._parts import (
    bullets,
    columns,
    facts,
    folded,
    glossary,
    lead,
    links,
    page,
    paragraph,
    section,
)
from aita_obs.reporting.pages._tables import table

__all__ = [
    "bullets",
    "columns",
    "facts",
    "folded",
    "fragment",
    "glossary",
    "lead",
    "links",
    "page",
    "paragraph",
    "render_page",
    "section",
    "table",
]
