"""The test for an edge, before and after costs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aita_obs.core import BPS
from aita_obs.inference._blocks import (
    flip_p_value,
    mean_interval,
    standard_error,
    t_statistic,
)
from aita_obs.inference._holdings import Holdings, shared_starts


class Significance(NamedTuple):
    """A t-statistic and its one-sided p-value, which allows for no search."""

    t: float = math.nan
    p: float = math.nan


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one run shows, before any allowance for a search. Undefined is NaN.

    Attributes
    ----------
    blocks : int
        Stretches of time that hold an entry: the sample's real size.
    timing : bool
        Whether supplied positions were tested. A trade is then a holding period,
        and every figure in bps is a share of equity.
    edge_bps, error_bps : float
        The mean gross return of a trade, and its standard error.
    drift_bps : float
        The part of it that the same exposure would have earned at any time.
    exits_bps : float
        The part that goes if stops and targets wait for their bar's close.
    cost_bps : float
        The mean cost of a trade, in and out.
    unstated_cost_bps : float
        What an estimated spread adds to that, where the data states none.
    gross, net : Significance
        For an edge above zero, and for one above both kinds of cost.
    """

    trades: int = 0
    blocks: int = 0
    timing: bool = False
    edge_bps: float = math.nan
    error_bps: float = math.nan
    drift_bps: float = math.nan
    exits_bps: float = math.nan
    cost_bps: float = math.nan
    unstated_cost_bps: float = math.nan
    gross: Significance = Significance()  # noqa: RUF009
    net: Significance = Significance()  # noqa: RUF009


def evidence_of(
    holdings: Sequence[Holdings],
    seed: int,
    *,
    timing: bool = False,
    takes_profits: bool = False,
) -> Evidence:
    """Test whether the sides taken beat coin tosses made at the very same times.

    Detectors fire in volatile bars, so trades at other times are no fair comparison.
    An edge must show in every view of the trades, so the weakest one is tested.

    Parameters
    ----------
    holdings : one for each instrument
    timing : bool
        Ask only whether the positions beat their own average, even at a loss.
    takes_profits : bool
        Whether a gain may end a trade that a loss would have prolonged.
    """
    if not (trades := sum(map(len, holdings))):
        return Evidence(timing=timing)
    starts = shared_starts(holdings)
    counts, earned, drift = gains_by_block(holdings, starts)
    paid = _total(each.by_entry(starts, each.cost) for each in holdings)
    unstated = _total(each.by_entry(starts, each.unstated_cost) for each in holdings)
    # A price inside a bar is no fair mark: a wick pays a target on either side.
    at_close = _total(each.left_at_the_close().earned(starts) for each in holdings)
    views = np.array([earned, earned - drift, at_close - drift])
    if timing:
        views[0] -= _total(each.drift_gain_as_known(starts) for each in holdings)

    hidden = _hidden_risk(holdings) if takes_profits or timing else 1.0
    error = max(standard_error(view, counts) for view in views)
    per_trade = 1 / trades / BPS
    return Evidence(
        trades=trades,
        blocks=len(starts),
        timing=timing,
        edge_bps=float(earned.sum() * per_trade),
        error_bps=hidden * error / BPS,
        drift_bps=float(drift.sum() * per_trade),
        exits_bps=round(float((earned - at_close).sum() * per_trade), 9),
        cost_bps=float(paid.sum() * per_trade),
        unstated_cost_bps=float(unstated.sum() * per_trade),
        gross=_significance(views, hidden, seed),
        net=_significance(views - paid - unstated, hidden, seed),
    )


def gains_by_block(holdings: Sequence[Holdings], starts: np.ndarray) -> np.ndarray:
    """Return, by block, the entries, the gross gain and its part that is drift."""
    return _total(
        np.array([x.by_entry(starts, None), x.earned(starts), x.drift_gain(starts)])
        for x in holdings
    )


def mean_return_interval(holdings: Sequence[Holdings], seed: int) -> np.ndarray:
    """Return the ends of the 95% interval of a trade's mean gross return, in bps."""
    if not sum(map(len, holdings)):
        return np.full(2, np.nan)
    starts = shared_starts(holdings)
    earned = _total(each.earned(starts) for each in holdings)
    counts = _total(each.by_entry(starts, None) for each in holdings)
    return np.asarray(mean_interval(earned, counts, seed) / BPS)


def _total(by_instrument: Iterable[np.ndarray]) -> np.ndarray:
    return np.asarray(np.sum(list(by_instrument), axis=0))


def _significance(views: np.ndarray, hidden: float, seed: int) -> Significance:
    weakest = views[t_statistic(views).argmin()]
    t, p = float(t_statistic(weakest)), flip_p_value(weakest, seed)
    if hidden > 1 and t > 0:
        t /= hidden
        p = max(p, math.erfc(t / math.sqrt(2)) / 2)
    return Significance(t, p)


def _hidden_risk(holdings: Sequence[Holdings]) -> float:
    """Return the factor, at least 1, by which the outcomes understate the risk run.

    Taking profits makes many small gains and a rare large loss, which may not have come
    yet. The moves that the trades sat through show that risk all the same.
    """
    run = sum(each.risk_run() for each in holdings)
    seen = sum(np.sum(each.left_at_the_close().returns ** 2) for each in holdings)
    return math.sqrt(run / seen) if run > seen > 0 else 1.0
