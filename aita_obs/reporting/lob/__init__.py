"""The order-book study: its tables, charts and page."""

from aita_obs.reporting.lob._view import LobView

__all__ = ["LobView"]
