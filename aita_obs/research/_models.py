"""From what a user calls a model to something that scores bars."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.features import Features, OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.research._kinds import build, kind_of, name_of
from aita_obs.research._record import recipe_of
from aita_obs.signals import (
    WEIGHT_SETTINGS,
    DetectorScorer,
    EnsembleScorer,
    FunctionScorer,
    Scorer,
    Supplied,
    SuppliedScorer,
)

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


@dataclass(frozen=True)
class Model:
    """A named scorer.

    Attributes
    ----------
    verified : bool
        False where it rests on data that the user supplied, which may hold the future.
    notes : tuple of str
        What was dropped or assumed in setting it up.
    features : Features or None
        What a detector scores, by which its flags are explained.
    recipe : mapping
        The recipe keys that make it again.
    """

    name: str
    scorer: Scorer
    verified: bool = True
    notes: tuple[str, ...] = ()
    features: Features | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)


def resolve(
    model: Any, features: Any, bars: Bars, settings: Settings, other: Any = None
) -> Model:
    """Bind one model, of any kind, to `settings`."""
    model = build(model)
    refuse_unused([model], features, settings, other)
    return bind(model, features, bars, settings, other)


def bind(
    model: Any, features: Any, bars: Bars, settings: Settings, other: Any
) -> Model:
    """Bind a built model, giving it `features` and `other` only if it has a use."""
    used = inputs_for(model, features, settings, other)
    return replace(
        _bound(model, features, bars, settings, other),
        recipe=recipe_of({name_of(model): model}, used["features"], used["other"]),
    )


def _bound(
    model: Any, features: Any, bars: Bars, settings: Settings, other: Any
) -> Model:
    kind, name = kind_of(model), name_of(model)
    if not _takes_features(model, features):
        features = None
    if kind == "detector":
        source, notes = feature_source(features, bars, settings)
        verified = not isinstance(source, Supplied)
        return Model(
            name, DetectorScorer(model, source, settings), verified, notes, source
        )
    if kind == "scores":
        dropped = tuple(model.attrs.get("notes", ()))
        return Model(name, SuppliedScorer(model, settings), False, dropped)
    if kind == "function":
        return Model(name, FunctionScorer(model, name, settings))
    if kind == "ensemble":
        # Only the members' scores count, so they need no outlier rule of their own.
        plain = settings.updated(threshold="percentile")
        members = [
            bind(m, features, bars, plain, other) for m in model.members.values()
        ]
        return Model(
            name,
            EnsembleScorer([member.scorer for member in members], model.rule, settings),
            all(member.verified for member in members),
            tuple(note for member in members for note in member.notes),
        )
    from aita_obs.research.forecasting._model import resolve_predictor

    return resolve_predictor(
        model, features, bars, settings, other if kind == "predictor" else None
    )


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
    leaves = [leaf for model in models for leaf in _leaves(model)]
    kinds = {kind_of(leaf) for leaf in leaves}
    predictors = [leaf for leaf in leaves if kind_of(leaf) == "predictor"]
    taken = any(_takes_features(leaf, features) for leaf in leaves)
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


def settings_behind(model: Any) -> tuple[str, ...]:
    """Name the trading settings that change this built model's scores."""
    if kind_of(model) != "ensemble":
        return ()
    weighted = model.rule == "weighted" or any(
        map(settings_behind, model.members.values())
    )
    return WEIGHT_SETTINGS if weighted else ()


def _leaves(model: Any) -> list[Any]:
    if kind_of(model) != "ensemble":
        return [model]
    return [leaf for member in model.members.values() for leaf in _leaves(member)]


def _takes_features(model: Any, features: Any) -> bool:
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


def feature_source(
    features: Any, bars: Bars, settings: Settings
) -> tuple[Features, tuple[str, ...]]:
    """Return the named or supplied features, and notes on what they lack."""
    if isinstance(features, pd.DataFrame | pd.Series):
        supplied = Supplied(
            pd.DataFrame(features), bars, settings.score_stamps, "features"
        )
        notes = supplied.check(bars)
        if unusable := int(
            np.isnan(supplied.rows(bars, 0, len(bars))).any(axis=1).sum()
        ):
            notes.append(f"{unusable:,} bars have a missing or infinite feature.")
        return supplied, (*notes,)
    if isinstance(features, str):
        features = [features]
    if not isinstance(features, list | tuple | pd.Index | None):
        raise InputError(
            "features must be a list of feature names or a DataFrame indexed by time, "
            f"got a {type(features).__name__}."
        )
    return OrderBookFeatures.of(bars, features), ()
