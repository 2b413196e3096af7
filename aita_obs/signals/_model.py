"""What a model is. Whatever the user passes becomes one of these, once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pandas as pd

from aita_obs.core import Settings
from aita_obs.features import Features
from aita_obs.market import Bars
from aita_obs.signals._scorer import Scorer


class WarmUp(NamedTuple):
    """How many bars come before a model's first threshold, and the settings why."""

    bars: int
    settings: tuple[str, ...]


@dataclass(frozen=True)
class BoundModel:
    """A model's scorer for one instrument, with all that a result says of the model.

    The attributes are those of `Model` and `Scorer`. `recipe` holds the recipe keys
    that make the model again.
    """

    name: str
    scorer: Scorer
    verified: bool = True
    notes: tuple[str, ...] = ()
    features: Features | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    supplied: bool = False
    predicts_falls: bool = False
    has_veto: bool = False
    warm_up: WarmUp | None = None


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A way to score bars. It holds no state, so one serves any number of runs.

    A new kind of model defines `name` and `scorer`, and overrides whatever else
    applies to it.

    Attributes
    ----------
    features, other : optional
        The run's `features` and its second listing, if this model has a use for them.
    """

    features: Any = field(default=None, kw_only=True, repr=False)
    other: Any = field(default=None, kw_only=True, repr=False)

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        """Check that the model can run on `bars`, and return a new scorer for them."""

    def bind(self, bars: Bars, settings: Settings) -> BoundModel:
        """Set the model up for one instrument."""
        scorer = self.scorer(bars, settings)
        return BoundModel(
            name=self.name,
            scorer=scorer,
            verified=self.verified,
            notes=scorer.notes,
            features=scorer.features,
            recipe=recipe_of({self.name: self}),
            supplied=self.supplied,
            predicts_falls=self.predicts_falls,
            has_veto=self.has_veto,
            warm_up=self.warm_up(settings),
        )

    def with_inputs(self, features: Any, other: Any) -> Self:
        """Return a model that holds those of the two that it has a use for."""
        return self

    def for_instrument(self, name: str) -> Self:
        """Return the model that scores this instrument of a universe."""
        return self

    def for_pair(self, first: Bars, second: Bars) -> Self:
        """Return the model that scores the ratio of these two legs."""
        return self

    @property
    def features_in_use(self) -> Any:
        """The run's `features`, unless the model was made with some of its own."""
        return self.features

    @property
    def verified(self) -> bool:
        """False where it rests on the user's data, which may hold the future."""
        return not is_table(self.features_in_use)

    @property
    def supplied(self) -> bool:
        """Whether it holds any data or code of the user's own."""
        return not self.verified

    @property
    def predicts_falls(self) -> bool:
        """Whether a high score says that the price will fall."""
        return False

    @property
    def has_veto(self) -> bool:
        """Whether its flags close positions, and do not open them."""
        return False

    @property
    def optional_settings(self) -> frozenset[str]:
        """Those of `tune`, `score_stamps` and `veto_bars` that it honours."""
        return frozenset({"score_stamps"} if is_table(self.features_in_use) else ())

    @property
    def scoring_settings(self) -> tuple[str, ...]:
        """The trading settings that change its scores."""
        return ()

    def warm_up(self, settings: Settings) -> WarmUp:
        """Return the fewest bars that come before its first causal threshold."""
        return WarmUp(settings.scores_before_threshold, ("min_scores",))

    def spell(self, params: dict[str, Any]) -> str | None:
        """Return the name by which a recipe builds it, or None if there is none.

        Its parameters are added to `params`, under the name of the model they are for.
        """
        return None

    def describe(self, label: str) -> str:
        """Name it in a record that cannot rebuild it, given its label in the run."""
        return label


def is_table(features: Any) -> bool:
    return isinstance(features, pd.DataFrame | pd.Series)


def recipe_of(models: Mapping[str, Model]) -> dict[str, Any]:
    """Return the recipe keys that make these models again.

    What no recipe can spell is listed under `python_only`.
    """
    params: dict[str, Any] = {}
    names, lost = [], []
    for label, model in models.items():
        name = model.spell(params)
        names.append(name or label)
        if name is None:
            lost.append(f"the model {model.describe(label)}")
    recipe: dict[str, Any] = {"model": names[0] if len(names) == 1 else names}
    if given := {name: values for name, values in params.items() if values}:
        recipe["params"] = given
    features = next(
        (m.features for m in models.values() if m.features is not None), None
    )
    if is_table(features):
        lost.append("a table of features")
    elif features is not None:
        recipe["features"] = features
    if any(model.other is not None for model in models.values()):
        lost.append("a second listing")
    return recipe | ({"python_only": lost} if lost else {})
