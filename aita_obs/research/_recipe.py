"""Spell built models and their inputs as recipe keys."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from aita_obs.detectors import DETECTORS
from aita_obs.research._kinds import kind_of, name_of


def recipe_of(
    models: Mapping[str, Any], features: Any = None, other: Any = None
) -> dict[str, Any]:
    """Return the recipe keys that make these built models and inputs again.

    What no recipe can spell is listed under `python_only`.
    """
    params: dict[str, Any] = {}
    names, lost = [], []
    for label, model in models.items():
        name = _spelt(model, params)
        names.append(name or label)
        if name is None:
            shown = repr(model) if kind_of(model) == "detector" else label
            lost.append(f"the model {shown}")
    recipe: dict[str, Any] = {"model": names[0] if len(names) == 1 else names}
    if given := {name: values for name, values in params.items() if values}:
        recipe["params"] = given
    if isinstance(features, pd.DataFrame | pd.Series):
        lost.append("a table of features")
    elif features is not None:
        recipe["features"] = features
    if other is not None:
        lost.append("a second listing")
    return recipe | ({"python_only": lost} if lost else {})


def _spelt(model: Any, params: dict[str, Any]) -> str | None:
    """Return the name that builds `model`, and add its parameters to `params`."""
    kind, name = kind_of(model), name_of(model)
    if kind == "detector" and type(model) is DETECTORS.get(name):
        # A recipe holds one set of parameters for each name.
        return name if params.setdefault(name, model.given) == model.given else None
    if kind == "ensemble":
        members = [_spelt(member, params) or ":" for member in model.members.values()]
        if ":" not in (joined := "+".join(members)):
            return f"{model.rule}:{joined}"
    return None


def with_given(
    own: Mapping[str, Any], given: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Lay a caller's recipe keys over a run's own, unless they name the models."""
    given = dict(given or {})
    return given if given.keys() & {"model", "scores", "ensemble"} else {**own, **given}
