"""An audit: its verdict, tables and page."""

from aita_obs.reporting.audit._findings import Findings

__all__ = ["Findings"]
