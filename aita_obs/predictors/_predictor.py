"""What to predict, and how: a model not yet bound to any bars."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Rule, Settings, choose
from aita_obs.predictors._classifiers import Classifier
from aita_obs.predictors._features import FEATURE_SETS
from aita_obs.predictors._labels import TARGETS, LabelRules
from aita_obs.predictors._own_labels import Estimator, LabelPredictor

TRAIN_BARS = 60_480
# Against all 60,480 rows, this halves the time of a walk-forward run, and costs it
# 0.002 of AUC or less on real minute bars.
_SIZE_ROWS_FOR_MANY_FITS = 15_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Predictor:
    """A classifier and its target. `predictor` makes one, and explains most fields.

    Attributes
    ----------
    size_rows : int
        The most rows that the extended features' regressions learn from. The default
        is ample for some seventy weights, and bounds the copy that they need.
    """

    classifier: Classifier
    target: str
    rules: LabelRules
    features: str | pd.DataFrame | None = None
    other: Any = None
    horizon: int = 1
    train_bars: int = TRAIN_BARS
    seed: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    size_rows: int = 120_000

    @property
    def name(self) -> str:
        return f"{self.classifier.name}:{self.target}"

    @property
    def compares_listings(self) -> bool:
        """Whether a second listing bears on the target."""
        return self.target in ("CV", "ANY")

    def ignored(self, extended: bool, paired: bool) -> tuple[str, ...]:
        """Name what was given and has no bearing on the target, in a note."""
        waits = self.rules.delay(self.target) > 0
        used = {"n": extended or self.target != "POT", "K": waits, "c": waits}
        names = [
            name
            for name, needed in used.items()
            if not needed and getattr(self.rules, name) != getattr(LabelRules, name)
        ]
        if paired and not self.compares_listings:
            names.insert(0, "the second listing (only CV and ANY use one)")
        return (f"No effect on {self.name}: {', '.join(names)}.",) if names else ()

    def for_many_fits(self) -> "Predictor":
        """Return one that samples its rows, so a fit's time hardly grows with them."""
        return replace(
            self,
            classifier=self.classifier.for_many_fits(),
            size_rows=_SIZE_ROWS_FOR_MANY_FITS,
        )

    def keywords(self) -> dict[str, Any] | None:
        """Return the keywords that make it from its name; None if a file cannot."""
        has_data = self.other is not None or isinstance(self.features, pd.DataFrame)
        if has_data or not self.classifier.built_in:
            return None
        own = ("features", "horizon", "train_bars", "seed")
        values = asdict(self.rules) | {name: getattr(self, name) for name in own}
        defaults = asdict(LabelRules()) | {key: getattr(Predictor, key) for key in own}
        changed = {key: v for key, v in values.items() if v != defaults[key]}
        given = changed | dict(self.parameters)
        plain = all(isinstance(v, str | int | float | None) for v in given.values())
        return given if plain else None

    def __repr__(self) -> str:
        return f"Predictor({self.name})"


def predictor(
    model: Any,
    *,
    target: Any = None,
    features: Any = None,
    other: Any = None,
    horizon: int = 1,
    p: float = LabelRules.p,
    n: int = LabelRules.n,
    K: int = LabelRules.K,
    c: float = LabelRules.c,
    train_bars: int = TRAIN_BARS,
    seed: int | None = None,
    **parameters: Any,
) -> Predictor | LabelPredictor:
    """Return a model that is refitted walk-forward, and whose prediction is its score.

    Parameters
    ----------
    model : str, estimator or (classifier, str)
        "CLASSIFIER:TARGET", such as "LightGBM:POT", or any scikit-learn classifier
        with its target. With `target`, a classifier's name, a classifier or a
        regressor.
    target : str or function, optional
        For one of the ETP paper's anomalies, the score is the probability that the
        next bar is one. A function takes the bar table and returns each bar's label,
        and the score is the label that is expected for the bar.
    features : {"paper", "extended"} or DataFrame, optional
        By default those given to `backtest`, or else the paper's. With labels of your
        own it may also be a function of the bars, which is refused if it looks ahead.
    other : DataFrame or path, optional
        The second listing, for CV and ANY. By default that given to `backtest`.
    horizon : int
        Features end this many bars before the bar predicted. A label of your own is
        known this many bars after its bar, and no fit sees it sooner.
    p, n, K, c
        The labels' parameters, as in `labels`.
    train_bars : int
        Trailing bars that each walk-forward fit learns from.
    seed : int, optional
        By default the run's.
    **parameters
        Set on the estimator, such as `n_estimators=200`.
    """
    shared: dict[str, Any] = {
        "horizon": Rule(int, "", least=1).check("horizon", horizon),
        "train_bars": Rule(int, "", least=2).check("train_bars", train_bars),
        "seed": None if seed is None else Settings.rules()["seed"].check("seed", seed),
    }
    rules = LabelRules(p=p, n=n, K=K, c=c)
    if callable(target):
        if other is not None or rules != LabelRules():
            raise InputError(
                "other, p, n, K and c would be ignored: they define the built-in "
                "targets, and a target function makes its own labels. Leave them out."
            )
        return LabelPredictor(
            estimator=Estimator.of(model, parameters),
            target=target,
            features=features if callable(features) else checked_features(features),
            **shared,
        )
    if not isinstance(target, str | None):
        raise InputError(
            f"target must be one of {', '.join(TARGETS)} or a function of the bars, "
            f"got a {type(target).__name__}. Only a function can be checked for how "
            "far ahead its labels look."
        )
    parts = model.split(":") if isinstance(model, str) else model
    parts = parts if target is None else (model, target)
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise InputError(
            f"A predictor is an estimator and a target, got {model!r}. Write it as "
            "'LightGBM:POT', or as predictor(estimator, target='POT' or a function)."
        )
    return Predictor(
        target=choose("target", parts[1], TARGETS),
        rules=rules,
        features=checked_features(features),
        other=other,
        classifier=Classifier.of(parts[0], parameters),
        parameters=parameters,
        **shared,
    )


def checked_features(features: Any) -> str | pd.DataFrame | None:
    if isinstance(features, pd.DataFrame | pd.Series):
        return pd.DataFrame(features)
    if isinstance(features, str):
        return choose("feature set", features, FEATURE_SETS)
    if features is None:
        return None
    raise InputError(
        "A predictor's features are 'paper', 'extended' or a DataFrame indexed by "
        f"time, got a {type(features).__name__}."
    )
