"""Work in parts: here, on local cores or on a cluster, and resumable."""

from aita_obs.research.parallel._incidental import Incidental
from aita_obs.research.parallel._run import check_workers, run_parts

__all__ = ["Incidental", "check_workers", "run_parts"]
