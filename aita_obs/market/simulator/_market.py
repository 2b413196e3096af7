"""The simulator's arguments, and its parts put together as bar tables."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import islice

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Rule, Settings
from aita_obs.market._interval import describe_gaps
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._rows import MAX_BARS
from aita_obs.market._zones import utc_index
from aita_obs.market.simulator._anomalies import ANOMALY_FAMILIES, plant
from aita_obs.market.simulator._clock import Clock
from aita_obs.market.simulator._draws import Draws
from aita_obs.market.simulator._listing import COLUMNS, columns, tracking
from aita_obs.market.simulator._price import Path, fair_path, outliers, with_edge

_BARS = Rule(int, "", least=1, most=MAX_BARS, remedy="A year has 525600 minutes.")
_EDGE = Rule(float, "", least=-1000, most=1000, remedy="For 0.2%, pass 20.")
_INACTIVE = Rule(float, "", least=0, most=0.999, remedy="For 30%, pass 0.3.")


@dataclass(frozen=True, kw_only=True, eq=False)
class Simulation:
    """Two listings of one simulated asset, and what was planted in them.

    Attributes
    ----------
    bars : DataFrame
        What `simulate` returns for the same arguments.
    other : DataFrame
        A second listing over the same period, with its own trades, book and inactive
        bars. Its price strays from the first one's and comes back.
    anomalies : DataFrame of bool, on the index of `bars`
        A column for each kind in `families`, and `edge`: the bars after which the
        edge was planted, none unless one was asked for.
    divergences : Series of bool, on the index of `other`
        The bars in which the second listing jumps away from the first.
    """

    bars: pd.DataFrame
    other: pd.DataFrame
    anomalies: pd.DataFrame
    divergences: pd.Series

    @property
    def families(self) -> Mapping[str, str]:
        """Each planted kind's family: volume, temporal, liquidity or volatility."""
        return ANOMALY_FAMILIES


def simulate(
    bars: int = 26_204,
    seed: int = 0,
    *,
    edge_bps: float = 0,
    start: str | date = "2024-01-01",
    interval: str | timedelta = "1min",
    hours: str | None = None,
    timezone: str = "UTC",
    inactive: float = 0,
) -> pd.DataFrame:
    """Return the bars of a simulated market that resembles Bitcoin's.

    It has fat tails, volatility clusters, signed volume, a book of five levels a side
    and planted anomalies. `simulation` also gives their places and a second listing.

    Parameters
    ----------
    bars : int
        Rows to return, at most 10,000,000 together with the inactive ones between
        them. A longer simulation begins with the shorter one.
    seed : int
        The same arguments give the same market.
    edge_bps : float
        After an outlier bar, the move from the next open to the one after goes against
        that bar's return by this much on average; with it, if negative. At 0, every
        return has mean zero, whatever came before.
    start : str, date or datetime
        No bar opens earlier. Without a zone of its own, it is in `timezone`.
    interval : str or timedelta
        Length of a bar, from "1s" to "1d".
    hours : str, optional
        Exchange hours on weekdays, such as "09:00-17:30". The asset keeps moving while
        the exchange is closed. By default the market never closes.
    timezone : str
        The zone of `hours` and `start`, such as "Europe/Berlin".
    inactive : float
        The share of bars without a trade. They are gaps, and do not count in `bars`.

    Returns
    -------
    DataFrame of shape (bars, 34)
        A bar table, marked as simulated.
    """
    clock = Clock.of(start, interval, hours, timezone)
    return SimulatedMarket.of(bars, seed, edge_bps, inactive, clock).first_listing()


def simulation(
    bars: int = 26_204,
    seed: int = 0,
    *,
    edge_bps: float = 0,
    start: str | date = "2024-01-01",
    interval: str | timedelta = "1min",
    hours: str | None = None,
    timezone: str = "UTC",
    inactive: float = 0,
) -> Simulation:
    """Return `simulate`'s bars with a second listing and the ground truth."""
    clock = Clock.of(start, interval, hours, timezone)
    market = SimulatedMarket.of(bars, seed, edge_bps, inactive, clock)
    first = market.first_listing()
    other, divergences = market.second_listing()
    truth = {kind: mask[market.steps] for kind, mask in market.planted.items()}
    anomalies = pd.DataFrame({**truth, "edge": market.edge}, index=first.index)
    anomalies.attrs = deepcopy(first.attrs)
    return Simulation(
        bars=first, other=other, anomalies=anomalies, divergences=divergences
    )


@dataclass(frozen=True, kw_only=True)
class SimulatedMarket:
    """The asset at every step of the clock; the first listing trades at `steps`."""

    draws: Draws
    time_ns: np.ndarray
    path: Path
    planted: Mapping[str, np.ndarray]
    steps: np.ndarray
    edge: np.ndarray
    inactive: float
    source: str
    timezone: str

    @classmethod
    def of(
        cls,
        bars: int,
        seed: int,
        edge_bps: float,
        inactive: float,
        clock: Clock,
        member: int = 0,
        correlation: float = 0,
    ) -> "SimulatedMarket":
        """Simulate a market alone or, from 1, as a `member` of a universe."""
        bars = _BARS.check("bars", bars)
        seed = Settings.rules()["seed"].check("seed", seed)
        edge_bps = _EDGE.check("edge_bps", edge_bps)
        inactive = _INACTIVE.check("inactive", inactive)
        if bars / (1 - inactive) > MAX_BARS:
            raise InputError(
                f"{bars:,} bars with inactive={inactive:g} span more than the limit of "
                f"{MAX_BARS:,}, inactive bars included. Lower one of the two."
            )

        listing = Draws(seed, "first", bars, clock.interval_ns, member)
        steps = _active_steps(listing, inactive)
        listing = replace(listing, size=int(steps[-1]) + 1)
        asset = replace(listing, owner="asset", common_share=correlation)
        opens_ns, closes_ns = clock.steps(asset.size)
        planted = plant(asset, listing)
        path = fair_path(asset, opens_ns, closes_ns, planted)
        source, edge = f"simulated market, seed {seed}", np.zeros(bars, dtype=bool)
        source += f", instrument {member}" if member else ""
        if edge_bps:
            source += f", planted edge of {edge_bps:g} bps"
            odd = np.any([planted[kind] for kind in planted if kind != "calm"], axis=0)
            edge = outliers(
                path.close[steps], opens_ns[steps], clock.interval_ns, odd[steps]
            )
            path = with_edge(path, steps, edge, edge_bps)
        return cls(
            draws=listing,
            time_ns=opens_ns,
            path=path,
            planted=planted,
            steps=steps,
            edge=edge,
            inactive=inactive,
            source=source,
            timezone=str(clock.zone),
        )

    def first_listing(self, names: Sequence[str] = COLUMNS) -> pd.DataFrame:
        return self._table(
            self.draws, self.path, self.planted, self.steps, self.source, names
        )

    def second_listing(self) -> tuple[pd.DataFrame, pd.Series]:
        draws = replace(self.draws, owner="second")
        steps = _active_steps(draws, self.inactive)
        steps = steps[steps < draws.size]
        path, diverges = tracking(draws, self.path)
        planted = plant(replace(draws, owner="asset"), draws)
        source = f"{self.source}, second listing"
        table = self._table(draws, path, planted, steps, source, COLUMNS)
        return table, pd.Series(diverges[steps], table.index, name="divergence")

    def _table(
        self,
        draws: Draws,
        path: Path,
        planted: Mapping[str, np.ndarray],
        steps: np.ndarray,
        source: str,
        names: Sequence[str],
    ) -> pd.DataFrame:
        # Filling one block, which the table then adopts, holds each column only once.
        block = np.empty((len(names), len(steps)))
        rows = slice(None) if len(steps) == draws.size else steps
        for name, values in islice(columns(draws, path, planted), len(names)):
            block[names.index(name)] = values[rows]
        time = self.time_ns[steps]
        index = utc_index(time)
        metadata = BarMetadata(
            interval_ns=draws.interval_ns,
            source=source,
            simulated=True,
            notes=tuple(describe_gaps(time, draws.interval_ns)),
            timezone=self.timezone,
        )
        return metadata.attach(pd.DataFrame(block.T, index, list(names), copy=False))


def _active_steps(draws: Draws, inactive: float) -> np.ndarray:
    """Return the first `draws.size` steps in which a listing trades."""
    if not inactive:
        return np.arange(draws.size)
    waits = draws.generator("active").geometric(1 - inactive, draws.size)
    return np.asarray(waits.cumsum() - 1)
