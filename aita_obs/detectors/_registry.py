"""Detectors by name."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from aita_obs.core import choose
from aita_obs.detectors._base import Detector

_CLASS_PATHS = {
    "EE": "_robust.EE",
    "MCD": "_robust.MCD",
    "EC": "_ec.EC",
    "HBOS": "_hbos.HBOS",
    "OC-SVM": "_ocsvm.OCSVM",
    "DBSCAN": "_dbscan.DBSCAN",
    "IsoF": "_isof.IsoF",
    "LOF": "_lof.LOF",
    "CBLOF": "_cblof.CBLOF",
    "K-Means": "_kmeans.KMeans",
    "OPTICS": "_optics.OPTICS",
    "SOD": "_sod.SOD",
    "KNN": "_knn.KNN",
}


class _Registry(Mapping[str, type[Detector]]):
    """Imports each detector when it is first asked for."""

    def __getitem__(self, name: str) -> type[Detector]:
        module, kind = _CLASS_PATHS[name].split(".")
        return getattr(import_module(f"{__package__}.{module}"), kind)  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASS_PATHS)

    def __len__(self) -> int:
        return len(_CLASS_PATHS)


DETECTORS: Mapping[str, type[Detector]] = _Registry()


def detector(name: str, /, **params: Any) -> Detector:
    """Return a new detector with the given parameters.

    `name` is one of `DETECTORS`, whatever its case or hyphens, or the import path of a
    PyOD or scikit-learn estimator, such as "pyod.models.ecod.ECOD".
    """
    if isinstance(name, str) and ("." in name or ":" in name):
        from aita_obs.detectors._estimator import imported

        return imported(name, params)
    return DETECTORS[choose("model", name, DETECTORS)](**params)


def as_detector(model: Any) -> Detector | None:
    """Return a detector for an outlier estimator, and None for anything else.

    The estimator itself is never fitted or changed.
    """
    if isinstance(model, Detector):
        return model
    if isinstance(model, type) or not callable(getattr(model, "fit", None)):
        return None
    from aita_obs.detectors._estimator import EstimatorDetector, gives_outlier_scores

    return EstimatorDetector(model) if gives_outlier_scores(model) else None
