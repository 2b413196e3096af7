"""A market that unfolds as a clock advances: its candles, book and trades."""

from copy import copy

import numpy as np
import pandas as pd

_TOTALS = ["volume", "value", "trade_count", "buy_volume"]
_NEVER = 2**62


class FakeClock:
    """Time that passes only when someone sleeps. `sleeps` lists each wait.

    After a sleep, each of `listeners` is called.
    """

    def __init__(self, start):
        self.sleeps, self.before_sleeping, self.listeners = [], [], []
        self.set(start)

    def set(self, time):
        self.seconds = pd.Timestamp(time).timestamp()

    def time(self):
        return self.seconds

    def sleep(self, seconds):
        for listener in self.before_sleeping:
            listener()
        self.sleeps.append(seconds)
        self.seconds += seconds
        for listener in self.listeners:
            listener()


def ms(time):
    return pd.Timestamp(time).value // 10**6


def trades_of(bars, step, per_bar=4):
    """Return trades that add up to each bar's prices, volume and buy volume."""
    prices = bars[["open", "high", "low", "close"]].to_numpy()
    prices = prices[:, [0, 1, 2, *[3] * (per_bar - 3)]]
    buys = np.arange(per_bar) % 2 == 0
    bought = bars["buy_volume"].to_numpy()[:, None]
    sold = bars["volume"].to_numpy()[:, None] - bought
    # They come in pairs that share a millisecond, as the fills of one order do.
    offsets = (np.arange(per_bar) // 2 * 2 + 1) * step // (per_bar + 1)
    return pd.DataFrame(
        {
            "time": (bars.index.as_unit("ms").asi8[:, None] + offsets).ravel(),
            "price": prices.ravel(),
            "size": np.where(buys, bought / buys.sum(), sold / (~buys).sum()).ravel(),
            "buy": np.tile(buys, len(bars)),
        }
    )


class Venue:
    """Shows only what has happened by the clock's time.

    Attributes that a test may set
    ------------------------------
    page_size : the most rows in an answer, whatever was asked
    other_end : fill a page from the other end of a range of trades, where the docs of
        Binance and Coinbase leave that open
    end_second : send the trades of the second at which a range ends, on Coinbase
    okx_newest : how many of a window's newest candles OKX sends
    ignores_start : always answer with the latest 100 candles
    shows_unfinished : send the running candle, with values that later change
    delay_ms : publish trades and candles this late
    ahead_ms : run this far ahead of the clock
    aggregates : join the fills of one order, as Binance's REST and OKX's stream do
    listing : Binance's status of the market, or None once it is unknown there
    funding : the funding rates by their times, at first one every eight hours
    tape : the trades, with `time` in milliseconds; a trade's id is its position + 1
    """

    def __init__(self, bars, clock, trades_per_bar=4):
        self.clock = clock
        self.page_size, self.ignores_start, self.shows_unfinished = None, False, True
        self.delay_ms = self.ahead_ms = 0
        self.other_end = self.end_second = self.aggregates = False
        self.okx_newest, self.listing = 300, "TRADING"
        close = bars["close"]
        volume = bars.get("volume", close * 0 + 1)
        absent = {"open": close, "high": close, "low": close, "volume": volume}
        absent |= {"value": volume * close, "trade_count": 4, "buy_volume": volume / 2}
        self.bars = bars.assign(**{k: v for k, v in absent.items() if k not in bars})
        self.opens = bars.index.as_unit("ms").asi8
        self.step = int(np.diff(self.opens).min())
        self.tape = trades_of(self.bars, self.step, trades_per_bar)
        levels = bars.filter(regex=r"^(bid|ask)_(price|size)_\d+$")
        self._levels = {name: values.to_numpy() for name, values in levels.items()}
        self._candles, self._orders = {}, None
        period = 8 * 3_600_000
        times = range(-(-self.opens[0] // period) * period, self.opens[-1] + 1, period)
        self.funding = {time: (time // period % 7 - 2) / 1e4 for time in times}

    @property
    def now(self):
        return round(self.clock.time() * 1000) + self.ahead_ms

    def candles(self, step, start, end=_NEVER, limit=None):
        """Return rows of time, prices, volume, value, trade count and buy volume."""
        time, values = self._merged(step)
        now = self.now - self.delay_ms
        newest = now if self.shows_unfinished else now - step
        last = np.searchsorted(time, newest, side="right")
        if self.ignores_start:
            first = max(0, last - 100)
        else:
            first, last = (
                np.searchsorted(time, start),
                min(last, time.searchsorted(end)),
            )
            last = min(last, first + min(limit or _NEVER, self.page_size or _NEVER))
        pairs = zip(time[first:last].tolist(), values[first:last].tolist(), strict=True)
        return [
            [t, *row] if t + step <= now else [t, *[row[0]] * 4, 1e-3, 1.0, 1, 0.0]
            for t, row in pairs
        ]

    def running_bar(self):
        return max(0, int(np.searchsorted(self.opens, self.now, side="right")) - 1)

    def published(self):
        """Return the id of the newest trade that can be seen."""
        return int(
            self.tape["time"].to_numpy().searchsorted(self.now - self.delay_ms + 1)
        )

    def rates(self, start, end):
        """Return the times and funding rates from `start` up to `end`."""
        end = min(end, self.now + 1)
        return [(t, rate) for t, rate in self.funding.items() if start <= t < end]

    def orders(self):
        """Return a venue whose trades are orders, and the id of each last fill."""
        if not self.aggregates:
            return self, range(len(self.tape) + 1)
        if self._orders is None:
            keys = self.tape[["time", "price", "buy"]]
            order = (keys != keys.shift()).any(axis=1).cumsum()
            rules = {"time": "first", "price": "first", "size": "sum", "buy": "first"}
            tape = self.tape.groupby(order).agg(rules)
            self._orders = tape, [0, *self.tape.groupby(order).size().cumsum().tolist()]
        venue = copy(self)
        venue.tape, last_fills = self._orders
        return venue, last_fills

    def book_id(self):
        return 10 * self.running_bar() + 10

    def book(self, depth, bar=None):
        """Return the bids and the asks of the running bar, as prices and sizes."""
        at = self.running_bar() if bar is None else bar
        levels = range(1, min(int(depth), len(self._levels) // 4) + 1)
        return [
            [
                [float(self._levels[f"{side}_{x}_{n}"][at]) for x in ("price", "size")]
                for n in levels
            ]
            for side in ("bid", "ask")
        ]

    def trades(
        self,
        start=0,
        end=_NEVER,
        *,
        first_id=1,
        before_id=_NEVER,
        oldest=None,
        newest=None,
        capped=True,
    ):
        """Return rows of id, time, price, size and whether the taker bought."""
        time = self.tape["time"].to_numpy()
        first = max(int(time.searchsorted(start)), first_id - 1)
        end = min(end, self.now - self.delay_ms + 1)
        last = min(int(time.searchsorted(end)), before_id - 1)
        most = min(int(oldest or newest), (capped and self.page_size) or _NEVER)
        if oldest:
            last = min(last, first + most)
        else:
            first = max(first, last - most)
        columns = (self.tape[c].to_numpy()[first:last].tolist() for c in self.tape)
        return list(zip(range(first + 1, last + 1), *columns, strict=True))

    def _merged(self, step):
        if step not in self._candles:
            rules = {"open": "first", "high": "max", "low": "min", "close": "last"}
            rules |= dict.fromkeys(_TOTALS, "sum")
            bars = self.bars[list(rules)].set_axis(self.opens)
            if step != self.step:
                # Weeks open on Monday, four days after the epoch's Thursday.
                monday = 4 * 86_400_000 if step == 7 * 86_400_000 else 0
                opens = (self.opens - monday) // step * step + monday
                bars = bars.groupby(opens).agg(rules)
            self._candles[step] = bars.index.to_numpy(), bars.to_numpy()
        return self._candles[step]
