"""Every trade of a websocket stream."""

from collections import deque
from collections.abc import Awaitable
from typing import Any

from aita_obs.exchange._client import SETTLE_MS, Client
from aita_obs.exchange._time import MILLISECOND_NS
from aita_obs.exchange._trades import Trade, parse_trades
from aita_obs.exchange.recording._stream import EventLoop, Stream

# Other exchanges may begin a subscription with their latest past trades.
_ONLY_NEW_TRADES = ("binance", "okx", "bybit", "kraken")


class TradeStream(Stream):
    """Fills `trades`, which another thread may empty."""

    def __init__(self, client: Client, loop: EventLoop) -> None:
        self.trades: deque[Trade] = deque()
        self._may_be_past = client.family not in _ONLY_NEW_TRADES
        super().__init__(client, loop)

    def subscribe(self) -> Awaitable[Any]:
        if self.client.family == "binance" and not self.client.market["option"]:
            self.api.parse_ws_trade = _binance_trade
        watching: Awaitable[Any] = self.api.watch_trades(self.client.symbol)
        return watching

    def inspect(self, message: dict[str, Any]) -> None:
        super().inspect(message)
        if message.get("channel") == "market_trades":
            self._may_be_past = message["events"][0]["type"] == "snapshot"

    def after_frame(self) -> None:
        super().after_frame()
        # The first trade may be hours away, so the first answer of any kind counts.
        if self.since is None:
            self.ready()

    def take(self, result: Any) -> bool:
        # ccxt keeps trades in caches, which are its only results that are lists.
        if not isinstance(result, list):
            return False
        # Binance's futures also stream entries without a price, which are no trades.
        parsed = [trade for trade in result if trade["price"]]
        result.clear()
        trades = parse_trades(self.client, parsed, self.heard, self.time_ns)
        if self._may_be_past:
            recent = self.time_ns // MILLISECOND_NS - SETTLE_MS
            trades = [trade for trade in trades if trade.time >= recent]
            self._may_be_past = False
        self.trades += trades
        return True


def _binance_trade(raw: dict[str, Any], market: Any) -> dict[str, Any]:
    """Read what is stored of a trade. ccxt's parser would take most of our time."""
    return {
        "id": raw.get("t") or raw["a"],
        "timestamp": raw["T"],
        "price": float(raw["p"]),
        "amount": float(raw["q"]),
        "side": "sell" if raw["m"] else "buy",
        "symbol": market["symbol"],
        "info": raw,
    }
