"""Unsupervised outlier detectors. A higher score is more anomalous."""

from aita_obs.detectors._base import LARGEST_VALUE, Detector, Parameter
from aita_obs.detectors._registry import DETECTORS, as_detector, detector
from aita_obs.detectors._scaling import Scaling
from aita_obs.detectors._shared import forget_shared_work

__all__ = [
    "DETECTORS",
    "LARGEST_VALUE",
    "Detector",
    "Parameter",
    "Scaling",
    "as_detector",
    "detector",
    "forget_shared_work",
]
