"""Quantstats in other processes. Standard library only, so that one can start early."""

from aita_obs.reporting.tearsheets._workers import prepare_tearsheets, rendering

__all__ = ["prepare_tearsheets", "rendering"]
