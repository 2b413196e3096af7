"""The door: whatever a user passes as a model becomes a `Model` here, once."""

import os
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Settings, choose
from aita_obs.detectors import DETECTORS, as_detector, detector
from aita_obs.market import load
from aita_obs.research._signal_returns import signal_returns
from aita_obs.signals import (
    ENSEMBLE_RULES,
    Bursts,
    DetectorModel,
    Ensemble,
    FunctionModel,
    Model,
    Positions,
    SuppliedModel,
    load_model,
)

_UNUSED_FEATURES = (
    "features would be ignored. A detector takes feature names or a DataFrame, a "
    "predictor 'paper', 'extended' or a DataFrame unless it was made with features of "
    "its own, and a supplied score none."
)
_UNUSED_OTHER = (
    "other (--other) would be ignored: only a predictor, such as LR:CV, uses a second "
    "listing, and not one that was made with its own. Leave it out."
)
# These settings mean something to some models only, as `optional_settings` says.
_UNUSED_SETTINGS = {
    "tune": "tune would be ignored: only detectors have a grid to search.",
    "score_stamps": "score_stamps (--score-stamps) would be ignored: it describes "
    "scores or features that you supply. For the stamps of bars, use --stamps.",
    "veto_bars": "veto_bars (--veto-bars) would be ignored: it is for positions with "
    "a veto, as in positions(weights, veto='EC') or --positions FILE --veto EC.",
}


def ensemble(models: Any, rule: str = "mean") -> Ensemble:
    """Combine models through the rank of each bar among their earlier scores.

    Parameters
    ----------
    models : "all", list or mapping
        Anything that `backtest` takes as a model.
    rule : {"mean", "vote", "weighted"}
        The mean rank, the rank that most members reach, or the mean weighted by each
        member's earlier gross return per signal.
    """
    members = {name: _scoring(model) for name, model in build_models(models).items()}
    rule = choose("ensemble rule", rule, ENSEMBLE_RULES)
    return Ensemble(members, rule, signal_returns)


def positions(weights: Any, veto: Any = None) -> Positions:
    """Return a model that holds the positions of a strategy of your own.

    Parameters
    ----------
    weights : Series, DataFrame or function
        The signed share of equity wanted, known at that bar's close. A change is traded
        at the next open, and a missing value keeps the weight before it. A DataFrame
        has a column for each instrument. A function takes an instrument's bar table,
        and is refused if it looks ahead.
    veto : optional
        Any model that `backtest` takes. Each bar that it flags makes the wanted
        position zero, at that close and the `veto_bars` - 1 closes after it.
    """
    source: Model
    if isinstance(weights, pd.Series | pd.DataFrame):
        source = SuppliedModel(detached(weights), "weights")
    elif callable(weights) and not isinstance(weights, type):
        source = FunctionModel(weights, "weight")
    else:
        raise InputError(
            f"weights must be a Series indexed by time, a DataFrame with a column for "
            f"each instrument, or a function of the bars, got a "
            f"{type(weights).__name__}. For a file, pass load_scores(FILE)."
        )
    return Positions(source, None if veto is None else _scoring(as_model(veto)))


def build_model(model: Any, features: Any, other: Any, settings: Settings) -> Model:
    """Build the one model of a run, and refuse whatever it would ignore."""
    if isinstance(model, list | tuple | Mapping) or _is_all(model):
        raise InputError("backtest takes one model. For several, use compare.")
    (built,) = build_models(model, features, other).values()
    refuse_unused_settings([built], settings)
    return built


def build_models(
    models: Any, features: Any = None, other: Any = None
) -> dict[str, Model]:
    """Build "all", a list, a mapping or one model, each under a name of its own.

    Each model is given those of `features` and `other` that it has a use for. If none
    has a use for one of them, that is an `InputError`.
    """
    named = _named(models)
    if not named:
        raise InputError("There is no model. Pass at least one, such as 'EC'.")
    features, other = detached(features), _loaded(other)
    named = {name: model.with_inputs(features, other) for name, model in named.items()}
    if features is not None and all(m.features is None for m in named.values()):
        raise InputError(_UNUSED_FEATURES)
    if other is not None and all(m.other is None for m in named.values()):
        raise InputError(_UNUSED_OTHER)
    return named


def as_model(given: Any, **params: Any) -> Model:
    """Turn one thing into a model. `params` are those of a model given by name."""
    if isinstance(given, Model):
        return given
    if isinstance(given, str):
        return _from_name(given, params)
    if isinstance(given, os.PathLike):
        return load_model(given)
    if isinstance(given, pd.Series | pd.DataFrame):
        return SuppliedModel(detached(given))
    if found := as_detector(given):
        return DetectorModel(found)
    if callable(given) and not isinstance(given, type):
        return FunctionModel(given)
    # Predictors import their classifiers, which other runs should not wait for.
    from aita_obs.predictors import LabelPredictor, Predictor
    from aita_obs.research.forecasting import Forecast, ForecastModel
    from aita_obs.signals.predicting import LabelModel, PredictorModel

    if isinstance(given, Predictor):
        return PredictorModel(replace(given, other=_loaded(given.other)))
    if isinstance(given, LabelPredictor):
        return LabelModel(given)
    if isinstance(given, Forecast):
        return ForecastModel(given)
    raise _not_a_model(given)


def refuse_unused_settings(models: Iterable[Model], settings: Settings) -> None:
    """Raise `InputError` for a setting that was given and that no model honours."""
    if unused := _unused_settings(models, settings):
        raise InputError(_UNUSED_SETTINGS[unused[0]])


def settings_for(model: Model, settings: Settings) -> Settings:
    """Return `settings` without those that were given for other models' sake."""
    return settings.without(_unused_settings([model], settings))


def detached(given: Any) -> Any:
    """Return a table, Series or list that no edit of the given one can reach."""
    return copy(given) if isinstance(given, pd.DataFrame | pd.Series | list) else given


def split_ensemble(name: str) -> tuple[list[str], str] | None:
    """Return the members and the rule of a name such as "vote:EC+KNN+LOF"."""
    rule, colon, members = name.partition(":")
    if colon and rule.strip().lower() in ENSEMBLE_RULES:
        return expand_all(members.split("+")), rule
    return None


def expand_all(models: Iterable[Any]) -> list[Any]:
    """Replace "all" with the names of the thirteen detectors."""
    return [one for m in models for one in (DETECTORS if _is_all(m) else [m])]


def _from_name(name: str, params: Mapping[str, Any]) -> Model:
    if parts := split_ensemble(name):
        return ensemble(*parts)
    if name.lower() == "bursts" or _is_model_file(name):
        if params:
            raise InputError(f"The model {name} has no parameters. Leave them out.")
        return Bursts() if name.lower() == "bursts" else load_model(name)
    if ":" in name and "." not in name:
        from aita_obs.predictors import predictor

        return as_model(predictor(name, **params))
    return DetectorModel(detector(name, **params))


def _is_model_file(name: str) -> bool:
    """Tell a path from a name. A file called like a detector does not displace it."""
    if name.upper() in map(str.upper, DETECTORS):
        return False
    return name.lower().endswith(".json") or os.sep in name or Path(name).is_file()


def _named(models: Any) -> dict[str, Model]:
    if isinstance(models, Mapping):
        return {str(name): as_model(model) for name, model in models.items()}
    named: dict[str, Model] = {}
    listed = models if isinstance(models, list | tuple) else [models]
    for model in map(as_model, expand_all(listed)):
        name, number = model.name, 1
        while name in named:
            number += 1
            name = f"{model.name} ({number})"
        named[name] = model
    return named


def _is_all(model: Any) -> bool:
    return isinstance(model, str) and model.lower() == "all"


def _loaded(other: Any) -> Any:
    """Read a second listing's file once. A table is checked when a model is bound."""
    return detached(other) if isinstance(other, pd.DataFrame | None) else load(other)


def _scoring(model: Model) -> Model:
    if isinstance(model, Positions):
        raise InputError(
            "Positions are no score, so they cannot be a veto or a member of an "
            "ensemble. Combine the weights yourself, and pass them to positions."
        )
    return model


def _unused_settings(models: Iterable[Model], settings: Settings) -> list[str]:
    """List the settings that were given and that no model honours."""
    honoured = {name for model in models for name in model.optional_settings}
    return settings.given(name for name in _UNUSED_SETTINGS if name not in honoured)


def _not_a_model(given: Any) -> InputError:
    if isinstance(given, type):
        name = given.__name__
        return InputError(f"The class {name} is not a model. Pass {name}().")
    if hasattr(given, "fit"):
        return InputError(
            f"{type(given).__name__} is not a model that can score new rows. Pass an "
            "outlier estimator with decision_function or score_samples, or a built-in "
            "detector by name: 'DBSCAN' and 'OPTICS' are among them. A classifier or a "
            "regressor goes through predictor(estimator, target=function)."
        )
    return InputError(
        f"A {type(given).__name__} is not a model. Pass a name such as 'EC', an "
        "outlier estimator, a Series of scores by time, or a function of the bars."
    )
