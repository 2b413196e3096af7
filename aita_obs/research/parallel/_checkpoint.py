"""Finished parts on disk, as arrays and JSON: reading one runs no code."""

import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import datetime
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, replacing, user_path
from aita_obs.research.parallel._digest import digest


class Checkpoint:
    """A file for each part, named after all that its value depends on."""

    def __init__(self, folder: Any, job: Any, parts: Mapping[int, Any]) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"checkpoint must be a folder's path, got {folder!r}.")
        folder = user_path(folder)
        # A folder that cannot be written to is better found before the work.
        with replacing(folder / "README.txt") as draft:
            draft.write_text("Finished parts of aita_obs runs. Safe to delete.\n")
        whole = digest(job)
        self._paths = {
            place: folder / f"{key[:40]}.npz"
            for place, part in parts.items()
            if whole and (key := digest((whole, part)))
        }

    def finished(self) -> dict[int, Any]:
        """Return the saved values by place. A damaged one counts as missing."""
        values = {}
        for place, path in self._paths.items():
            # A changed byte can surface as nearly any error of zipfile's or numpy's.
            with (
                suppress(Exception),
                path.open("rb") as file,
                np.load(file, allow_pickle=False) as arrays,
            ):
                # numpy may stop short of a member's end, where its checksum is tested.
                if arrays.zip.testzip() is None:
                    tree = json.loads(arrays["tree"].tobytes())
                    values[place] = _decode(tree, arrays)
        return values

    def save(self, place: int, value: Any) -> None:
        if place not in self._paths:
            return
        arrays: dict[str, Any] = {}
        tree = json.dumps(_encode(value, arrays)).encode()
        with replacing(self._paths[place]) as draft, draft.open("wb") as file:
            np.savez(file, tree=np.frombuffer(tree, np.uint8), **arrays)


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """Return `value` as JSON, in which a list is a kind followed by its contents."""

    def each(*values: Any) -> list[Any]:
        return [_encode(item, arrays) for item in values]

    kind = type(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[name := f"a{len(arrays)}"] = value
        return ["array" if isinstance(value, np.ndarray) else "scalar", name]
    if value is None or isinstance(value, int | float | str):
        return value
    if kind in (list, tuple):
        return [kind.__name__, *each(*value)]
    if isinstance(value, Mapping):
        return ["dict", *each(*value.items())]
    if isinstance(value, pd.Timestamp):
        return ["stamp", value.isoformat(), value.unit]
    if isinstance(value, datetime):
        return ["time", value.isoformat()]
    if isinstance(value, pd.Series):
        return ["series", *each(value.to_frame("values"), value.name)]
    if isinstance(value, pd.DataFrame):
        return ["frame", *each(np.frombuffer(value.to_parquet(), np.uint8))]
    if _is_ours(kind):
        state = (
            {field.name: getattr(value, field.name) for field in fields(value)}
            if is_dataclass(value)
            else tuple(getattr(value, "args", value))
        )
        return ["object", kind.__module__, kind.__name__, *each(state)]
    raise TypeError(f"A checkpoint cannot hold a {kind.__name__}.")


def _decode(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if not isinstance(tree, list):
        return tree
    items = [_decode(item, arrays) for item in tree[1:]]
    match tree[0], *items:
        case "array", name:
            return arrays[name]
        case "scalar", name:
            return arrays[name][()]
        case "stamp", text, unit:
            return pd.Timestamp(text).as_unit(unit)
        case "time", text:
            return datetime.fromisoformat(text)
        case "series", frame, name:
            return frame["values"].rename(name)
        case "frame", data:
            return pd.read_parquet(io.BytesIO(data.tobytes()))
        case "object", module, name, state if module.startswith("aita_obs."):
            if _is_ours(kind := getattr(import_module(module), name)):
                return kind(**state) if isinstance(state, dict) else kind(*state)
    return {"list": list, "tuple": tuple, "dict": dict}[tree[0]](items)


def _is_ours(kind: Any) -> bool:
    return (
        isinstance(kind, type)
        and kind.__module__.startswith("aita_obs.")
        and (is_dataclass(kind) or issubclass(kind, tuple | InputError))
    )
