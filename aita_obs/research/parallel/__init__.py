"""Work in parts: here, on local cores or on a cluster, and resumable."""

from aita_obs.research.parallel._run import Incidental, check_workers, run_parts

__all__ = ["Incidental", "check_workers", "run_parts"]
