"""The parts of a self-contained HTML page."""

from aita_obs.reporting.pages._parts import (
    bullets,
    columns,
    facts,
    folded,
    fragment,
    glossary,
    lead,
    page,
    paragraph,
    part,
    section,
    table,
)

__all__ = [
    "bullets",
    "columns",
    "facts",
    "folded",
    "fragment",
    "glossary",
    "lead",
    "page",
    "paragraph",
    "part",
    "section",
    "table",
]
