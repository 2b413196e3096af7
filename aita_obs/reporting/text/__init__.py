"""Numbers, tables and sentences as text: in a terminal, CSV and JSON."""

from aita_obs.reporting.document import (
    UNDEFINED,
    Block,
    Facts,
    Formats,
    Heading,
    Remarks,
    Table,
    p_text,
    printable,
    show,
    span_text,
)
from aita_obs.reporting.text._files import json_pieces, to_json, write_csv
from aita_obs.reporting.text._terminal import print_table, print_text
from aita_obs.reporting.text._view import View

__all__ = [
    "UNDEFINED",
    "Block",
    "Facts",
    "Formats",
    "Heading",
    "Remarks",
    "Table",
    "View",
    "json_pieces",
    "p_text",
    "print_table",
    "print_text",
    "printable",
    "show",
    "span_text",
    "to_json",
    "write_csv",
]
