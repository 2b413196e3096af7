"""Unsupervised outlier detectors. A higher score is more anomalous."""

from aita_obs.detectors._base import Detector
from aita_obs.detectors._registry import DETECTORS, detector
from aita_obs.detectors._scaling import Scaling

__all__ = ["DETECTORS", "Detector", "Scaling", "detector"]
