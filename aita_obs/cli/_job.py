"""What a command was asked to do: its flags laid over its recipe."""

import json
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aita_obs.cli._options import FILES, OUTPUT, PARALLEL, READING
from aita_obs.cli._recipe import DIGESTS, PATH_KEYS, RECORD, listed, read_recipe
from aita_obs.cli._repeat import Recorded, file_digests, refuse_changed
from aita_obs.cli._trust import refuse_code
from aita_obs.core import InputError, Settings

if TYPE_CHECKING:
    import pandas as pd

    from aita_obs.market import Pair, Universe
    from aita_obs.market.ticks import Ticks
    from aita_obs.research import Loaded

_DATA = (*FILES, "markets", "universe", "pair")
# A flag from one of these replaces all of that kind in a recipe: `--data` must not be
# joined to the book of some other market.
_KINDS = (_DATA, ("model", "scores", "positions"), ("percentile", "percentiles"))
# A recipe gives these as tables, and flags as NAME=VALUE.
_TABLES = ("params", "percentiles")


@dataclass(frozen=True)
class Job:
    """The values that were given, by keyword, and the record of a run to repeat."""

    given: Mapping[str, Any]
    recorded: Recorded | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Job":
        """Take a command's `**options`, whose names are also its recipe keys."""
        keys = [key for key in options if key != "strategy" and key not in OUTPUT]
        flags = {key: options[key] for key in keys if options[key] is not None}
        recipe = read_recipe(path, keys) if (path := options.get("strategy")) else {}
        recorded, digests = recipe.pop(RECORD, None), recipe.pop(DIGESTS, {})
        # These flags ask for other bars than the recorded ones.
        reseeds = recorded and recorded["data"].get("simulated") and "seed" in flags
        if reseeds or flags.keys() & {*_DATA, *READING, "funding", "hedge", "ticks"}:
            recorded = None
        replaced = {key for kind in _KINDS if flags.keys() & kind for key in kind}
        if flags.keys() & _DATA:
            replaced |= {"funding", "hedge", "ticks"}
        if flags.keys() & {"model", "scores"}:
            replaced.add("veto")
        kept = {key: recipe[key] for key in recipe if key not in replaced}
        if path:
            refuse_code(_not_overridden(kept, flags), path)
        for key in flags.keys() & _TABLES:
            flags[key] = _table(key, flags[key], kept.get(key, {}))
        for key in kept.keys() & _TABLES:
            if not isinstance(kept[key], Mapping):
                raise InputError(f"In a recipe, {key} is a table. Head it [{key}].")
        if digests:
            refuse_changed({k: kept[k] for k in kept if k not in flags}, digests)
        exactly = flags.keys() <= PARALLEL.keys()
        return cls(
            kept | flags,
            Recorded(recorded, path, exactly) if recorded and path else None,
        )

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
        words = listed(self.given.get("features"))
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
        return bool(self.only((*_DATA, "ticks")))

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """The keys beyond the settings, with paths that work from any folder."""
        keys = {
            key: [path.absolute() for path in value] if key in PATH_KEYS else value
            for key, value in self.given.items()
            if key not in Settings.rules()
        }
        return keys | ({DIGESTS: digests} if (digests := file_digests(keys)) else {})

    def only(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the values of those keys that were given."""
        return {key: self.given[key] for key in keys if key in self.given}

    def market(self) -> "Loaded":
        """Load the data or, if there is none, simulate it."""
        if "hedge" in self.given and "pair" not in self.given:
            raise InputError("--hedge is for a pair. Leave it out, or pass --pair A B.")
        if self.given.keys() & {"universe", "pair"}:
            # The hashes of their files stand in for a fingerprint.
            return self._with_ticks(self._instruments)
        table = self._loaded()
        if self.recorded:
            self.recorded.check_bars(table, self.has_data)
        return self._with_ticks(table)

    def _with_ticks(self, market: "Loaded") -> "Loaded":
        if "ticks" not in self.given:
            return market
        from aita_obs.research import loaded

        return loaded(market, self._ticks)

    @cached_property
    def _ticks(self) -> "Ticks":
        from aita_obs.market.ticks import load_ticks

        # What is said of the bars' headers does not hold for another file's.
        own = () if self.only(_DATA) else ("columns",)
        keywords = self.only(("symbol", "timezone", "dates", *own))
        return load_ticks(self.given["ticks"], **keywords)

    @cached_property
    def _instruments(self) -> "Universe | Pair":
        from aita_obs.market import pair, universe

        if len(kinds := self.only(_DATA)) > 1:
            raise InputError(
                f"--{' and --'.join(kinds)} each give the market. Keep one of them."
            )
        keywords = self.only((*READING, "funding", "hedge"))
        if "universe" in self.given:
            return universe(self.given["universe"], **keywords)
        if len(legs := self.given["pair"]) != 2:
            raise InputError(f"A pair is two files, not {len(legs)}. Pass --pair A B.")
        return pair(legs[0], legs[1], **keywords)

    def _loaded(self) -> "pd.DataFrame":
        from aita_obs.market import load, simulate

        keywords = self.only((*READING, "funding"))
        if "ticks" in self.given and not self.only(_DATA):
            return load(self._ticks, **keywords)
        if self.has_data:
            ticks = self.only(("book", "trades"))
            return load(*self.given.get("data", ()), **ticks, **keywords)
        for key in self.only(("scores", "positions")):
            raise InputError(
                f"Your {key} need the bars that they were made for. Pass --data FILE."
            )
        return load(simulate(seed=self.settings.seed), **keywords)

    def other(self) -> "pd.DataFrame | None":
        """Load the second listing, or simulate it where a predictor needs one."""
        from aita_obs.market import load, simulation

        if "other" in self.given:
            # What is said of one file's headers or symbol does not hold for another's.
            shared = self.only(("interval", "timezone", "stamps", "dates"))
            return load(*self.given["other"], **shared)
        names = " ".join(map(str, listed(self.given.get("model")))).upper()
        if not self.has_data and (":CV" in names or ":ANY" in names):
            return load(simulation(seed=self.settings.seed).other, **self.only(READING))
        return None

    def models(self, default: str = "EC") -> list[Any]:
        """Build the named models, supplied scores, their ensembles and positions."""
        from aita_obs.research import build_all, ensemble, positions

        scores, weights = self._supplied("scores"), self._supplied("positions")
        names, veto_names = (
            [str(name) for name in listed(self.given.get(key))]
            for key in ("model", "veto")
        )
        if veto_names and not weights:
            raise InputError(
                "--veto filters a strategy of your own. Pass its --positions FILE, or "
                "trade the model itself with --model."
            )
        names = names or ([] if scores or weights else [default])
        # They are built together, since a parameter goes to all models that have it.
        built = build_all([*names, *veto_names], self.given.get("params", {}))
        n_models = len(build_all(names, {})) if veto_names else len(built)
        models = [*built[:n_models], *scores]
        vetoes: list[Any] = [*built[n_models:]] or [None]
        return [
            *models,
            *(ensemble(models, rule) for rule in listed(self.given.get("ensemble"))),
            *(positions(each, veto) for each in weights for veto in vetoes),
        ]

    def _supplied(self, key: str) -> list[Any]:
        """Read the files of scores or of positions."""
        from aita_obs.market import Universe, load_scores

        keywords, paths = self.only(("timezone", "dates")), self.given.get(key, ())
        if paths and "universe" in self.given:
            assert isinstance(self._instruments, Universe)
            keywords["instruments"] = list(self._instruments)
        return [load_scores(path, **keywords) for path in paths]


def _not_overridden(
    recipe: Mapping[str, Any], flags: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the recipe's values that take effect, less those that flags give."""
    own = {word.partition("=")[0].strip() for word in flags.get("params", ())}

    def without_own(table: Any, model: str = "") -> Any:
        if not isinstance(table, Mapping):
            return table
        return {
            key: value if model else without_own(value, key)
            for key, value in table.items()
            if key not in own and f"{model}.{key}" not in own
        }

    left = {key: value for key, value in recipe.items() if key not in flags}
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
