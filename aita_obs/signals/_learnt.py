"""A model that was trained on labelled events elsewhere, and its file."""

import json
import math
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from aita_obs.core import InputError, Rule, Settings, choose, replacing, user_path
from aita_obs.features import (
    CLOCK_FEATURES,
    TRADE_FLOW_FEATURES,
    TradeFlow,
    clock_features,
)
from aita_obs.market import Bars, parse_interval, show_interval
from aita_obs.signals._bursts import FlowScorer
from aita_obs.signals._model import Model

_KIND = "aita_obs learnt model"
_FORMAT = 1
# A real model file has about a thousand.
_MAX_BYTES = 100_000
_NUMBER = Rule(float, "A number in a model file.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Learnt(Model):
    """The log-odds that an event starts on a bar, as `learn` fitted them.

    The fit saw only a sample of the ordinary bars, so the odds are too high by a
    common factor. Compare them with `threshold`.

    Attributes
    ----------
    weights : mapping of str to float
        The log-odds that one unit of each feature adds to `intercept`.
    clock_floor : float
        The least that the clock's features add together, so that an unusual time of
        day cannot hide a strong burst.
    threshold : float
        The score above which `alerts` flags a bar, unless it is given a budget.
    interval_ns : int
        The length of the bars that it learnt from, and the only one that it scores.
    validation : mapping of str to float
        The figures of `evaluate` on held-out groups, at the threshold that they chose.
    path : Path or None
        The file that it was read from.
    """

    INPUTS: ClassVar[tuple[str, ...]] = (*TRADE_FLOW_FEATURES, *CLOCK_FEATURES)

    weights: Mapping[str, float]
    intercept: float = 0.0
    clock_floor: float = 0.0
    threshold: float = 0.0
    interval_ns: int
    validation: Mapping[str, float] = field(default_factory=dict)
    path: Path | None = None

    @classmethod
    def blank(cls, features: Iterable[str], interval_ns: int) -> "Learnt":
        """Return a model of these features that is yet to be fitted."""
        return cls(weights=dict.fromkeys(features, 0.0), interval_ns=interval_ns)

    @property
    def name(self) -> str:
        return self.path.stem if self.path else "learnt"

    @property
    def verified(self) -> bool:
        """False: nothing shows that it did not learn from the bars that it scores."""
        return False

    def spell(self, params: dict[str, Any]) -> str | None:
        return str(self.path) if self.path else None

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """Pick its features from rows of `INPUTS`. An unknown one is no burst."""
        picked = rows[:, [self.INPUTS.index(name) for name in self.weights]]
        return np.where(np.isnan(picked), 0.0, picked)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """Score rows of `INPUTS`; NaN where nothing is known of the trade flow."""
        unknown = np.isnan(rows[:, : len(TRADE_FLOW_FEATURES)]).all(axis=1)
        flow = self.part(TRADE_FLOW_FEATURES, rows)
        clock = np.maximum(self.part(CLOCK_FEATURES, rows), self.clock_floor)
        return np.where(unknown, np.nan, self.intercept + flow + clock)

    def part(self, features: Collection[str], rows: np.ndarray) -> np.ndarray:
        """Return what these features add to the log-odds of rows of `INPUTS`."""
        total = np.zeros(len(rows))
        # A matrix product would round a bar's score differently in another batch.
        for name, values in zip(self.weights, self.inputs(rows).T, strict=True):
            if name in features:
                total += self.weights[name] * values
        return total

    def scorer(self, bars: Bars, settings: Settings) -> FlowScorer:
        interval = show_interval(self.interval_ns)
        if bars.metadata.interval_ns != self.interval_ns:
            raise InputError(
                f"The model {self.name} learnt from bars of {interval}, and these last "
                f"{show_interval(bars.metadata.interval_ns)}. Load them with "
                f"--interval {interval} (in Python, interval='{interval}')."
            )
        lacking = TradeFlow.lacking(bars.columns)
        if columns := sorted({lacking[n] for n in self.weights if n in lacking}):
            raise InputError(
                f"The model {self.name} needs {', '.join(columns)}, which these bars "
                "lack. Make them from trades, with --trades FILE (in Python, "
                "load(trades=FILE)), or learn from bars like these."
            )
        return FlowScorer(self._formula, tuple(self.weights), self.threshold)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model as JSON: names and numbers, with no code."""
        stored = {
            "kind": _KIND,
            "format": _FORMAT,
            "interval": show_interval(self.interval_ns),
            "intercept": self.intercept,
            "weights": dict(self.weights),
            "clock_floor": self.clock_floor,
            "threshold": self.threshold,
            "validation": {
                k: v for k, v in self.validation.items() if math.isfinite(v)
            },
        }
        target = user_path(path)
        with replacing(target) as draft:
            draft.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
        return target

    def _formula(self, flow: np.ndarray, bars: Bars) -> np.ndarray:
        clock = clock_features(bars.time, self.interval_ns)
        return self.log_odds(np.column_stack([flow, clock]))


def load_model(path: str | os.PathLike[str]) -> Learnt:
    """Read a model that `Learnt.save` wrote. Nothing in the file is ever run."""
    path = user_path(path)
    remedy = "Pass a file that the save method of a learnt model wrote."
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(_MAX_BYTES))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or stored.get("kind") != _KIND:
        raise InputError(f"{path} is not a model file, or is cut short. {remedy}")
    if stored.get("format") != _FORMAT:
        raise InputError(
            f"{path} has format {stored.get('format')!r}, and this release reads "
            f"format {_FORMAT}. Upgrade aita-obs, or learn the model again."
        )
    try:
        weights = _numbers(stored, "weights")
        return Learnt(
            weights={choose("feature", n, Learnt.INPUTS): weights[n] for n in weights},
            intercept=_NUMBER.check("intercept", stored.get("intercept")),
            clock_floor=_NUMBER.check("clock_floor", stored.get("clock_floor")),
            threshold=_NUMBER.check("threshold", stored.get("threshold")),
            interval_ns=parse_interval(str(stored.get("interval"))),
            validation=_numbers(stored, "validation"),
            path=path.absolute(),
        )
    except InputError as error:
        raise InputError(f"{path} is damaged: {error} {remedy}") from None


def _numbers(stored: Mapping[str, Any], key: str) -> dict[str, float]:
    if not isinstance(table := stored.get(key), dict):
        raise InputError(f"it has no table of {key}.")
    return {name: _NUMBER.check(name, value) for name, value in table.items()}
