"""The part of a document that needs no page: words and tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from aita_obs.reporting.document._blocks import (
    Block,
    Facts,
    Finding,
    Heading,
    Paragraph,
    Remarks,
    Section,
    Table,
)

Brief = Heading | Paragraph | Table | Facts | Remarks


def brief(blocks: Iterable[Block]) -> Iterator[Brief]:
    """Yield what a terminal and a notebook show, with sections opened out."""
    for block in blocks:
        match block:
            case Finding():
                yield from map(Heading, block.sentences)
            case Section():
                inside = list(brief(block.blocks))
                if inside and isinstance(inside[0], Table | Facts | Remarks):
                    yield replace(inside[0], title=block.title)
                    yield from inside[1:]
                elif inside:
                    yield from (Heading(block.title), *inside)
            case Remarks() if not block.sentences:
                pass
            case Heading() | Paragraph() | Table() | Facts() | Remarks():
                yield block
