"""The ETP study: its tables, charts and page."""

from aita_obs.reporting.etp._view import EtpView

__all__ = ["EtpView"]
