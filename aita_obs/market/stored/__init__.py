"""The folders that `fetch` and `record` write: their format, and how to read them."""

from aita_obs.market.stored._folder import Stored, read_stored
from aita_obs.market.stored._format import (
    BOOKKEEPING,
    FORMAT,
    KRAKEN_FORTNIGHT_MS,
    MANIFEST,
    TABLES,
    UNKNOWN_UNIT,
    part_bytes,
    parts_of,
    read_manifest,
    read_part,
    read_parts,
)
from aita_obs.market.stored._spans import (
    Span,
    cut_by_outage,
    spans_joined,
    spans_missing,
    wholly_covered,
)

__all__ = [
    "BOOKKEEPING",
    "FORMAT",
    "KRAKEN_FORTNIGHT_MS",
    "MANIFEST",
    "TABLES",
    "UNKNOWN_UNIT",
    "Span",
    "Stored",
    "cut_by_outage",
    "part_bytes",
    "parts_of",
    "read_manifest",
    "read_part",
    "read_parts",
    "read_stored",
    "spans_joined",
    "spans_missing",
    "wholly_covered",
]
