"""What every detector does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from aita_obs.core import InputError, Rule, Settings, TooLittleData, choose
from aita_obs.detectors._layout import as_columns

# Beyond this, a sum of squared differences overflows.
LARGEST_VALUE = 1e140


@dataclass(frozen=True)
class Parameter:
    """A parameter's default, its rule, the words it also takes, and values to tune."""

    default: Any
    rule: Rule
    words: tuple[str, ...] = ()
    grid: tuple[Any, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if self.words and isinstance(value, str):
            return choose(name, value, self.words)
        return self.rule.check(name, value)


SEED = Parameter(None, Settings.rules()["seed"])


class Detector(ABC):
    """Learns what is usual from training rows, then scores any row by itself.

    Attributes
    ----------
    params : dict
        Every parameter's value. A `seed` of None is the run's seed, or else 0.
    training_scores : array of shape (n_rows,)
        Set by `fit`. No row counts as its own neighbour.
    has_native_rule : bool
        Whether `native_level` is defined.
    shares : str
        Detectors with the same word here reuse each other's work on equal rows.
    thread_safe : bool
        Whether several copies may fit at once.
    quick : bool
        Whether a fit is over too soon to gain from a thread.
    scale_free : bool
        Whether scores are the same for any origin and unit of each feature.
    order : "C" or "F"
        The memory layout in which `_fit` and `_score` get their rows.
    """

    parameters: ClassVar[Mapping[str, Parameter]] = {}
    has_native_rule = False
    shares = ""
    thread_safe = True
    quick = False
    scale_free = False
    order: Literal["C", "F"] = "C"

    training_scores: np.ndarray
    _n_features: int | None = None

    def __init__(self, **params: Any) -> None:
        known = {**self.parameters, "seed": SEED}
        if "random_state" in params and "seed" not in params:
            params["seed"] = params.pop("random_state")
        self._given = {}
        for spelling, value in params.items():
            name = choose(f"{self.name} parameter", spelling, known)
            self._given[name] = known[name].check(f"{self.name}'s {name}", value)
        self.params = {name: known[name].default for name in known} | self._given

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._given.items())
        return f"detector({self.name!r}{given})"

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that were passed, and not left to their defaults."""
        return dict(self._given)

    @property
    def seed(self) -> int:
        return int(self.params["seed"] or 0)

    @property
    def min_rows(self) -> int:
        """The fewest training rows that the parameters allow."""
        return 2

    def max_rows(self, n_features: int) -> float:
        """Return the most training rows that can be fitted within minutes."""
        return np.inf

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        """The values that tuning tries, for each parameter that was not given."""
        return {
            name: parameter.grid
            for name, parameter in self.parameters.items()
            if parameter.grid and name not in self._given
        }

    @property
    def reference_scores(self) -> np.ndarray:
        """The training rows' scores, as a yardstick for those of new rows."""
        return self.training_scores

    @property
    def native_level(self) -> float:
        """The score above which the fitted model's own rule sees an outlier."""
        raise NotImplementedError(f"{self.name} has no outlier rule of its own.")

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the scores should know about this fit."""
        return ()

    def varied(self, **params: Any) -> Self:
        """Return a copy to be fitted, with some parameters replaced by valid values."""
        twin = copy(self)
        twin.params, twin._n_features = self.params | params, None
        return twin

    def check_size(self, n_rows: int, n_features: int) -> None:
        """Refuse a fit that is too small to mean anything, or too large to finish."""
        if n_rows < self.min_rows:
            raise TooLittleData(
                f"{self.name} needs at least {self.min_rows} training rows, got "
                f"{n_rows}. Give it more rows, or lower its parameters."
            )
        if n_rows > (most := self.max_rows(n_features)):
            raise InputError(
                f"{self.name} fits at most {int(most):,} rows of {n_features} features "
                f"with these parameters, got {n_rows:,}: its work grows with the "
                "square of the rows. Use protocol='causal', which fits on the trailing "
                "train_bars only, or fewer rows (start and end)."
            )

    def fit(self, rows: Any) -> Self:
        """Learn from finite `rows` of shape (n_rows, n_features), as they are given."""
        rows = _as_rows(rows, self.order)
        self.check_size(*rows.shape)
        self._n_features = None
        self.training_scores = self._fit(rows)
        self._n_features = rows.shape[1]
        return self

    def score(self, rows: Any) -> np.ndarray:
        """Return a score for each row, which no other row of the batch affects."""
        if self._n_features is None:
            raise InputError(f"{self.name} is not fitted. Call fit(rows) first.")
        rows = _as_rows(rows, self.order)
        if rows.shape[1] != self._n_features:
            raise InputError(
                f"{self.name} was fitted on {self._n_features} features, got "
                f"{rows.shape[1]}. Pass rows of shape (n_rows, {self._n_features})."
            )
        return self._score(rows) if len(rows) else np.empty(0)

    @abstractmethod
    def _fit(self, rows: np.ndarray) -> np.ndarray:
        """Learn from checked rows, and return their scores."""

    @abstractmethod
    def _score(self, rows: np.ndarray) -> np.ndarray: ...


def quadratic_limit(n_features: int) -> int:
    """Return the most rows of which every pair can be measured within minutes."""
    return int(300_000 * min(1, 16 / n_features) ** 0.5)


def _as_rows(values: Any, order: Literal["C", "F"]) -> np.ndarray:
    try:
        # Read-only arrays, which pandas hands out, would compile each kernel again.
        rows = np.asarray(values, np.float64)
        rows = rows if rows.flags.writeable else rows.copy(order)
    except (TypeError, ValueError) as error:
        raise InputError(f"Rows must be a table of numbers: {error}.") from None
    if rows.ndim == 1:
        rows = rows.reshape(-1, 1)
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(f"Pass rows of shape (n_rows, n_features), not {rows.shape}.")
    rows = as_columns(rows).T if order == "F" else np.ascontiguousarray(rows)
    if not max(rows.max(initial=0), -rows.min(initial=0)) <= LARGEST_VALUE:
        raise InputError(
            f"Rows hold NaN or infinite values, or values beyond {LARGEST_VALUE:g}. "
            "Drop those rows first."
        )
    return rows
