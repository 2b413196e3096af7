"""Settings, errors, cores, progress and wording. Standard library only."""

from aita_obs.core._cores import (
    CORES,
    FITS_AT_ONCE,
    each_in_threads,
    in_parts,
    in_threads,
)
from aita_obs.core._errors import InputError, TooLittleData, choose
from aita_obs.core._files import replacing, user_path
from aita_obs.core._memory import release_freed_memory
from aita_obs.core._progress import Progress, no_progress
from aita_obs.core._settings import BPS, Rule, Settings
from aita_obs.core._wording import counted

__all__ = [
    "BPS",
    "CORES",
    "FITS_AT_ONCE",
    "InputError",
    "Progress",
    "Rule",
    "Settings",
    "TooLittleData",
    "choose",
    "counted",
    "each_in_threads",
    "in_parts",
    "in_threads",
    "no_progress",
    "release_freed_memory",
    "replacing",
    "user_path",
]
