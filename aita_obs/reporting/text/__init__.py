"""Numbers, tables and sentences as text: in a terminal, CSV and JSON."""

from aita_obs.reporting.document import (
    Block,
    Facts,
    Heading,
    Remarks,
    Table,
    show,
)
from aita_obs.reporting.text._files import json_pieces, to_json, write_csv
from aita_obs.reporting.text._terminal import print_table, print_text
from aita_obs.reporting.text._view import View

__all__ = [
    "Block",
    "Facts",
    "Heading",
    "Remarks",
    "Table",
    "View",
    "json_pieces",
    "print_table",
    "print_text",
    "show",
    "to_json",
    "write_csv",
]
