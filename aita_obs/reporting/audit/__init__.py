"""An audit: its verdict, tables and page."""

from aita_obs.reporting.audit._findings import Findings
from aita_obs.reporting.audit._tables import search_facts

__all__ = ["Findings", "search_facts"]
