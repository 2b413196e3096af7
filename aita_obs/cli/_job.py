"""What a command was asked to do: its flags laid over its recipe."""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aita_obs.cli._options import FILES, OUTPUT, PARALLEL, READING
from aita_obs.cli._recipe import DIGESTS, PATH_KEYS, RECORD, listed, read_recipe
from aita_obs.core import InputError, Settings

if TYPE_CHECKING:
    import pandas as pd

_DATA = (*FILES, "markets")
# A flag from one of these replaces all of that kind in a recipe: `--data` must not be
# joined to the book of some other market.
_KINDS = (_DATA, ("model", "scores"), ("percentile", "percentiles"))
# A recipe gives these as tables, and flags as NAME=VALUE.
_TABLES = ("params", "percentiles")


@dataclass(frozen=True)
class Job:
    """The values that were given, by keyword, and the record of a run to repeat."""

    given: Mapping[str, Any]
    recorded: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Job":
        """Take a command's `**options`, whose names are also its recipe keys."""
        keys = [key for key in options if key != "strategy" and key not in OUTPUT]
        flags = {key: options[key] for key in keys if options[key] is not None}
        recipe = read_recipe(path, keys) if (path := options.get("strategy")) else {}
        recorded, digests = recipe.pop(RECORD, None), recipe.pop(DIGESTS, {})
        # These flags ask for other bars than the recorded ones.
        reseeds = recorded and recorded["data"].get("simulated") and "seed" in flags
        if reseeds or flags.keys() & {*_DATA, *READING}:
            recorded = None
        replaced = {key for kind in _KINDS if flags.keys() & kind for key in kind}
        kept = {key: recipe[key] for key in recipe if key not in replaced}
        for key in flags.keys() & _TABLES:
            flags[key] = _table(key, flags[key], kept.get(key, {}))
        for key in kept.keys() & _TABLES:
            if not isinstance(kept[key], Mapping):
                raise InputError(f"In a recipe, {key} is a table. Head it [{key}].")
        if digests:
            _refuse_changed({k: kept[k] for k in kept if k not in flags}, digests)
        return cls(kept | flags, recorded)

    @property
    def settings(self) -> Settings:
        given = self._only(Settings.rules())
        for name, value in given.items():
            if isinstance(value, list):
                raise InputError(
                    f"The recipe gives {name} a list, and this command takes one "
                    "value. Choose one with its flag, or pass the recipe to "
                    "`aita-obs sweep` or `aita-obs audit`."
                )
        return Settings(**given)

    @property
    def features(self) -> list[str] | str | None:
        words = listed(self.given.get("features"))
        names = [name.strip() for word in words for name in str(word).split(",")]
        return names[0] if len(names) == 1 else names or None

    @property
    def percentiles(self) -> Mapping[str, float] | None:
        return self.given.get("percentiles")

    @property
    def parallel(self) -> dict[str, Any]:
        return self._only(PARALLEL)

    @property
    def has_data(self) -> bool:
        return bool(self._only(_DATA))

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """The keys beyond the settings, with paths that work from any folder."""
        keys = {
            key: [path.absolute() for path in value] if key in PATH_KEYS else value
            for key, value in self.given.items()
            if key not in Settings.rules()
        }
        return keys | ({DIGESTS: digests} if (digests := _digests(keys)) else {})

    def market(self) -> "pd.DataFrame":
        """Load the data or, if there is none, simulate it."""
        table = self._loaded()
        if self.recorded:
            from aita_obs.research import is_recorded

            if not is_recorded(table, self.recorded):
                raise InputError(
                    "The data has changed since the recorded run, which cannot be "
                    "repeated. To run its settings on the data as it is now, name the "
                    "files again with --data (or --book and --trades)."
                    if self.has_data
                    else "The recorded run names no file, and was not on the market "
                    "that is simulated by default. Pass its bars with --data FILE."
                )
        return table

    def _loaded(self) -> "pd.DataFrame":
        from aita_obs.market import load, simulate

        if self.has_data:
            ticks = self._only(("book", "trades"))
            return load(*self.given.get("data", ()), **ticks, **self._only(READING))
        if "scores" in self.given:
            raise InputError(
                "Your scores need the bars that they were made for. Pass --data FILE."
            )
        return load(simulate(seed=self.settings.seed), **self._only(READING))

    def other(self) -> "pd.DataFrame | None":
        """Load the second listing, or simulate it where a predictor needs one."""
        from aita_obs.market import load, simulation

        if "other" in self.given:
            # What is said of one file's headers or symbol does not hold for another's.
            shared = self._only(("interval", "timezone", "stamps", "dates"))
            return load(*self.given["other"], **shared)
        names = " ".join(map(str, listed(self.given.get("model")))).upper()
        if not self.has_data and (":CV" in names or ":ANY" in names):
            return load(
                simulation(seed=self.settings.seed).other, **self._only(READING)
            )
        return None

    def models(self, default: str = "EC") -> list[Any]:
        """Build the models that were named, the supplied scores and their ensembles."""
        from aita_obs.market import load_scores
        from aita_obs.research import build_all, ensemble

        files = self.given.get("scores", ())
        names = [str(name) for name in listed(self.given.get("model"))]
        models = build_all(
            names or ([] if files else [default]), self.given.get("params", {})
        )
        models += [
            load_scores(path, **self._only(("timezone", "dates"))) for path in files
        ]
        return models + [
            ensemble(models, rule) for rule in listed(self.given.get("ensemble"))
        ]

    def _only(self, keys: Any) -> dict[str, Any]:
        return {key: self.given[key] for key in keys if key in self.given}


def _digests(given: Mapping[str, Any]) -> dict[str, str]:
    """Hash the files that the fingerprint of the bars leaves out."""
    digests = {}
    for key in ("scores", "other", "markets"):
        for path in filter(Path.is_file, given.get(key, ())):
            with path.open("rb") as file:
                digests[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _refuse_changed(given: Mapping[str, Any], recorded: Mapping[str, str]) -> None:
    for path, digest in _digests(given).items():
        if recorded.get(path, digest) != digest:
            raise InputError(
                f"{path} has changed since the recorded run, which cannot be repeated. "
                "To run its settings on the file as it is now, name it again by a flag."
            )


def _table(key: str, words: list[str], recipe: Any) -> dict[str, Any]:
    """Lay flags such as `a=1` and `KNN.a=2` over a recipe's table."""
    table = deepcopy(dict(recipe)) if isinstance(recipe, Mapping) else {}
    scoped = [own for own in table.values() if isinstance(own, dict)]
    for word in sorted(words, key=lambda word: "." in word.partition("=")[0]):
        name, equals, text = word.partition("=")
        if not equals:
            raise InputError(f"Write each of the {key} as NAME=VALUE, not as {word!r}.")
        model, _, name = name.strip().rpartition("." if key == "params" else "\0")
        try:
            value = json.loads(text.lower().replace("none", "null"))
        except ValueError:
            value = text
        if not model:
            # The recipe's value for one model would otherwise outrank this flag.
            for own in scoped:
                own.pop(name, None)
        (table.setdefault(model, {}) if model else table)[name] = value
    return table
