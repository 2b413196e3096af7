"""What a recipe may ask for, so that a colleague's file runs no code of theirs."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from aita_obs.cli._recipe import as_list
from aita_obs.core import InputError

# PyOD's embedding detector fetches and runs a model from elsewhere.
_LIBRARY_ESTIMATOR = re.compile(
    r"(pyod\.models\.(?!embedding)[a-z]\w*"
    r"|sklearn\.(cluster|covariance|decomposition|ensemble|linear_model|mixture"
    r"|neighbors|svm)(\._[a-z]\w*)?)[.:][A-Z]\w*"
)
# Each of these picks among a library's own options. Text in any other parameter might
# name a file to unpickle, a module to import or a machine to contact.
_CHOICES = {
    *("algorithm", "behaviour", "booster", "boosting_type", "class_weight"),
    *("cluster_method", "combination", "contamination", "covariance_type", "criterion"),
    *("eigen_solver", "eval_metric", "gamma", "grow_policy", "hidden_activation_name"),
    *("importance_type", "init", "init_params", "kernel", "learning_rate", "loss"),
    *("max_features", "max_samples", "method", "metric", "n_bins", "n_components"),
    *("n_init", "bandwidth", "objective", "optimizer_name", "penalty", "solver"),
    *("svd_solver", "tree_method", "weight_concentration_prior_type", "weights"),
}
_WORD = re.compile(r"[\w:-]+")


def refuse_code(values: Mapping[str, Any], recipe: Path) -> None:
    """Raise `InputError` if a recipe's values could run code that came with it."""
    for key in ("model", "veto"):
        for name in _import_paths(values.get(key)):
            if not _LIBRARY_ESTIMATOR.fullmatch(name.strip()):
                raise InputError(
                    f"{recipe.name} names the model {name!r}, and importing it would "
                    "run its code. Only PyOD's and scikit-learn's estimators may come "
                    f"from a file. If you trust it, name it yourself with --{key}."
                )
    for name, value in _parameters(values.get("params", {})):
        plain = not isinstance(value, str) or (
            name in _CHOICES and _WORD.fullmatch(value)
        )
        if not plain or not name.isidentifier():
            raise InputError(
                f"{recipe.name} sets the parameter {name!r} to {value!r}, which could "
                "make a library load a file or a module. If you trust it, pass it "
                "yourself with --param NAME=VALUE."
            )
    if values.get("scheduler") is not None:
        raise InputError(
            f"{recipe.name} names a Dask scheduler, whose answers would run as code on "
            "this machine. If you trust it, name it yourself with --scheduler."
        )


def _import_paths(names: Any) -> Iterator[str]:
    """Yield the models, and the members of ensembles, that are given by import path."""
    for name in map(str, as_list(names)):
        # A learnt model's file holds numbers only.
        if "." in name and not (Path(name).is_absolute() and name.endswith(".json")):
            from aita_obs.research import member_names

            yield from (member for member in member_names(name) if "." in member)


def _parameters(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every single value in a table, with the key that is nearest to it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _parameters(inner, str(key))
    elif isinstance(value, list):
        for inner in value:
            yield from _parameters(inner, name)
    else:
        yield name, value
