"""From the `features` that a user gives to the rows that a model reads."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.features import Features, OrderBookFeatures, TradeFlow
from aita_obs.market import Bars
from aita_obs.signals._matching import Supplied
from aita_obs.signals._model import is_table


def is_predictor_set(features: Any) -> bool:
    """Tell the name of a predictor's feature set from that of a detector's feature."""
    return isinstance(features, str) and features.lower() in ("paper", "extended")


def feature_source(
    features: Any, bars: Bars, settings: Settings
) -> tuple[Features, tuple[str, ...]]:
    """Return the named or supplied features, and notes on what they lack."""
    if is_table(features):
        table = pd.DataFrame(features)
        supplied = Supplied(table, bars, settings.score_stamps, "features")
        notes = supplied.check(bars)
        missing = np.isnan(supplied.rows(bars, 0, len(bars))).any(axis=1)
        if missing.any():
            notes.append(f"{missing.sum():,} bars have a missing or infinite feature.")
        return supplied, (*notes,)
    if isinstance(features, str):
        if features.lower().replace("-", "_") == "trade_flow":
            return TradeFlow.of(bars), ()
        features = [features]
    if not isinstance(features, list | tuple | pd.Index | None):
        raise InputError(
            "features must be a list of feature names or a DataFrame indexed by time, "
            f"got a {type(features).__name__}."
        )
    return OrderBookFeatures.of(bars, features), ()
