"""Every classifier on every target (Tables 4 and 5)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aita_obs.core import TooLittleData
from aita_obs.features import SESSION_WARM_UP_BARS
from aita_obs.predictors import MODES
from aita_obs.research.forecasting import Listing
from aita_obs.studies.etp._tables import Tables

TOP_FEATURES = 5
_SHUFFLES = 2


@dataclass(frozen=True)
class Trial:
    instrument: str
    target: str
    classifier: str
    mode: str
    horizon: int = 1


def trials(
    targets: Mapping[str, Sequence[str]], classifiers: Sequence[str]
) -> Iterator[Trial]:
    """Yield Table 4's fits, and LR's at the paper's literal horizon of two bars."""
    for name in targets:
        for target in targets[name]:
            for classifier in classifiers:
                yield from (Trial(name, target, classifier, mode) for mode in MODES)
                if classifier == "LR":
                    yield Trial(name, target, classifier, "cumulative", horizon=2)


def run_trial(listing: Listing, trial: Trial, seed: int) -> Tables:
    tables, name = Tables(), trial.instrument
    sessions = np.unique(listing.moves.session, return_counts=True)[1]
    both_modes = bool(sessions.max() > SESSION_WARM_UP_BARS)
    if trial.mode == "session" and not both_modes:
        reason = (
            f"They begin after a session's first {SESSION_WARM_UP_BARS} returns, and "
            "no session has more. Give shorter bars."
        )
        tables.unsupported("Forecasts with session features", name, reason)
        return tables
    try:
        forecast = listing.forecast(
            trial.target,
            trial.classifier,
            mode=trial.mode,
            horizon=trial.horizon,
            same_bars=both_modes,
            seed=seed,
        )
    except TooLittleData as error:
        # The same shortage stops every classifier, and is said once for all.
        reason = str(error).replace(f"{trial.classifier}:{trial.target}", trial.target)
        tables.unsupported(
            f"{trial.target} forecasts with {trial.mode} features", name, reason
        )
        return tables
    tables.add("forecasts", instrument=name, **forecast.summary)
    if (trial.classifier, trial.mode) == ("RF", "cumulative"):
        lost = forecast.importance(_SHUFFLES).rename_axis("feature").reset_index()
        lost["rank"] = range(1, len(lost) + 1)
        lost["reliable"] = forecast.summary["reliable"]
        tables.extend("importance", lost, instrument=name, target=trial.target)
    return tables


def top_features(importance: pd.DataFrame) -> pd.DataFrame:
    """Count the instruments on which each feature is among a target's first five."""
    # A feature whose shuffling loses nothing is not important, whatever its rank.
    top = importance[
        (importance["rank"] <= TOP_FEATURES) & (importance["auc_lost"] > 0)
    ]
    order = {target: at for at, target in enumerate(importance["target"].unique())}
    return (
        top.groupby(["target", "feature"])
        .agg(
            instruments=("auc_lost", "size"),
            mean_auc_lost=("auc_lost", "mean"),
            reliable=("reliable", "all"),
        )
        .reset_index()
        .sort_values(["instruments", "mean_auc_lost"], ascending=False)
        .sort_values("target", key=lambda names: names.map(order), kind="stable")
        .reset_index(drop=True)
    )
