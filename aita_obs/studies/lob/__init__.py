"""The order-book paper's tables and figures, on any market."""

from aita_obs.studies.lob._study import LobStudy, study_lob

__all__ = ["LobStudy", "study_lob"]
