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
from aita_obs.reporting.pages._parts import html, html_each, html_if
from aita_obs.reporting.pages._tables import notebook_table, page_table

# A page with fewer sections needs no list of them.
_LEAST_CONTENTS = 4
_CHART = """<figure data-chart="{}">
<noscript>This chart needs JavaScript.</noscript>
<figcaption>{}</figcaption>
</figure>"""
_CLOSE_UPS = """<div data-close-ups="{}">
{}
<p class="chosen" aria-live="polite"></p>
<figure><figcaption></figcaption></figure>
</div>"""
# A notebook brings its own colours and table style, so these only arrange.
_NOTEBOOK = """<div class="tex2jax_ignore mathjax_ignore" \
style="display:grid;justify-items:start">
{}</div>"""
_BESIDE = '<div style="display:flex;flex-wrap:wrap;gap:0 2em">{}</div>'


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
    cards = [_render(each, charts) for each in (Section("", opening), *sections)]
    return parts.page(
        document.title,
        cards,
        subtitle=" ".join(f"{line.rstrip('.')}." for line in document.subtitle),
        badges=document.caveats,
        scripts=charts.scripts(),
    )


def _render(block: Block, charts: PageCharts) -> Markup:
    match block:
        case Section():
            return parts.section(
                block.title, *(_render(x, charts) for x in block.blocks)
            )
        case Folded():
            return parts.folded(
                block.label, *(_render(x, charts) for x in block.blocks)
            )
        case Heading():
            return _heading(block.text, block.lines)
        case Finding():
            return parts.lead(*block.sentences, key=block.key)
        case Paragraph():
            return parts.paragraph(block.text)
        case Glossary():
            return parts.glossary(block.terms)
        case Links():
            return parts.links(block.title, block.targets)
        case Chart():
            return html(_CHART, charts.add(block), block.caption)
        case Facts():
            return _titled(block.title, parts.facts(*block.groups))
        case Remarks():
            return _titled(block.title, parts.bullets(block.sentences))
        case Table():
            rows = page_table(block)
            if block.close_ups:
                rows = html(_CLOSE_UPS, charts.add_close_ups(block.close_ups), rows)
            return _titled(block.title, rows)


def _heading(text: str, lines: Sequence[str] = ()) -> Markup:
    return html("<p><strong>{}</strong>{}</p>", text, html_each("<br>{}", lines))


def _titled(title: str, part: Markup) -> Markup:
    return html_if("<h3>{}</h3>", title) + part


def fragment(blocks: Iterable[Block]) -> Markup:
    """Return `blocks` for a notebook, which brings its own style."""
    shown = []
    for block in brief(blocks):
        if isinstance(block, Table | Facts | Remarks) and block.title:
            shown.append(_heading(block.title))
        match block:
            case Heading():
                shown.append(_heading(block.text, block.lines))
            case Paragraph():
                shown.append(parts.paragraph(block.text))
            case Table():
                shown.append(notebook_table(block))
            case Facts():
                tables = map(parts.fact_table, block.groups)
                shown.append(html(_BESIDE, html_each("<div>{}</div>", tables)))
            case Remarks():
                shown.append(parts.bullets(block.sentences))
    return html(_NOTEBOOK, html_each("{}\n", shown))
