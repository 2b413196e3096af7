"""Numbers, tables and sentences as text: in a terminal, CSV and JSON."""

from aita_obs.reporting.text._blocks import Block, Facts, Heading, Remarks, Table
from aita_obs.reporting.text._cells import (
    UNDEFINED,
    Formats,
    cells,
    p_text,
    printable,
    show,
    span_text,
)
from aita_obs.reporting.text._files import json_pieces, to_json, write_csv, write_page
from aita_obs.reporting.text._layout import LONGEST_WORD, is_figure, split_columns
from aita_obs.reporting.text._terminal import print_table, print_text
from aita_obs.reporting.text._view import View

__all__ = [
    "LONGEST_WORD",
    "UNDEFINED",
    "Block",
    "Facts",
    "Formats",
    "Heading",
    "Remarks",
    "Table",
    "View",
    "cells",
    "is_figure",
    "json_pieces",
    "p_text",
    "print_table",
    "print_text",
    "printable",
    "show",
    "span_text",
    "split_columns",
    "to_json",
    "write_csv",
    "write_page",
]
