"""An audit in a terminal."""

from collections.abc import Mapping
from functools import partial

from rich.console import Console
from rich.table import Table

from aita_obs.reporting._findings import (
    Findings,
    candidates_text,
    controls_text,
    edge_facts,
    luck_facts,
    moves_text,
    search_facts,
    waterfall_text,
)
from aita_obs.reporting._terminal import as_text, print_remarks, print_table, print_text


def print_audit(findings: Findings, console: Console) -> None:
    """Print the verdict, then the evidence for it."""

    def heading(text: str) -> None:
        console.print()
        print_text(text, console, "bold")

    def facts(values: Mapping[str, str]) -> None:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(overflow="fold")
        grid.add_column(justify="right", overflow="fold")
        for label, value in values.items():
            grid.add_row(label, value)
        console.print(grid)

    print_text(findings.summary["sentence"], console, "bold")
    console.print()
    print_text(findings.title, console)
    print_text(findings.span, console)
    if findings.summary["trades"]:
        console.print()
        facts(edge_facts(findings.summary) | luck_facts(findings.summary))
    if len(findings.candidates) > 1:
        heading("Put to the test")
        print_table(candidates_text(findings), console)
    if len(findings.waterfall):
        heading("From the paper's number to the tradable one")
        print_table(waterfall_text(findings), console)
    if len(findings.moves):
        heading("The move after a signal")
        print_table(moves_text(findings, 5), console)
    if len(findings.controls):
        heading("The same trades without the model")
        print_table(controls_text(findings), console)
    if findings.search["days"]:
        heading("The cost of searching")
        facts(search_facts(findings.search))
    console.print()
    notes = [*findings.notes, *findings.search["notes"]]
    print_remarks(console, notes[0], findings.caveats.values(), notes[1:])


def audit_text(findings: Findings) -> str:
    """Return what `print_audit` prints."""
    return as_text(partial(print_audit, findings))
