"""Tables and sentences in a terminal. Nothing in them is read as markup."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

import pandas as pd
import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from aita_obs.reporting.document import (
    Block,
    Facts,
    Formats,
    Heading,
    Paragraph,
    Remarks,
    Table,
    cells,
    printable,
)
from aita_obs.reporting.document._brief import brief
from aita_obs.reporting.document._layout import Rows, least_widths, split_columns

_GAP, _GROUP_GAP = 2, 4


def print_blocks(blocks: Iterable[Block], console: Console) -> None:
    """Print `blocks`, with an empty line between them."""
    for place, block in enumerate(brief(blocks)):
        if place:
            console.print()
        if isinstance(block, Table | Facts | Remarks) and block.title:
            print_text(block.title, console, "bold")
        match block:
            case Paragraph():
                print_text(block.text, console)
            case Heading():
                print_text(block.text, console, "bold")
                for line in block.lines:
                    print_text(line, console)
            case Table():
                print_table(block.frame, console, block.formats)
            case Facts():
                _print_facts(block.groups, console)
            case Remarks():
                _print_remarks(block, console)


def print_text(text: str, console: Console, style: str = "") -> None:
    console.print(Text(_encodable(text, console), style=style))


def print_table(
    frame: pd.DataFrame, console: Console, formats: Formats | None = None
) -> None:
    """Print `frame`, its index first. Columns that do not fit go on underneath."""
    rows = [[_encodable(x, console) for x in row] for row in cells(frame, formats)]
    for place, part in enumerate(split_columns(rows, console.width, _GAP)):
        if place:
            console.print()
        console.print(_table(part, console.width))


def _table(rows: Rows, room: int) -> rich.table.Table:
    # Left to itself, rich narrows the widest columns, even through their figures.
    widths = least_widths(rows)
    header, *body = [[name.replace(", ", ",\n") for name in rows[0]], *rows[1:]]
    spare = room - sum(widths) - _GAP * (len(widths) - 1)
    # Spare room goes to the body first, and there to the narrowest column.
    for part in (body, [header]):
        wanted = [
            max(cell_len(line) for cell in column for line in cell.split("\n"))
            for column in zip(*part, strict=True)
        ]
        while spare > 0 and (
            short := [n for n, w in enumerate(wanted) if widths[n] < w]
        ):
            widths[min(short, key=widths.__getitem__)] += 1
            spare -= 1

    def wrapped(cell: str, width: int) -> Text:
        return Text("\n".join(textwrap.fill(line, width) for line in cell.split("\n")))

    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False
    )
    for place, name in enumerate(map(wrapped, header, widths)):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in body:
        table.add_row(*map(wrapped, row, widths))
    return table


def _print_facts(groups: Sequence[Mapping[str, str]], console: Console) -> None:
    """Print the groups side by side if they fit, and else as one list."""
    parts = (part for group in groups for part in (group, group.values()))
    needed = sum(max(map(cell_len, part), default=0) for part in parts)
    if needed + len(groups) + _GROUP_GAP * (len(groups) - 1) > console.width:
        groups = [{label: value for group in groups for label, value in group.items()}]
    # One flat grid, since rich would measure grids within a grid again and again.
    grid = rich.table.Table.grid(padding=(0, 1))
    for _ in groups:
        grid.add_column(overflow="fold")
        grid.add_column(justify="right", overflow="fold")
    for row in zip_longest(*(group.items() for group in groups), fillvalue=("", "")):
        texts: list[Text] = []
        for label, value in row:
            indent = " " * (_GROUP_GAP - 1) if texts else ""
            texts += [Text(indent + label), Text(value)]
        grid.add_row(*texts)
    console.print(grid)


def _print_remarks(remarks: Remarks, console: Console) -> None:
    grid = rich.table.Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for sentence in remarks.sentences:
        style = "yellow" if sentence in remarks.warnings else ""
        grid.add_row("-", Text(_encodable(sentence, console), style=style))
    console.print(grid)


def _encodable(text: str, console: Console) -> str:
    return printable(text).encode(console.encoding, "replace").decode(console.encoding)
