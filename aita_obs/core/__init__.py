"""Settings, errors, progress and wording. Standard library only."""

from aita_obs.core._cores import CORES, in_threads
from aita_obs.core._errors import InputError, TooLittleData, choose
from aita_obs.core._files import replacing
from aita_obs.core._progress import Progress, no_progress
from aita_obs.core._settings import Rule, Settings
from aita_obs.core._wording import counted

__all__ = [
    "CORES",
    "InputError",
    "Progress",
    "Rule",
    "Settings",
    "TooLittleData",
    "choose",
    "counted",
    "in_threads",
    "no_progress",
    "replacing",
]
