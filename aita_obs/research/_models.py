"""From what a user calls a model to something that scores bars."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.detectors import Detector, detector
from aita_obs.features import Features, OrderBookFeatures, SuppliedFeatures
from aita_obs.market import Bars
from aita_obs.signals import (
    DetectorScorer,
    FunctionScorer,
    Scorer,
    SuppliedScorer,
    match_to_bars,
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
    """

    name: str
    scorer: Scorer
    verified: bool = True
    notes: tuple[str, ...] = ()


def resolve(
    model: Any, features: Any, bars: Bars, settings: Settings, other: Any = None
) -> Model:
    """Bind a name, a detector, a Series or a function of the bars to `settings`."""
    if isinstance(model, str):
        model = detector(model)
    if isinstance(model, Detector):
        source, notes = _features(features, bars, settings)
        verified = not isinstance(source, SuppliedFeatures)
        scorer = DetectorScorer(model, source, settings)
        return Model(model.name, scorer, verified, notes)
    if features is not None:
        raise InputError(
            "features would be ignored, since this model supplies its own scores. "
            "Leave features out, or choose a detector."
        )
    if isinstance(model, pd.DataFrame) and model.shape[1] == 1:
        model = model.iloc[:, 0]
    if isinstance(model, pd.Series):
        name = "scores" if model.name is None else str(model.name)
        dropped = tuple(model.attrs.get("notes", ()))
        return Model(name, SuppliedScorer(model, settings), False, dropped)
    if callable(model) and not isinstance(model, type):
        name = getattr(model, "__name__", "function").replace("<lambda>", "function")
        return Model(name, FunctionScorer(model, name, settings))
    raise InputError(
        f"A {type(model).__name__} is not a model. Pass a name such as 'EC', a "
        "detector, a Series of scores indexed by time, or a function of the bars."
    )


def _features(
    features: Any, bars: Bars, settings: Settings
) -> tuple[Features, tuple[str, ...]]:
    if isinstance(features, pd.DataFrame | pd.Series):
        table = pd.DataFrame(features)
        values, notes = match_to_bars(table, bars, settings.score_stamps, "features")
        if unusable := int((~np.isfinite(values)).any(axis=1).sum()):
            notes.append(f"{unusable:,} bars have a missing or infinite feature.")
        return SuppliedFeatures(tuple(map(str, table.columns)), values), (*notes,)
    if isinstance(features, str):
        features = [features]
    if not isinstance(features, list | tuple | None):
        raise InputError(
            "features must be a list of feature names or a DataFrame indexed by time, "
            f"got a {type(features).__name__}."
        )
    return OrderBookFeatures.of(bars, features), ()
