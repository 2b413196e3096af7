"""Read a TOML recipe, or the `run.json` of an earlier run."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from aita_obs.cli._flags import Flags
from aita_obs.cli._repeat import moved_with
from aita_obs.core import InputError, Settings, choose, user_path

RECORD, DIGESTS = "run.json", "sha256"
_MAX_CHARACTERS = 16 * 2**20


def read_recipe(path: Path, flags: Flags) -> dict[str, Any]:
    """Return the recipe's values by key. Its paths are taken from its own folder.

    A `run.json` that fingerprints one market is also returned whole, under `RECORD`,
    and the hashes of its other files under `DIGESTS`.
    """
    recipe: dict[str, Any] = {}
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS)
        if len(text) == _MAX_CHARACTERS:
            raise ValueError(f"it is over {_MAX_CHARACTERS >> 20} MB")
        if not text.strip():
            raise ValueError("it is empty")
        if path.suffix.lower() == ".json":
            record = json.loads(text)
            given = {**record["settings"], **record["recipe"]}
            recipe[DIGESTS] = dict(given.pop(DIGESTS, {}))
            # Where the work was done has no bearing on its result.
            given.pop("scheduler", None)
            if isinstance(record.get("data", {}).get("fingerprint"), str):
                recipe[RECORD] = record
        else:
            given = tomllib.loads(text)
    except OSError as error:
        raise InputError(
            f"Cannot read the recipe {path}: {error.strerror}. Check its path."
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a recipe: {error}. Write TOML in UTF-8, with lines such as "
            'model = "EC", or pass the run.json of an earlier run.'
        ) from None
    if lost := as_list(given.pop("python_only", None)):
        raise InputError(
            f"{path} records a run from Python with {' and '.join(map(str, lost))}, "
            "which no recipe can hold. Repeat it from Python."
        )
    for spelling, value in given.items():
        key = choose(f"key in {path.name}:", spelling, flags)
        if key in recipe:
            raise InputError(f"{path.name} sets {key} twice. Remove one of the two.")
        recipe[key] = _unquoted(key, value)
    for key, flag in flags.items():
        if flag.takes_files and key in recipe:
            recipe[key] = [_located(name, key, path) for name in as_list(recipe[key])]
            if DIGESTS in recipe:
                recipe[key] = [
                    _followed(file, path, recipe[DIGESTS]) for file in recipe[key]
                ]
    for key in ("model", "veto"):
        if ".json" in str(recipe.get(key)):
            # A learnt model's file is a path like any other.
            recipe[key] = [
                str(moved_with(path, _located(name, key, path).absolute()))
                if str(name).endswith(".json")
                else name
                for name in as_list(recipe[key])
            ]
    return recipe


def _followed(file: Path, record: Path, digests: dict[str, str]) -> Path:
    """Return where a record's file is now, and note its hash under that path too."""
    now = moved_with(record, file)
    if str(file) in digests:
        digests[str(now)] = digests[str(file)]
    return now


def _unquoted(key: str, value: Any) -> Any:
    """Take a number in quotes for that number, as a flag would."""
    rule = Settings.rules().get(key)
    if rule and rule.kind in (int, float) and isinstance(value, str):
        with suppress(ValueError):
            return rule.kind(value)
    return value


def _located(name: object, key: str, recipe: Path) -> Path:
    if not isinstance(name, str) or min(name, default="") < " ":
        raise InputError(
            f"In {recipe.name}, {key} must be a path, got {name!r}. Write it in single "
            "quotes, in which a backslash is no escape."
        )
    return recipe.parent / user_path(name)


def as_list(value: Any) -> list[Any]:
    """Return a key's values, since a recipe may give one without brackets."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
