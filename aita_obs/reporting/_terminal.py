"""A run as text."""

from collections.abc import Callable, Iterable
from functools import partial
from io import StringIO

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from aita_obs.reporting._run import Run
from aita_obs.reporting._tables import (
    account_facts,
    directions,
    outcomes,
    protocol_line,
    span,
    trade_facts,
)
from aita_obs.reporting._takeaway import caveats, takeaway
from aita_obs.reporting._text import Formats, cells, printable


def print_table(
    frame: pd.DataFrame, console: Console, formats: Formats | None = None
) -> None:
    """Print `frame`, its index first. A cell too wide is folded, never cut short."""
    header, *rows = cells(frame, formats)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        lines = _encodable(name, console).replace(", ", ",\n")
        justify = "right" if position else "left"
        table.add_column(Text(lines), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(_encodable(cell, console)) for cell in row))
    console.print(table)


def print_text(text: str, console: Console, style: str = "") -> None:
    """Print `text` as it stands: nothing in it is read as markup."""
    console.print(Text(_encodable(text, console), style=style))


def print_run(run: Run, console: Console) -> None:
    """Print the run's figures, what they show, and what to know about them."""
    print_text(f"{run.summary['model']} on {run.source}", console, "bold")
    print_text(span(run), console)
    print_text(protocol_line(run), console)
    console.print()
    print_table(outcomes(run), console)
    console.print()
    console.print(_side_by_side(trade_facts(run), account_facts(run), console.width))
    console.print()
    for frame in directions(run):
        print_table(frame, console)
        console.print()
    print_text(takeaway(run), console, "bold")
    console.print()
    print_remarks(console, run.charged, caveats(run).values(), run.notes)


def print_remarks(
    console: Console, charged: str, warnings: Iterable[str], notes: Iterable[str]
) -> None:
    """List what was charged, then the warnings in colour, then the notes."""
    remarks = Table.grid(padding=(0, 1))
    remarks.add_column()
    remarks.add_column(overflow="fold")
    for style, sentences in (("", [charged]), ("yellow", warnings), ("", notes)):
        for sentence in sentences:
            remarks.add_row("-", Text(_encodable(sentence, console), style=style))
    console.print(remarks)


def run_text(run: Run) -> str:
    """Return what `print_run` prints."""
    return as_text(partial(print_run, run))


def as_text(print_to: Callable[[Console], None]) -> str:
    """Return what `print_to` prints, 80 columns wide and without colour."""
    text = StringIO()
    print_to(Console(file=text, width=80, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _side_by_side(left: dict[str, str], right: dict[str, str], width: int) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(overflow="fold")
    grid.add_column(justify="right", overflow="fold")
    if width < 80:
        for label, value in (left | right).items():
            grid.add_row(label, value)
        return grid
    grid.add_column(overflow="fold")
    grid.add_column(justify="right", overflow="fold")
    for first, (label, value) in zip(left.items(), right.items(), strict=True):
        grid.add_row(*first, f"   {label}", value)
    return grid


def _encodable(text: str, console: Console) -> str:
    return printable(text).encode(console.encoding, "replace").decode(console.encoding)
