"""The ETP paper's tables and figures, on any set of instruments."""

from aita_obs.research.etp._instruments import read_instruments
from aita_obs.research.etp._run import study_etp
from aita_obs.research.etp._study import EtpStudy

__all__ = ["EtpStudy", "read_instruments", "study_etp"]
