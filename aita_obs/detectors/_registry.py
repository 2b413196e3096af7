"""Detectors by name."""

from aita_obs.core import choose
from aita_obs.detectors._base import Detector
from aita_obs.detectors._ec import EC

DETECTORS: dict[str, type[Detector]] = {
    "EC": EC,
}


def detector(name: str) -> Detector:
    """Return a new detector, whatever the case or hyphens of `name`."""
    return DETECTORS[choose("model", name, DETECTORS)]()
