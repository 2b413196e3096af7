"""A document as a page, or as a fragment for a notebook."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from aita_obs.reporting.document import (
    Block,
    Chart,
    Document,
    Facts,
    Finding,
    Folded,
    Glossary,
    Heading,
    Links,
    Paragraph,
    Remarks,
    Section,
    Table,
)
from aita_obs.reporting.document._brief import brief
from aita_obs.reporting.pages import _parts as parts
from aita_obs.reporting.pages._charts import PageCharts
from aita_obs.reporting.pages._parts import part
from aita_obs.reporting.pages._tables import notebook_table, page_table

# A page with fewer sections needs no list of them.
_LEAST_CONTENTS = 4


def render_page(document: Document, files: Sequence[str] = ()) -> Markup:
    """Return `document` as one page that works offline, with links to `files`."""
    opening = [x for x in document.blocks if not isinstance(x, Section)]
    sections = [x for x in document.blocks if isinstance(x, Section)]
    sections += document.details()
    ways = []
    if len(sections) >= _LEAST_CONTENTS:
        anchors = {x.title: f"#{parts.anchor(x.title)}" for x in sections}
        ways.append(Links("Contents", anchors))
    if files:
        ways.append(Links("Files", {name: name for name in files}))
    if ways:
        sections.insert(0, Section("", ways))
    charts = PageCharts()
    cards = [_html(each, charts) for each in (Section("", opening), *sections)]
    return parts.page(
        document.title,
        cards,
        subtitle=" ".join(f"{line.rstrip('.')}." for line in document.subtitle),
        badges=document.caveats,
        scripts=charts.scripts(),
    )


def _html(block: Block, charts: PageCharts) -> Markup:
    match block:
        case Section():
            return parts.section(block.title, *(_html(x, charts) for x in block.blocks))
        case Folded():
            return parts.folded(block.label, *(_html(x, charts) for x in block.blocks))
        case Heading():
            return part("heading", block.text, block.lines)
        case Finding():
            return parts.lead(*block.sentences, key=block.key)
        case Paragraph():
            return parts.paragraph(block.text)
        case Glossary():
            return parts.glossary(block.terms)
        case Links():
            return parts.links(block.title, block.targets)
        case Chart():
            return part("chart", charts.add(block), block.caption)
        case Facts():
            return _titled(block.title, parts.facts(*block.groups))
        case Remarks():
            return _titled(block.title, parts.bullets(block.sentences))
        case Table():
            rows = page_table(block)
            if block.close_ups:
                rows = part("close_ups", charts.add_close_ups(block.close_ups), rows)
            return _titled(block.title, rows)


def _titled(title: str, html: Markup) -> Markup:
    return part("subheading", title) + html if title else html


def fragment(blocks: Iterable[Block]) -> Markup:
    """Return `blocks` for a notebook, which brings its own style."""
    shown = []
    for block in brief(blocks):
        if isinstance(block, Table | Facts | Remarks) and block.title:
            shown.append(part("heading", block.title, ()))
        match block:
            case Heading():
                shown.append(part("heading", block.text, block.lines))
            case Paragraph():
                shown.append(parts.paragraph(block.text))
            case Table():
                shown.append(notebook_table(block))
            case Facts():
                shown.append(part("beside", [part("facts", x) for x in block.groups]))
            case Remarks():
                shown.append(parts.bullets(block.sentences))
    return part("notebook", shown)
