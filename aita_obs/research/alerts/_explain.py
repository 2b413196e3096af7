"""An incident's kind and reason, from its first bar and earlier ones."""

import warnings

import numpy as np

from aita_obs.features import (
    FAMILIES,
    TRADE_FLOW_FEATURES,
    Features,
    Reading,
    TradeFlow,
    reason,
    rounded,
)
from aita_obs.market import Bars
from aita_obs.signals import side_bursts

_USUAL_BARS = 1440
_FEATURES_NAMED = 3
# A side's flow explains a score if it is about twice its usual level or more.
_NOTABLE_BURST = 0.4


class Explainer:
    """Explains a detector by its own `features`, and any other model by trade flow."""

    def __init__(self, features: Features | None) -> None:
        self._features, self._flow = features, TradeFlow()

    def explain(
        self, bars: Bars, bar: int, score: float, level: float
    ) -> tuple[str, str]:
        if self._features is None:
            kind, readings = self._flow_readings(bars, bar)
        else:
            kind, readings = _feature_readings(self._features, bars, bar)
        bare = f"score {rounded(score)}, above the threshold of {rounded(level)}"
        return kind, reason(readings) or bare

    def _flow_readings(self, bars: Bars, bar: int) -> tuple[str, list[Reading]]:
        flow = self._flow.flow(bars, bar, bar + 1)
        buying, selling = (float(side[0]) for side in side_bursts(flow.bursts()))
        if not np.fmax(buying, selling) > _NOTABLE_BURST:
            return "other", []

        def reading(name: str, feature: str) -> Reading:
            at = TRADE_FLOW_FEATURES.index(feature)
            typical = flow.typical[0, at]
            return Reading(name, flow.amount[0, at], typical, typical)

        bought = not selling > buying
        side, sign = ("buy", 1) if bought else ("sell", -1)
        move = reading("return", "rise_burst" if bought else "fall_burst")
        readings = [move._replace(value=sign * move.value, mean=0.0)] * bool(move.value)
        orders = reading(f"{side}_orders", f"{side}_order_burst")
        if np.isnan(orders.value):
            orders = reading("trade_count", "trade_burst")
        sided = "buy_volume" in bars.columns and bars.columns["buy_volume"][bar] >= 0
        volume = reading(
            f"{side}_volume" if sided else "volume", f"{side}_volume_burst"
        )
        sweeps = reading(f"{side}_sweeps", f"{side}_sweep_burst")
        # Where there has never been a sweep, two are worth naming.
        sweeps = sweeps._replace(deviation=sweeps.deviation or 1.0)
        return "buying" if bought else "selling", [*readings, orders, sweeps, volume]


def _feature_readings(
    features: Features, bars: Bars, bar: int
) -> tuple[str, list[Reading]]:
    rows = features.rows(bars, max(0, bar - _USUAL_BARS), bar + 1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        usual = np.nanmean(rows[:-1], axis=0), np.nanstd(rows[:-1], axis=0)
    readings = map(Reading, features.names, rows[-1], *usual)
    odd = sorted((r for r in readings if np.isfinite(r.z)), key=lambda r: -abs(r.z))
    kind = FAMILIES.get(odd[0].feature, "other") if odd else "other"
    return kind, odd[:_FEATURES_NAMED]
