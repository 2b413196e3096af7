"""What a command was asked to do: its flags laid over its recipe."""

import json
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from aita_obs.cli._flags import Flags, Options
from aita_obs.cli._options import FILES, INSTRUMENTS, OUTPUT, PARALLEL, READING
from aita_obs.cli._recipe import DIGESTS, RECORD, as_list, read_recipe
from aita_obs.cli._repeat import EarlierRun, digest_of, files_of, refuse_changed
from aita_obs.cli._trust import refuse_code
from aita_obs.core import InputError, Settings

_SEVERAL_MARKETS = ("markets", "universe", "pair")
MARKET_KEYS = (*FILES, *_SEVERAL_MARKETS)
# A flag from one of these replaces all of that kind in a recipe.
_KINDS = (("model", "scores", "positions"), ("percentile", "percentiles"))
# A recipe gives these as tables, and flags as NAME=VALUE.
_TABLES = ("params", "percentiles")


@dataclass(frozen=True)
class Job:
    """A command's work.

    Attributes
    ----------
    given : mapping
        The values of the flags and the recipe, by keyword.
    earlier : EarlierRun or None
        The record of a run to repeat.
    fingerprints_bars : bool
        Whether the command's record holds a fingerprint of a single market's bars.
    """

    given: Mapping[str, Any]
    earlier: EarlierRun | None = None
    fingerprints_bars: bool = True

    @classmethod
    def of(cls, options: Options, flags: Flags) -> "Job":
        """Take a command's options. The names of its flags are also its recipe keys."""
        keys = {k: flags[k] for k in flags if k != "strategy" and k not in OUTPUT}
        typed = {key: options[key] for key in keys if key in options}
        if "strategy" not in options:
            return cls(_laid_over(typed, {}))
        path = options["strategy"]
        recipe = read_recipe(path, keys)
        record, digests = recipe.pop(RECORD, None), recipe.pop(DIGESTS, {})
        kept = {key: recipe[key] for key in recipe if key not in _replaced_by(typed)}
        refuse_code(_not_overridden(kept, typed), path)
        given = _laid_over(typed, kept)
        refuse_changed({k: kept[k] for k in kept if k not in typed}, digests)
        if not record or _asks_for_other_bars(typed, record):
            return cls(given)
        return cls(given, EarlierRun(record, path, typed.keys() <= PARALLEL.keys()))

    @property
    def settings(self) -> Settings:
        given = self.only(Settings.rules())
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
        words = as_list(self.given.get("features"))
        names = [name.strip() for word in words for name in str(word).split(",")]
        return names[0] if len(names) == 1 else names or None

    @property
    def percentiles(self) -> Mapping[str, float] | None:
        return self.given.get("percentiles")

    @property
    def parallel(self) -> dict[str, Any]:
        return self.only(PARALLEL)

    @property
    def has_data(self) -> bool:
        return bool(files_of(self.given).keys() & {*MARKET_KEYS, "ticks"})

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """The keys beyond the settings, with absolute paths and their files' hashes."""
        keys = {k: v for k, v in self.given.items() if k not in Settings.rules()}
        files = {k: [*map(Path.absolute, paths)] for k, paths in files_of(keys).items()}
        is_one_market = not files.keys() & _SEVERAL_MARKETS
        # A fingerprint of the bars stands for the files that they were made from.
        skipped = (
            (*FILES, "funding") if is_one_market and self.fingerprints_bars else ()
        )
        hashed = (path for key in files if key not in skipped for path in files[key])
        digests = {str(path): digest_of(path) for path in hashed}
        return keys | files | ({DIGESTS: digests} if digests else {})

    def only(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the values of those keys that were given."""
        return {key: self.given[key] for key in keys if key in self.given}


def _replaced_by(typed: Options) -> set[str]:
    """Return the keys of a recipe that give way to these flags."""
    replaced = {key for kind in _KINDS if typed.keys() & kind for key in kind}
    if files_of(typed).keys() & MARKET_KEYS:
        # `--data` must not be joined to the book or the funding of some other market.
        replaced |= {*MARKET_KEYS, *INSTRUMENTS}
    if typed.keys() & {"model", "scores"}:
        replaced.add("veto")
    return replaced


def _asks_for_other_bars(typed: Options, record: Mapping[str, Any]) -> bool:
    reseeds = record["data"].get("simulated") and "seed" in typed
    return bool(reseeds or typed.keys() & {*MARKET_KEYS, *READING, *INSTRUMENTS})


def _laid_over(typed: Options, recipe: Mapping[str, Any]) -> dict[str, Any]:
    given = {**recipe, **typed}
    for key in _TABLES:
        if key in typed:
            given[key] = _table(key, typed[key], recipe.get(key, {}))
        if not isinstance(recipe.get(key, {}), Mapping):
            raise InputError(f"In a recipe, {key} is a table. Head it [{key}].")
    return given


def _not_overridden(recipe: Mapping[str, Any], typed: Options) -> dict[str, Any]:
    """Return the recipe's values that take effect, less those that flags give."""
    own = {word.partition("=")[0].strip() for word in typed.get("params", ())}

    def without_own(table: Any, model: str = "") -> Any:
        if not isinstance(table, Mapping):
            return table
        return {
            key: value if model else without_own(value, key)
            for key, value in table.items()
            if key not in own and f"{model}.{key}" not in own
        }

    left = {key: value for key, value in recipe.items() if key not in typed}
    return left | {"params": without_own(recipe.get("params", {}))}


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
