"""The ETP paper's tables and figures, on any set of instruments."""

from aita_obs.studies.etp._fitting import FITTERS
from aita_obs.studies.etp._goodness import goodness
from aita_obs.studies.etp._run import study_etp
from aita_obs.studies.etp._sources import read_instruments
from aita_obs.studies.etp._study import EtpStudy

__all__ = ["FITTERS", "EtpStudy", "goodness", "read_instruments", "study_etp"]
