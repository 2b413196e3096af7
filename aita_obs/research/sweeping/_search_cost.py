"""The cost of having searched for the best of several models or settings."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Rule
from aita_obs.inference import (
    deflated_sharpe,
    luck_sharpe,
    overfitting,
    spa_p_value,
)
from aita_obs.research.sweeping._data import SweepData

MOST_SETTINGS = 2_000
FEWEST_DAYS = 8
TRIALS = Rule(
    int,
    "Models and settings tried elsewhere.",
    least=0,
    remedy="It counts the models and settings that you tried elsewhere.",
)


@dataclass(frozen=True, kw_only=True)
class SearchCost:
    """Figures from daily net returns. What is undefined is NaN, and `notes` says why.

    Attributes
    ----------
    tried : int
        Models and settings, with those tried elsewhere.
    sharpe, luck_sharpe : float
        The chosen one's annual ratio, and the best to expect of so many without skill.
    deflated_sharpe : float
        Confidence, from 0 to 1, that its true ratio is above `luck_sharpe`.
    overfitting_probability, loss_probability : float
        How often the best on half the dates is, on the others, no better than the
        median; and how often it loses there.
    spa_p_value : float
        For "none of them beats holding cash".
    """

    tried: int
    days: int = 0
    sharpe: float = math.nan
    luck_sharpe: float = math.nan
    deflated_sharpe: float = math.nan
    overfitting_probability: float = math.nan
    loss_probability: float = math.nan
    spa_p_value: float = math.nan
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> Mapping[str, Any]:
        return asdict(self)


def search_cost(
    sweep: SweepData,
    trials: int = 0,
    *,
    seed: int | None = None,
    row: int | None = None,
) -> SearchCost:
    """Measure what the search cost the sweep's best row, or the one labelled `row`.

    `trials` adds models and settings tried elsewhere. The probability of overfitting
    and the SPA test need every row's returns, and are left out past 2,000 rows.
    `seed` is by default the row's own.
    """
    row = sweep.best if row is None else row
    seed = sweep.arguments(row)["settings"].seed if seed is None else seed
    return cost_of(
        sweep.table,
        row,
        sweep.daily_returns([row]).iloc[:, 0],
        sweep.daily_returns,
        TRIALS.check("trials", trials),
        seed,
    )


def cost_of(
    table: pd.DataFrame,
    row: Hashable,
    returns: pd.Series,
    all_returns: Callable[[], pd.DataFrame],
    trials: int,
    seed: int,
) -> SearchCost:
    """Measure a search from its summaries, and the daily `returns` of the chosen."""
    tried, chosen = len(table) + trials, returns.dropna().to_numpy()
    if len(chosen) < FEWEST_DAYS:
        note = f"These figures need {FEWEST_DAYS} days, and there are {len(chosen)}."
        return SearchCost(tried=tried, days=len(chosen), notes=(note,))

    yearly = np.sqrt(table["periods_per_year"].astype(float))
    sharpes = table["sharpe"].astype(float) / yearly
    variance = sharpes.var()
    if trials or math.isnan(variance):
        # Ratios that we never saw scatter at least as much as sampling makes them.
        variance = np.fmax(variance, 1 / (len(chosen) - 1))
    sharpe, luck = sharpes.loc[row], luck_sharpe(variance, tried)
    figures, notes = {}, []
    if math.isnan(sharpe):
        notes.append("The chosen run has no Sharpe ratio to deflate.")
    else:
        z = (chosen - chosen.mean()) / chosen.std()
        figures["deflated_sharpe"] = deflated_sharpe(
            sharpe, luck, len(chosen), np.mean(z**3), np.mean(z**4)
        )

    both = "The probability of overfitting and the SPA test"
    if len(table) == 1:
        notes.append(f"{both} need several models or settings, and there is one.")
    elif len(table) > MOST_SETTINGS:
        notes.append(
            f"{both} are computed for up to {MOST_SETTINGS:,} settings, and there are "
            f"{len(table):,}. Sweep a coarser grid to see them."
        )
    else:
        # A date on which a run could not trade is one on which it held cash.
        matrix = all_returns().fillna(0).to_numpy()
        overfit, lost = overfitting(matrix)
        figures |= {"overfitting_probability": overfit, "loss_probability": lost}
        figures["spa_p_value"] = spa_p_value(matrix, seed)
        if trials:
            notes.append(f"{both} cannot count the {trials:,} tried elsewhere.")
    return SearchCost(
        tried=tried,
        days=len(chosen),
        sharpe=float(sharpe * yearly.loc[row]),
        luck_sharpe=float(luck * yearly.loc[row]),
        notes=tuple(notes),
        **figures,
    )
