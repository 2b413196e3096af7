"""From what a user calls a model to something that scores bars."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.features import Features, OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.research._inputs import inputs_for, refuse_unused, takes_features
from aita_obs.research._kinds import build, kind_of, name_of
from aita_obs.research._recipe import recipe_of
from aita_obs.signals import (
    WEIGHT_SETTINGS,
    DetectorScorer,
    EnsembleScorer,
    FunctionScorer,
    Scorer,
    Supplied,
    SuppliedScorer,
)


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
    if not takes_features(model, features):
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
    from aita_obs.research.forecasting import resolve_predictor

    return resolve_predictor(
        model, features, bars, settings, other if kind == "predictor" else None
    )


def settings_behind(model: Any) -> tuple[str, ...]:
    """Name the trading settings that change this built model's scores."""
    if kind_of(model) != "ensemble":
        return ()
    weighted = model.rule == "weighted" or any(
        map(settings_behind, model.members.values())
    )
    return WEIGHT_SETTINGS if weighted else ()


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
