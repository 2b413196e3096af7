"""A comparison's data, and how it is described."""

from aita_obs.research.comparing._data import ComparisonData
from aita_obs.research.comparing._document import describe, equity_chart
from aita_obs.research.comparing._takeaway import merged_caveats, merged_notes, takeaway

__all__ = [
    "ComparisonData",
    "describe",
    "equity_chart",
    "merged_caveats",
    "merged_notes",
    "takeaway",
]
