"""The settings that the kernels read, in the units they work in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from aita_obs.core import Settings

BPS = 1e-4
NO_LIMIT = 2**60
# Runs that differ only in the later ones share the most work.
TERM_SETTINGS = (
    "cash",
    "size",
    "fee_bps",
    "slippage_bps",
    "fee_per_order",
    "carry_bps_per_day",
    "book_costs",
)
EXIT_SETTINGS = ("exit", "stop_loss_bps", "take_profit_bps", "hold_bars")


class Terms(NamedTuple):
    """The stake and the costs. Rates are fractions of a fill's notional.

    With `costs_aside`, stakes are sized, and ruin is judged, on equity before costs.
    """

    cash: float
    size: float
    entry_rate: float = 0.0
    exit_rate: float = 0.0
    per_order: float = 0.0
    carry_per_day: float = 0.0
    book_costs: bool = False
    costs_aside: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Terms":
        return cls.under(vars(settings), settings.causal)

    @classmethod
    def under(cls, values: Mapping[str, Any], causal: bool) -> "Terms":
        """Take the `TERM_SETTINGS`, each a number or an array over runs."""
        cash, size = values["cash"], values["size"]
        if not causal:
            return cls(cash, size, values["fee_bps"] * BPS, costs_aside=True)
        rate = (values["fee_bps"] + values["slippage_bps"]) * BPS
        carry = values["carry_bps_per_day"] * BPS
        per_order, book_costs = values["fee_per_order"], values["book_costs"]
        return cls(cash, size, rate, rate, per_order, carry, book_costs)

    def gross(self) -> "Terms":
        """Return the same stake with no costs."""
        return Terms(self.cash, self.size)


class Exits(NamedTuple):
    """When a position closes. Levels are fractions of the entry price.

    What is not set is infinite, or `NO_LIMIT`. With `close_to_close`, each order is a
    trade of its own, as under the paper protocols.
    """

    hold_bars: int
    stop_loss: float
    take_profit: float
    close_to_close: bool

    @classmethod
    def of(cls, settings: Settings) -> "Exits":
        hold_bars, stop, take, each = cls.under(vars(settings), settings.causal)
        return cls(int(hold_bars), float(stop), float(take), each)

    @classmethod
    def under(cls, values: Mapping[str, Any], causal: bool) -> "Exits":
        """Take the `EXIT_SETTINGS`, each one value or an array with NaN for None."""
        hold_bars: Any = np.where(
            values["exit"] == "hold", values["hold_bars"], NO_LIMIT
        )
        stop, take = (
            _fraction(values[name]) for name in ("stop_loss_bps", "take_profit_bps")
        )
        return cls(hold_bars, stop, take, not causal)


def _fraction(bps: Any) -> Any:
    bps = np.asarray(bps, np.float64)
    return np.where(np.isnan(bps), np.inf, bps * BPS)
