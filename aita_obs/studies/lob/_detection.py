"""Table 1 put to the test: which detector finds which planted anomaly."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Progress, Settings
from aita_obs.market import simulation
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
    simulated, settings = simulation(seed=seed), Settings(protocol="paper", seed=seed)
    truth = simulated.anomalies[list(simulated.families)]
    ordinary = ~truth.any(axis=1).to_numpy()
    window = Window.of(simulated.bars, settings)
    found = score_models(models, window, settings, progress, **workers)
    aucs = pd.DataFrame(np.nan, list(models), truth.columns)
    for name, scored in found.items():
        if isinstance(scored, Scored):
            scores = join_scores(scored.folds, 0, len(window))
            for kind, planted in truth.items():
                judged = (ordinary | planted.to_numpy()) & ~np.isnan(scores)
                aucs.loc[name, kind] = auc(planted.to_numpy()[judged], scores[judged])
    return aucs
