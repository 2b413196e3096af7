"""A forecast: its figures, chart and page."""

from aita_obs.reporting.forecast._view import AUC_KEY, MEANINGS, ForecastView

__all__ = ["AUC_KEY", "MEANINGS", "ForecastView"]
