"""What a forecast returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Rule
from aita_obs.predictors import (
    auc,
    auc_gain_interval,
    auc_interval,
    best_threshold,
    precision_recall,
    simple_rules,
)
from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import Chart, Document
from aita_obs.research._record import run_record
from aita_obs.research.forecasting._document import describe, probability_chart
from aita_obs.research.forecasting._split_fit import SplitFit

RELIABLE_POSITIVES = 30
# A backtest repeats the notes of a Series. It cannot shift this one itself: the note
# would outlive a shift of the user's own, and a second one would look ahead.
_ONE_BAR_LATE = (
    "These scores come from a forecast's probabilities, which are indexed by the bar "
    "predicted: unless you moved them to the bar before, they trade one bar late. Pass "
    "the forecast itself, or dataclasses.replace(forecast, probabilities=...)."
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Forecast(Reportable):
    """A classifier's record on the last 20% of bars. `backtest` can trade it.

    Every figure is computed from `probabilities`, so it follows them through
    `dataclasses.replace`.

    Attributes
    ----------
    probabilities : Series
        Calibrated, and indexed by the bar predicted.
    outcomes : Series
        Those bars' labels. Where one is NaN, the bar counts in no figure.
    threshold : float
        The probability above which alarms had the best F1 on the end of training.
    """

    name: str
    target: str
    mode: str
    probabilities: pd.Series
    outcomes: pd.Series
    threshold: float
    features: tuple[str, ...]
    training_bars: int
    training_positives: int
    simulated: bool
    notes: tuple[str, ...]
    origin: SplitFit

    def __post_init__(self) -> None:
        checked = _checked(self.probabilities, self.outcomes.index)
        object.__setattr__(self, "probabilities", checked)

    @property
    def verified(self) -> bool:
        """False if it rests on the user's own features or probabilities."""
        own = self.probabilities.equals(self.origin.probabilities)
        return bool(own and self.origin.test.table.kind != "supplied")

    @cached_property
    def auc(self) -> float:
        """The area under the ROC curve: 0.5 is chance."""
        return auc(*self._scored)

    @cached_property
    def auc_interval(self) -> tuple[float, float]:
        """A 95% block-bootstrap interval."""
        return auc_interval(*self._scored, self._seed)

    @cached_property
    def average_precision(self) -> float:
        """The area under the precision-recall curve; chance is the anomalies' share."""
        from sklearn.metrics import average_precision_score

        return (
            float(average_precision_score(*self._scored)) if self.positives else np.nan
        )

    @property
    def positives(self) -> int:
        """The anomalies among the bars scored. Under 30, the figures are unreliable."""
        return int(self._scored[0].sum())

    @cached_property
    def baselines(self) -> Mapping[str, float]:
        """AUCs to set `auc` against, each NaN where it does not apply.

        "rule" is that of `rule`. "volatility" ranks by the deviation of the last 30
        returns alone. "mirrored" is that of these probabilities for the same label on
        rallies. "condition" ranks by MR's momentum condition alone, which is known in
        advance.
        """
        scores = self._baseline_scores
        outcomes = self.outcomes.where(self._aligned.notna())
        return {
            "rule": auc(self._scored[0], self._strongest_rule[1]),
            "volatility": auc(*_known(outcomes, scores["volatility"])),
            "mirrored": auc(*_known(scores["mirrored"], self._aligned)),
            "condition": auc(*_known(outcomes, scores["condition"])),
        }

    @property
    def rule(self) -> str:
        """The rule that needs no fitting and has the highest AUC on the test bars."""
        return self._strongest_rule[0]

    @cached_property
    def gain_interval(self) -> tuple[float, float]:
        """A 95% interval of the AUC less that of `rule`, from the same resamples."""
        return auc_gain_interval(*self._scored, self._strongest_rule[1], self._seed)

    @property
    def has_skill(self) -> bool:
        """Whether, on enough anomalies, it clearly beats both chance and `rule`."""
        clear = self.auc_interval[0] > 0.5 and self.gain_interval[0] > 0
        return clear and self.positives >= RELIABLE_POSITIVES

    @cached_property
    def alarms(self) -> pd.DataFrame:
        """Precision, recall and F1 at `threshold`, and at the paper's own.

        The paper's has the best F1 on the test bars themselves, so it uses the future.
        """
        outcomes, scores = self._scored
        hindsight = best_threshold(outcomes, scores) if self.positives else np.nan
        levels = {"end of training": self.threshold, "test bars": hindsight}
        rows = {
            where: {
                "threshold": level,
                **precision_recall(outcomes, scores > level),
                "uses_future": where == "test bars",
            }
            for where, level in levels.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("chosen on")

    @property
    def precision(self) -> float:
        return float(self.alarms["precision"].iloc[0])

    @property
    def recall(self) -> float:
        return float(self.alarms["recall"].iloc[0])

    @property
    def f1(self) -> float:
        return float(self.alarms["f1"].iloc[0])

    @property
    def summary(self) -> Mapping[str, Any]:
        """The figures as one flat row. Keys that begin "paper_" use the future."""
        honest, paper = self.alarms.drop(columns="uses_future").to_dict("records")
        return {
            "model": self.name,
            "target": self.target,
            "classifier": self.origin.predictor.classifier.name,
            "features": self.origin.test.table.kind,
            "mode": self.mode,
            "horizon": self.origin.predictor.horizon,
            "uses_future": False if self.verified else None,
            "suspected_look_ahead": self.origin.foresight is not None,
            "simulated": self.simulated,
            "training_bars": self.training_bars,
            "training_positives": self.training_positives,
            "bars": len(self._scored[0]),
            "positives": self.positives,
            "reliable": self.positives >= RELIABLE_POSITIVES,
            "auc": self.auc,
            "auc_low": self.auc_interval[0],
            "auc_high": self.auc_interval[1],
            "average_precision": self.average_precision,
            **{f"{name}_auc": value for name, value in self.baselines.items()},
            "rule": self.rule,
            "gain_low": self.gain_interval[0],
            "gain_high": self.gain_interval[1],
            "has_skill": self.has_skill,
            **honest,
            **{f"paper_{name}": value for name, value in paper.items()},
        }

    def importance(self, repeats: int = 3) -> pd.Series:
        """Return the AUC lost when each feature is shuffled, largest first.

        It is measured on every test anomaly and up to 4,000 ordinary test bars.
        """
        repeats = Rule(int, "", least=1).check("repeats", repeats)
        lost = pd.Series(self.origin.importance(repeats), name="auc_lost")
        return lost.sort_values(ascending=False, kind="stable")

    def document(self) -> Document:
        source = self.origin.moves.bars.metadata.source
        leak = self.origin.foresight
        return describe(self.summary, self.alarms, self._bars, source, self.notes, leak)

    def _chart(self) -> Chart:
        return probability_chart(self._bars, self.threshold)

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        model = self.origin.predictor
        made = {"model": self.name, "horizon": model.horizon, "mode": self.mode}
        made |= {"features": self.origin.test.table.kind, **asdict(model.rules)}
        made |= recipe or {}
        moves = self.origin.moves
        record = run_record(moves.bars, moves.settings.updated(seed=self._seed), made)
        marks = {"simulated": True} if self.simulated else {}
        tables = {
            "summary": pd.DataFrame([self.summary]),
            "probabilities": self._bars.reset_index().assign(**marks),
        }
        return Files(label=self.name, record=record, tables=tables)

    @property
    def _seed(self) -> int:
        return self.origin.predictor.seed or 0

    @cached_property
    def _baseline_scores(self) -> pd.DataFrame:
        return self.origin.baselines()

    @cached_property
    def _strongest_rule(self) -> tuple[str, np.ndarray]:
        """Its name, and its scores of the bars that count."""
        counted = (self.outcomes.notna() & self._aligned.notna()).to_numpy()
        volatility = np.nan_to_num(self._baseline_scores["volatility"].to_numpy())
        rules = simple_rules(self.origin.test) | {"recent volatility": volatility}
        name = max(rules, key=lambda name: auc(self._scored[0], rules[name][counted]))
        return name, rules[name][counted]

    @cached_property
    def _aligned(self) -> pd.Series:
        return self.probabilities.reindex(self.outcomes.index)

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        return _known(self.outcomes, self._aligned)

    @property
    def _bars(self) -> pd.DataFrame:
        return pd.DataFrame({"probability": self._aligned, "anomaly": self.outcomes})


def _known(labels: pd.Series, scores: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    known = (labels.notna() & scores.notna()).to_numpy()
    return labels.to_numpy()[known] == 1, scores.to_numpy()[known]


def _checked(probabilities: Any, index: pd.DatetimeIndex) -> pd.Series:
    try:
        if not isinstance(probabilities, pd.Series):
            probabilities = pd.Series(probabilities, index)
        probabilities = probabilities.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"probabilities must be a number for each bar: {error}."
        ) from None
    times = probabilities.index
    if not isinstance(times, pd.DatetimeIndex) or not times.is_unique:
        raise InputError(
            "probabilities must be indexed by the bar predicted, each time once."
        )
    if not np.isfinite(probabilities).any():
        raise InputError("probabilities is empty or all NaN. Supply some values.")
    times = times.tz_convert("UTC") if times.tz else times.tz_localize("UTC")
    finite = np.isfinite(probabilities.to_numpy())
    checked = probabilities.set_axis(times).where(finite).sort_index()
    checked.attrs["notes"] = [_ONE_BAR_LATE]
    return checked
