"""Which models use the inputs that only some can: none is silently ignored."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.research._kinds import kind_of, leaves_of

_PREDICTOR_FEATURES = ("paper", "extended")
_WHY_UNUSED = {
    "features": "features would be ignored. A detector takes feature names or a "
    "DataFrame, a predictor 'paper', 'extended' or a DataFrame unless it was made with "
    "features of its own, and a supplied score none.",
    "other": "other (--other) would be ignored: only a predictor, such as LR:CV, uses "
    "a second listing, and not one that was made with its own. Leave it out.",
    "tune": "tune would be ignored: only detectors have a grid to search.",
    "score_stamps": "score_stamps (--score-stamps) would be ignored: it describes "
    "scores or features that you supply. For the stamps of bars, use --stamps.",
}


def refuse_unused(
    models: Iterable[Any], features: Any, settings: Settings, other: Any
) -> None:
    """Raise `InputError` for an input that none of the built models would use."""
    if unused := _unused(models, features, settings, other):
        raise InputError(_WHY_UNUSED[unused[0]])


def inputs_for(
    model: Any, features: Any, settings: Settings, other: Any
) -> dict[str, Any]:
    """Return these keywords of `backtest`, less what is there for other models."""
    unused = _unused([model], features, settings, other)
    defaults: dict[str, Any] = {"tune": False, "score_stamps": None}
    reset = {name: defaults[name] for name in unused if name in defaults}
    return {
        "features": None if "features" in unused else features,
        "other": None if "other" in unused else other,
        "settings": replace(settings, **reset) if reset else settings,
    }


def _unused(
    models: Iterable[Any], features: Any, settings: Settings, other: Any
) -> list[str]:
    leaves = [leaf for model in models for leaf in leaves_of(model)]
    kinds = {kind_of(leaf) for leaf in leaves}
    predictors = [leaf for leaf in leaves if kind_of(leaf) == "predictor"]
    taken = any(takes_features(leaf, features) for leaf in leaves)
    tables = [features if taken else None, *(model.features for model in predictors)]
    supplied = kinds & {"scores", "function"} or any(
        isinstance(table, pd.DataFrame | pd.Series) for table in tables
    )
    unused = {
        "features": features is not None and not taken,
        "other": other is not None and all(m.other is not None for m in predictors),
        "tune": settings.tune and "detector" not in kinds,
        "score_stamps": settings.score_stamps and not supplied,
    }
    return [name for name in unused if unused[name]]


def takes_features(model: Any, features: Any) -> bool:
    kind = kind_of(model)
    if kind not in ("detector", "predictor"):
        return kind == "ensemble"
    if kind == "predictor" and model.features is not None:
        return False
    if isinstance(features, pd.DataFrame | pd.Series):
        return True
    for_predictors = (
        isinstance(features, str) and features.lower() in _PREDICTOR_FEATURES
    )
    return for_predictors == (kind == "predictor")
