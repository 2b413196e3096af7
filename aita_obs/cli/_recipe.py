"""Read a TOML recipe, or the `run.json` of an earlier run."""

import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from aita_obs.core import InputError, choose

PATH_KEYS = ("data", "book", "trades", "scores", "other")


def read_recipe(path: Path, keys: Iterable[str]) -> dict[str, Any]:
    """Return the recipe's values by key. Its paths are taken from its own folder."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            record = json.loads(text)
            given = {**record["settings"], **record["recipe"]}
        else:
            given = tomllib.loads(text)
    except OSError as error:
        raise InputError(
            f"Cannot read the recipe {path}: {error.strerror}. Check its path."
        ) from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a recipe: {error}. Write TOML in UTF-8, with lines such as "
            'model = "EC", or pass the run.json of an earlier run.'
        ) from None
    known = list(keys)
    recipe = {choose(f"key in {path.name}:", key, known): given[key] for key in given}
    for key in PATH_KEYS:
        if key in recipe:
            recipe[key] = [path.parent / str(name) for name in listed(recipe[key])]
    return recipe


def listed(value: Any) -> list[Any]:
    """Return a key's values, since a recipe may give one without brackets."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
