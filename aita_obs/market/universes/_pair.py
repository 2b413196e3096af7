"""Two instruments, traded against each other on the ratio of their prices."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Rule, counted
from aita_obs.market._funding import FUNDING_RATE, carried_forward
from aita_obs.market._interval import GAPS_NOTE, describe_gaps
from aita_obs.market._metadata import BarMetadata
from aita_obs.market.loading._funding import FundingSources, add_funding
from aita_obs.market.reading import Hints, Sources
from aita_obs.market.universes._sources import Source, name_of
from aita_obs.market.universes._universe import loaded, shared_metadata

_HEDGE = Rule(
    float,
    "",
    positive=True,
    most=20,
    remedy="It is the stake in the second leg for each unit in the first.",
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Pair:
    """Two instruments on the bars that both have. `pair` makes one.

    Attributes
    ----------
    ratio : DataFrame
        A bar table whose open and close are a / b**hedge. Models score this.
    legs : (DataFrame, DataFrame)
        The bar tables of a and b on the ratio's index. Orders fill on these.
    hedge : float
        A long buys a and sells b, with stakes of 1 to `hedge`.
    names : (str, str)
    """

    ratio: pd.DataFrame
    legs: tuple[pd.DataFrame, pd.DataFrame]
    hedge: float
    names: tuple[str, str]

    @property
    def metadata(self) -> BarMetadata:
        return BarMetadata.of_loaded(self.ratio)

    def __repr__(self) -> str:
        return f"<Pair of {self.metadata.source}; {counted(len(self.ratio), 'bar')}>"


def pair(
    a: Sources,
    b: Sources,
    hedge: float = 1.0,
    *,
    funding: FundingSources | None = None,
    **keywords: Any,
) -> Pair:
    """Load two instruments, to trade one against the other.

    Parameters
    ----------
    a, b : path or table
        Anything that `load` takes. Both must have one interval and quote currency.
    hedge : float
        The stake in b for each unit of stake in a.
    funding : path, table, or a list or a dict of them
        Funding rates, matched to the legs by symbol, as for `universe`.
    **keywords
        As for `load`, for both legs.
    """
    hedge = _HEDGE.check("hedge", hedge)
    names = name_of(a), name_of(b)
    names = names if all(names) and names[0] != names[1] else ("a", "b")
    tables = {
        name: loaded(name, Source([source]), keywords)
        for name, source in zip(names, (a, b), strict=True)
    }
    notes = []
    if funding is not None:
        hints = Hints(timezone=keywords.get("timezone"), dates=keywords.get("dates"))
        notes += add_funding(tables, funding, hints)
    metadata = shared_metadata(tables, notes)

    first, second = tables.values()
    index = first.index.intersection(second.index)
    if index.empty:
        raise InputError(
            f"{names[0]} ({first.index[0]} to {first.index[-1]}) and {names[1]} "
            f"({second.index[0]} to {second.index[-1]}) have no bar in common. Pass "
            "the same period of both, and check their zones and stamps."
        )
    # The legs fill together, so an open is of use only if both have one.
    prices = ["open", "close"] if "open" in first and "open" in second else ["close"]
    legs = [_leg(table, index, "open" in prices) for table in tables.values()]
    with np.errstate(over="ignore"):
        ratio = legs[0][prices] / legs[1][prices] ** hedge
    for name, table in tables.items():
        own = BarMetadata.of_loaded(table)
        notes += [f"{name}: {n}" for n in own.notes if not n.startswith(GAPS_NOTE)]
        if lone := len(table) - len(index):
            notes.append(f"Left out {counted(lone, 'bar')} that only {name} has.")
    notes += describe_gaps(index.asi8, metadata.interval_ns)
    source = " / ".join(names) + ("" if hedge == 1 else f", hedge {hedge:g}")
    replace(metadata, source=source, notes=tuple(notes)).attach(ratio)
    return Pair(ratio=ratio, legs=(legs[0], legs[1]), hedge=hedge, names=names)


def _leg(table: pd.DataFrame, index: pd.Index, with_open: bool) -> pd.DataFrame:
    kept = table.index.get_indexer(index)
    leg = table.iloc[kept]
    if FUNDING_RATE in leg:
        leg[FUNDING_RATE] = carried_forward(table[FUNDING_RATE].to_numpy(), kept)
    return leg if with_open else leg.drop(columns="open", errors="ignore")
