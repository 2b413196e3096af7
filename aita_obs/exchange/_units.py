"""Turning an exchange's amounts into the base asset."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

_Values = TypeVar("_Values", float, np.ndarray)


@dataclass(frozen=True, kw_only=True)
class Units:
    """What one market's amounts count.

    Attributes
    ----------
    per_amount : float
        What one unit of a trade's or a book level's amount is worth.
    in_quote : bool
        Whether that worth is in the quote currency, as on inverse contracts.
    per_volume : float
        What one unit of a candle's volume is worth, in the base asset.
    ticks_known, candles_known : bool
        Whether the exchange's documents or ccxt's source establish these.
    """

    per_amount: float = 1
    in_quote: bool = False
    per_volume: float = 1
    ticks_known: bool = True
    candles_known: bool = True

    @classmethod
    def presumed(cls, market: dict[str, Any]) -> Self:
        """Follow ccxt's convention, from which some exchanges depart."""
        contract, inverse = market.get("contractSize") or 1, bool(market.get("inverse"))
        plain = contract == 1 and not inverse
        return cls(
            per_amount=contract,
            in_quote=inverse,
            ticks_known=plain,
            candles_known=plain,
        )

    @classmethod
    def of(cls, family: str, market: dict[str, Any]) -> Self:
        units = cls.presumed(market)
        if family == "deribit":
            # Its amounts are not contracts: they are dollars on an inverse future, and
            # the base asset elsewhere.
            return cls(in_quote=units.in_quote and not market["option"])
        if market.get("option"):
            return units
        if family in ("binance", "okx", "bybit"):
            return replace(units, ticks_known=True, candles_known=True)
        if family == "gate" and not units.in_quote:
            return cls(per_amount=units.per_amount, per_volume=units.per_amount)
        if family in ("gate", "krakenfutures"):
            # A candle that counts dollars does not say at which prices they traded.
            return replace(units, ticks_known=True)
        return units

    def in_base(self, amount: _Values, price: _Values) -> _Values:
        size: _Values = amount * self.per_amount / (price if self.in_quote else 1)
        return size

    def known(self, kind: str) -> bool:
        return self.candles_known if kind == "candles" else self.ticks_known

    def converts_like(self, other: Self, kind: str) -> bool:
        if kind == "candles":
            return self.per_volume == other.per_volume
        return (self.per_amount, self.in_quote) == (other.per_amount, other.in_quote)
