"""Table 1 put to the test: which detector finds which planted anomaly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Progress, Settings
from aita_obs.features import ORDER_FLOW_FEATURES
from aita_obs.market import load, simulation
from aita_obs.market.ticks import simulate_ticks
from aita_obs.predictors import auc
from aita_obs.research._scored import Scored
from aita_obs.research._scoring import score_models
from aita_obs.research._window import Window
from aita_obs.signals import Model, join_scores


def detection_aucs(
    models: Mapping[str, Model], seed: int, progress: Progress, **workers: Any
) -> pd.DataFrame:
    """Return each model's ROC AUC on each kind, against bars with nothing planted.

    The market is simulated, since only there is the truth known, and each model is
    fitted on the whole of it. A model that fails has NaN.
    """
    simulated = simulation(seed=seed)
    truth = simulated.anomalies[list(simulated.families)]
    return _aucs(models, simulated.bars, truth, seed, progress, workers)


def manipulation_aucs(
    models: Mapping[str, Model], seed: int, progress: Progress, **workers: Any
) -> pd.DataFrame:
    """Return the same for simulated ticks, with and without the order-flow features.

    The bars last a second. The rows are indexed by model, and a column names the set.
    """
    simulated = simulate_ticks(seed=seed)
    bars = load(simulated.ticks)
    truth, tables = simulated.anomalies.loc[bars.index], []
    plain = bars.drop(columns=list(ORDER_FLOW_FEATURES), errors="ignore")
    for label, table in {"with order flow": bars, "without order flow": plain}.items():
        aucs = _aucs(models, table, truth, seed, progress, workers)
        tables.append(aucs.assign(features=label)[["features", *truth.columns]])
    return pd.concat(tables)


def _aucs(
    models: Mapping[str, Model],
    bars: pd.DataFrame,
    truth: pd.DataFrame,
    seed: int,
    progress: Progress,
    workers: Mapping[str, Any],
) -> pd.DataFrame:
    settings = Settings(protocol="paper", seed=seed)
    ordinary = ~truth.any(axis=1).to_numpy()
    window = Window.of(bars, settings)
    found = score_models(models, window, settings, progress, **workers)
    aucs = pd.DataFrame(np.nan, list(models), truth.columns)
    for name, scored in found.items():
        if isinstance(scored, Scored):
            scores = join_scores(scored.folds, 0, len(window))
            for kind, planted in truth.items():
                judged = (ordinary | planted.to_numpy()) & ~np.isnan(scores)
                aucs.loc[name, kind] = auc(planted.to_numpy()[judged], scores[judged])
    return aucs
