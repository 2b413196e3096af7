"""A predictor's other inputs: a second listing, and the user's features."""

from typing import Any

import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.features import Features, matches
from aita_obs.market import Bars, load, show_interval
from aita_obs.predictors import Predictor
from aita_obs.signals._features import feature_source

THREE_LABELS = (
    "Without a second listing there is no CV: ANY is the union of POT, NR and MR."
)


def bars_of(market: Any, settings: Settings) -> Bars:
    return market if isinstance(market, Bars) else Bars.of(load(market), settings)


def second_listing(other: Any, bars: Bars, settings: Settings) -> Bars:
    """Check `other`, and refuse it unless it has bars at the same times as `bars`."""
    second = bars_of(other, settings)
    ours, theirs = bars.metadata.interval_ns, second.metadata.interval_ns
    if ours != theirs:
        raise InputError(
            f"The first listing's bars last {show_interval(ours)} and the second's "
            f"{show_interval(theirs)}. Load both with the same interval."
        )
    if len(bars) and not len(matches(bars.time, second.time)[0]):
        raise InputError(
            "The two listings never overlap: no bar has the same time in both. The "
            f"first runs from {bars.index[0]} to {bars.index[-1]}, and the second from "
            f"{second.index[0]} to {second.index[-1]}. Check the dates, the time zones "
            "and which end of a bar each file stamps."
        )
    return second


def source_of(
    features: str | pd.DataFrame | None, bars: Bars, settings: Settings
) -> tuple[str | Features, tuple[str, ...]]:
    """Return a feature set's name or the user's matched table, and notes."""
    if isinstance(features, pd.DataFrame):
        return feature_source(features, bars, settings)
    return features or "paper", ()


def schedule_notes(train_bars: int, settings: Settings) -> tuple[str, ...]:
    """Say when a predictor fits, or that its `train_bars` do not apply."""
    if settings.causal:
        return (
            f"A predictor fits at each multiple of {settings.predictor_refit_bars:,} "
            "bars (predictor_refit_bars), and has no score before the first.",
        )
    if train_bars != Predictor.train_bars:
        return ("train_bars has no effect: this protocol fits on the whole sample.",)
    return ()
