"""Model names with their parameters, as flags and recipes give them."""

from collections.abc import Iterable, Mapping
from typing import Any

from aita_obs.core import InputError, choose
from aita_obs.research._models import as_model, ensemble, expand_all, split_ensemble
from aita_obs.signals import DetectorModel, Model


def build_all(names: Iterable[str], params: Mapping[str, Any]) -> list[Model]:
    """Build each named model, members of ensembles included.

    A plain entry of `params` goes to every model that has that parameter. An entry
    whose value is a mapping goes to the model that its key names.
    """
    names = expand_all(names)
    plain = {leaf: as_model(leaf) for name in names for leaf in member_names(name)}
    titles = {leaf: model.name for leaf, model in plain.items()}
    chosen: dict[str, dict[str, Any]] = {leaf: {} for leaf in plain}
    for key, value in params.items():
        if isinstance(value, Mapping):
            continue
        takers = [leaf for leaf in plain if len(plain) == 1 or _has(plain[leaf], key)]
        if not takers:
            raise InputError(
                f"None of the models is known to have a parameter {key!r}. Check its "
                f"spelling, or name its model: --param MODEL.{key}={value}."
            )
        for leaf in takers:
            chosen[leaf][key] = value
    for key, value in params.items():
        if isinstance(value, Mapping):
            named = titles.get(key) or choose("model in params", key, titles.values())
            for leaf in (leaf for leaf in plain if titles[leaf] == named):
                chosen[leaf] |= value

    def made(name: str) -> Model:
        if parts := split_ensemble(name):
            return ensemble([made(member) for member in parts[0]], parts[1])
        return as_model(name, **chosen[name])

    return [made(name) for name in names]


def member_names(name: str) -> list[str]:
    """Return the names of the single models behind a name, which may be one itself."""
    parts = split_ensemble(name)
    return [leaf for n in parts[0] for leaf in member_names(n)] if parts else [name]


def _has(model: Model, key: str) -> bool:
    return isinstance(model, DetectorModel) and key in model.detector.params
