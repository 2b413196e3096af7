"""The kinds of thing that can be passed as a model, and their names."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.detectors import DETECTORS, Detector, as_detector, detector
from aita_obs.signals import ENSEMBLE_RULES

Kind = Literal["detector", "predictor", "forecast", "ensemble", "scores", "function"]


@dataclass(frozen=True)
class Ensemble:
    """Models to combine, by name, and the rule that combines them."""

    members: Mapping[str, Any]
    rule: str

    @property
    def name(self) -> str:
        whole = list(self.members) == list(DETECTORS)
        return f"{self.rule}:{'all' if whole else '+'.join(self.members)}"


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
    return Ensemble(named_models(models), choose("ensemble rule", rule, ENSEMBLE_RULES))


def build(model: Any, **params: Any) -> Any:
    """Turn a name, with its parameters, or an outside estimator into a model."""
    if not isinstance(model, str):
        if isinstance(model, pd.DataFrame) and model.shape[1] == 1:
            return model.iloc[:, 0]
        if isinstance(model, Detector | pd.Series | pd.DataFrame):
            return model
        return as_detector(model) or model
    if parts := split_ensemble(model):
        return ensemble(*parts)
    if ":" in model and "." not in model:
        from aita_obs.research.forecasting import predictor

        return predictor(model, **params)
    return detector(model, **params)


def detached(given: Any) -> Any:
    """Return a table, Series or list that no edit of the given one can reach."""
    return copy(given) if isinstance(given, pd.DataFrame | pd.Series | list) else given


def split_ensemble(name: str) -> tuple[list[str], str] | None:
    """Return the members and the rule of a name such as "vote:EC+KNN+LOF"."""
    rule, colon, members = name.partition(":")
    if colon and rule.strip().lower() in ENSEMBLE_RULES:
        return members.split("+"), rule
    return None


def kind_of(model: Any) -> Kind:
    """Tell what a built model is."""
    if isinstance(model, Detector):
        return "detector"
    if isinstance(model, Ensemble):
        return "ensemble"
    if isinstance(model, pd.Series):
        return "scores"
    if callable(model) and not isinstance(model, type):
        return "function"
    from aita_obs.research.forecasting import Forecast, Predictor

    if isinstance(model, Predictor | Forecast):
        return "predictor" if isinstance(model, Predictor) else "forecast"
    if isinstance(model, type):
        raise InputError(
            f"The class {model.__name__} is not a model. Pass {model.__name__}()."
        )
    if hasattr(model, "fit"):
        raise InputError(
            f"{type(model).__name__} is not a model that can score new rows. Pass an "
            "outlier estimator with decision_function or score_samples, or a built-in "
            "detector by name: 'DBSCAN' and 'OPTICS' are among them."
        )
    raise InputError(
        f"A {type(model).__name__} is not a model. Pass a name such as 'EC', an "
        "outlier estimator, a Series of scores by time, or a function of the bars."
    )


def name_of(model: Any) -> str:
    """Name a built model."""
    if kind_of(model) == "function":
        return getattr(model, "__name__", "function").replace("<lambda>", "function")
    return "scores" if model.name is None else str(model.name)


def leaves_of(model: Any) -> list[Any]:
    """Return a built model or, for an ensemble, the plain models in it."""
    if kind_of(model) != "ensemble":
        return [model]
    return [leaf for member in model.members.values() for leaf in leaves_of(member)]


def expand_all(models: Iterable[Any]) -> list[Any]:
    """Replace "all" with the names of the thirteen detectors."""
    return [
        one
        for model in models
        for one in (
            DETECTORS if isinstance(model, str) and model.lower() == "all" else [model]
        )
    ]


def named_models(models: Any) -> dict[str, Any]:
    """Build "all", a list, a mapping or one model, each under a name of its own."""
    if isinstance(models, Mapping):
        named = {str(name): build(model) for name, model in models.items()}
    else:
        named = {}
        for model in map(
            build, expand_all(models if isinstance(models, list | tuple) else [models])
        ):
            name, number = name_of(model), 1
            while name in named:
                number += 1
                name = f"{name_of(model)} ({number})"
            named[name] = model
    if not named:
        raise InputError("There is no model. Pass at least one, such as 'EC'.")
    return {name: detached(model) for name, model in named.items()}
