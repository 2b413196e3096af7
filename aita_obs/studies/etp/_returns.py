"""Prices, volumes and returns, before any label (Table 1 and Figures 3 to 7)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from aita_obs.features import common_returns
from aita_obs.studies.etp._fitting import FITTERS
from aita_obs.studies.etp._goodness import goodness
from aita_obs.studies.etp._instruments import StudiedInstrument
from aita_obs.studies.etp._pairing import obstacle
from aita_obs.studies.etp._tables import Tables

_FEWEST_DISTINCT = 30
_FEWEST_TO_CORRELATE = 5
_TAIL_POINTS = 60


def weekly(instrument: StudiedInstrument, tables: Tables) -> None:
    """Each week's last close and whole volume, under its Monday."""
    active = instrument.active
    weeks = active.groupby(active.index.to_period("W").start_time.rename("week"))
    rows = weeks[["close"]].last()
    if "volume" in active:
        rows["volume"] = weeks["volume"].sum()
    else:
        tables.lacks_columns("Weekly volume", instrument.name, "volume")
    tables.extend("weekly", rows.reset_index(), instrument=instrument.name)


def statistics(instrument: StudiedInstrument, tables: Tables) -> None:
    returns = pd.Series(100 * instrument.moves.returns)
    tables.add(
        "statistics",
        instrument=instrument.name,
        active_bars=len(instrument.active),
        returns=len(returns),
        mean_pct=returns.mean(),
        std_pct=returns.std(),
        min_pct=returns.min(),
        median_pct=returns.median(),
        max_pct=returns.max(),
        skewness=returns.skew(),
        excess_kurtosis=returns.kurt(),
        zero_pct=100 * (returns == 0).mean(),
    )


def distribution(name: str, returns: np.ndarray, family: str, seed: int) -> Tables:
    """Fit one family, test it, and set its tails beside the sample's."""
    tables = Tables()
    if (distinct := len(np.unique(returns))) < _FEWEST_DISTINCT:
        tables.unsupported(
            "Distribution fits",
            name,
            f"Too few different returns: there are {distinct}, and a fit needs "
            f"{_FEWEST_DISTINCT}. Give more bars.",
        )
        return tables
    fit = FITTERS[family](returns)
    *shapes, location, scale = fit.parameters
    keys = {"instrument": name, "distribution": family}
    tables.add(
        "distributions",
        **keys,
        **goodness(fit, returns, seed),
        log_likelihood=fit.log_likelihood,
        shape=shapes[0],
        asymmetry=shapes[1] if len(shapes) > 1 else np.nan,
        location=location,
        scale=scale,
        at_limit=fit.at_limit,
    )
    for side, (tail, sign) in enumerate({"left": -1, "right": 1}.items()):
        sizes = np.sort(sign * returns[sign * returns > 0])
        if not len(sizes):
            continue
        ranks = (
            np.geomspace(1, max(len(sizes) / 2, 1), _TAIL_POINTS).round().astype(int)
        )
        at = np.unique(sizes[-ranks])
        rows = {
            "size_pct": 100 * at,
            "empirical": (len(sizes) - np.searchsorted(sizes, at)) / len(returns),
            "fitted": fit.tails(sign * at, *fit.parameters)[side],
        }
        tables.extend("tails", pd.DataFrame(rows), **keys, tail=tail)
    return tables


def correlations(instruments: Sequence[StudiedInstrument], tables: Tables) -> None:
    """Pearson's, between consecutive common bars and consecutive common days."""
    if len(instruments) == 1:
        tables.unsupported(
            "Correlations", instruments[0].name, "Lacks a second instrument."
        )
    for one, other in combinations(instruments, 2):
        both = f"{one.name} with {other.name}"
        closes = [
            each.active["close"]
            .groupby(each.moves.bars.dates[each.moves.active])
            .last()
            for each in (one, other)
        ]
        days = np.log(pd.concat(closes, axis=1, join="inner").to_numpy())
        samples = {"day": tuple(np.diff(days, axis=0).T)}
        if blocked := obstacle(one, other):
            tables.unsupported("Correlations by bar", both, blocked)
        else:
            samples = {"bar": common_returns(one.moves, other.moves)[1:]} | samples
        for frequency, (x, y) in samples.items():
            if len(x) >= _FEWEST_TO_CORRELATE and x.std() and y.std():
                tables.add(
                    "correlations",
                    first=one.name,
                    second=other.name,
                    frequency=frequency,
                    returns=len(x),
                    correlation=np.corrcoef(x, y)[0, 1],
                )
            else:
                reason = (
                    f"A correlation needs {_FEWEST_TO_CORRELATE} common returns that "
                    f"vary, and the two share {len(x):,}."
                )
                tables.unsupported(
                    f"Correlations by {frequency}", both, blocked or reason
                )


def intraday(instrument: StudiedInstrument, tables: Tables) -> None:
    """Volume and volatility by local hour, and whether the hours differ."""
    name, moves, active = instrument.name, instrument.moves, instrument.active
    returns = pd.Series(100 * moves.returns, instrument.clock.hour.rename("hour"))
    if returns.index.nunique() < 2:
        reason = "All returns are in one hour of the day. Give bars from several."
        tables.unsupported("Intraday patterns", name, reason)
        return
    hours = returns.groupby(level=0)
    rows = pd.DataFrame({"returns": hours.size(), "std_pct": hours.std()})
    samples = {"absolute return": returns.abs()}
    if "volume" in active:
        samples["volume"] = active["volume"].set_axis(active.index.hour).dropna()
        rows["mean_volume"] = samples["volume"].groupby(level=0).mean()
    else:
        tables.lacks_columns("Intraday volume", name, "volume")
    tables.extend("intraday", rows.reset_index(), instrument=name)
    for variable, values in samples.items():
        if values.nunique() < 2 or values.index.nunique() < 2:
            tables.unsupported(
                "Kruskal-Wallis test", name, f"The {variable} never varies."
            )
            continue
        test = stats.kruskal(*(hour.to_numpy() for _, hour in values.groupby(level=0)))
        tables.add(
            "intraday_tests",
            instrument=name,
            variable=variable,
            h=test.statistic,
            p=test.pvalue,
        )
