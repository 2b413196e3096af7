"""From what a user calls a model to something that scores bars."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.features import Features, OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.research._kinds import build, kind_of, name_of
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
    """

    name: str
    scorer: Scorer
    verified: bool = True
    notes: tuple[str, ...] = ()
    features: Features | None = None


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
    leaves = [leaf for model in models for leaf in _leaves(model)]
    kinds = {kind_of(leaf) for leaf in leaves}
    if features is not None and not any(_takes_features(m, features) for m in leaves):
        raise InputError(
            "features would be ignored. A detector takes feature names or a DataFrame, "
            "a predictor 'paper', 'extended' or a DataFrame, and a supplied score none."
        )
    if other is not None and "predictor" not in kinds:
        raise InputError(
            "other (--other) would be ignored: only a predictor, such as LR:CV, uses a "
            "second listing. Leave it out."
        )
    if settings.tune and "detector" not in kinds:
        raise InputError("tune would be ignored: only detectors have a grid to search.")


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
    if not isinstance(features, list | tuple | None):
        raise InputError(
            "features must be a list of feature names or a DataFrame indexed by time, "
            f"got a {type(features).__name__}."
        )
    return OrderBookFeatures.of(bars, features), ()
