"""The document that describes the ETP study."""

from aita_obs.studies.etp.report._charts import aucs
from aita_obs.studies.etp.report._document import describe

__all__ = ["aucs", "describe"]
