"""What a command was asked to do: its flags laid over its recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from aita_obs.cli._options import FILES, OUTPUT, READING
from aita_obs.cli._recipe import PATH_KEYS, listed, read_recipe
from aita_obs.core import InputError, Settings

if TYPE_CHECKING:
    import pandas as pd

# A flag from one of these replaces all of that kind in a recipe: `--data` must not be
# joined to the book of some other market.
_KINDS = (tuple(FILES), ("model", "scores"))


@dataclass(frozen=True)
class Job:
    """The values that were given, by keyword."""

    given: Mapping[str, Any]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Job":
        """Take a command's `**options`, whose names are also its recipe keys."""
        keys = [key for key in options if key != "strategy" and key not in OUTPUT]
        flags = {key: options[key] for key in keys if options[key] is not None}
        recipe = read_recipe(path, keys) if (path := options.get("strategy")) else {}
        replaced = {key for kind in _KINDS if flags.keys() & kind for key in kind}
        return cls({key: recipe[key] for key in recipe if key not in replaced} | flags)

    @property
    def settings(self) -> Settings:
        return Settings(**self._only(Settings.rules()))

    @property
    def features(self) -> list[str] | None:
        words = listed(self.given.get("features"))
        return [name for word in words for name in str(word).split(",")] or None

    @property
    def has_data(self) -> bool:
        return bool(self._only(FILES))

    @property
    def recipe(self) -> dict[str, Any]:
        """The keys beyond the settings, with paths that work from any folder."""
        return {
            key: [path.absolute() for path in value] if key in PATH_KEYS else value
            for key, value in self.given.items()
            if key not in Settings.rules()
        }

    def market(self) -> "pd.DataFrame":
        """Load the data or, if there is none, simulate it."""
        from aita_obs.market import load, simulate

        if self.has_data:
            ticks = self._only(("book", "trades"))
            return load(*self.given.get("data", ()), **ticks, **self._only(READING))
        if "scores" in self.given:
            raise InputError(
                "Your scores need the bars that they were made for. Pass --data FILE."
            )
        return load(simulate(seed=self.settings.seed), **self._only(READING))

    def models(self) -> list[Any]:
        """Return the models that were named, then the supplied scores."""
        from aita_obs.market import load_scores

        names = [str(name) for name in listed(self.given.get("model"))]
        return [*names, *map(load_scores, self.given.get("scores", ()))] or ["EC"]

    def _only(self, keys: Any) -> dict[str, Any]:
        return {key: self.given[key] for key in keys if key in self.given}
