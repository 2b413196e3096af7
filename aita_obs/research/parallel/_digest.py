"""A name for a value that changes whenever the value, or the code behind it, does."""

import hashlib
import pickle
import sys
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import aita_obs
from aita_obs.research.parallel._incidental import Incidental

# Their code is pinned by `code_version`, so their objects are what their state says.
_LIBRARIES = {
    "numpy": "numpy",
    "pandas": "pandas",
    "numba": "numba",
    "scipy": "scipy",
    "scikit-learn": "sklearn",
    "pyod": "pyod",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
    "xgboost-cpu": "xgboost",
    "arch": "arch",
    "exchange_calendars": "exchange_calendars",
    "pyarrow": "pyarrow",
}
_PINNED = {"aita_obs", *_LIBRARIES.values(), *sys.stdlib_module_names} - {"__main__"}


def digest(value: Any) -> str | None:
    """Hash `value`. Return None if it holds code whose version is unknown."""
    hashed = hashlib.sha256(code_version().encode())
    pickler = _Hasher(SimpleNamespace(write=hashed.update), protocol=5)
    # With its memo, pickle would tell equal values from identical ones.
    pickler.fast = True
    try:
        pickler.dump(value)
    except (
        pickle.PicklingError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
    ):
        return None
    return hashed.hexdigest()


@cache
def code_version() -> str:
    """Hash this package's source and the versions of the libraries that compute."""
    hashed = hashlib.sha256(str(sys.version_info[:2]).encode())
    for path in sorted(Path(aita_obs.__file__).parent.rglob("*.py")):
        hashed.update(path.read_bytes())
    for library in _LIBRARIES:
        try:
            hashed.update(f"{library} {version(library)}".encode())
        except PackageNotFoundError:
            continue
    return hashed.hexdigest()


class _Hasher(pickle.Pickler):
    """Writes what a value is, without the caches and layouts that vary by run."""

    def reducer_override(self, value: Any) -> Any:
        owner = value if hasattr(value, "__qualname__") else type(value)
        module = getattr(owner, "__module__", "builtins")
        if str(module).partition(".")[0] not in _PINNED:
            raise pickle.PicklingError(f"{owner} may change without notice")
        if isinstance(value, Incidental):
            return list, ()
        if isinstance(value, np.ndarray):
            flat = np.ascontiguousarray(value).reshape(-1)
            held = (
                flat.tolist()
                if value.dtype.hasobject
                else hashlib.sha256(flat.view(np.uint8).data).digest()
            )
            return list, ((str(value.dtype), value.shape, held),)
        if isinstance(value, pd.DataFrame):
            return list, ((list(value.items()), value.index, value.attrs),)
        if isinstance(value, pd.Series):
            return list, ((value.name, value.array, value.index, value.attrs),)
        if isinstance(value, pd.DatetimeIndex):
            return list, ((value.name, str(value.dtype), value.asi8),)
        if is_dataclass(value) and not isinstance(value, type):
            return list, ((owner, *(getattr(value, f.name) for f in fields(value))),)
        return NotImplemented
