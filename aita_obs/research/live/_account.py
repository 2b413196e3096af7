"""The account, brought up to date by the backtest's own engine."""

from dataclasses import dataclass, replace

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import BOOKING, TRADE, Tape, Terms, account, orders, plan_trades
from aita_obs.market import DAY_NS, Bars


@dataclass(frozen=True)
class Statement:
    """What became of the account over some new bars.

    Attributes
    ----------
    equity : array of shape (n_new_bars,)
        Marked at each close. An open position has not paid for its exit.
    trades, bookings : record arrays
        Each trade that was open in one of the bars, which are counted from the first
        new one. A trade still open has `exit_bar` equal to their number, and one that
        a session's early end closed on the bar before has -1.
    """

    equity: np.ndarray
    trades: np.ndarray
    bookings: np.ndarray


@dataclass(frozen=True)
class _Entry:
    """All that the engine reads of the bar on which a position opened.

    `book` has one snapshot, or none if there was no book yet.
    """

    side: int
    time: int
    price: float
    half_spread: float
    book: np.ndarray

    @classmethod
    def of(cls, trade: np.void, tape: Tape, time: int) -> "_Entry":
        moment = trade["entry_bar"] + tape.late
        row = tape.book_row[moment]
        book = tape.book[..., max(row, 0) : row + 1].copy()
        price, half_spread = trade["entry_price"], tape.half_spread[moment]
        return cls(trade["side"], time, price, half_spread, book)

    def moved_to(self, bar: int, tape: Tape, tape_time: int) -> Tape:
        """Make an order from a new tape's first bar fill on `bar` as this one did."""
        moment = bar + tape.late
        tape.breaks[0] = tape.breaks[bar]
        tape.fill[bar] = tape.close[bar] = self.price
        tape.days[bar] = (self.time - tape_time) / DAY_NS
        tape.half_spread[moment] = self.half_spread
        tape.book_row[moment] = tape.book.shape[-1] if self.book.size else -1
        return tape._replace(book=np.concatenate([tape.book, self.book], axis=-1))


class Account:
    """Runs the engine over the newest bars, from the cash that earlier ones left.

    An open position is entered again a few bars back, at its own price, time and
    quotes. The bars in between did not close it, so they no longer matter, and an
    update takes the same time however old the position is.
    """

    def __init__(self, settings: Settings) -> None:
        self.ruined = False
        self._settings = settings
        self._terms = Terms.of(settings)
        self._wait = 1 + settings.delay_bars
        self._signals = np.empty(0, np.int8)
        self._entry: _Entry | None = None
        # The open position's entry bar, and that of its latest order. An order on the
        # newest bar waits in `_signals`: a moved entry must not hide that bar's quotes.
        self._entered = self._renewed = 0

    def advance(self, bars: Bars, signals: np.ndarray) -> Statement:
        """Trade the newest bars, whose `signals` are given.

        `bars` holds all bars so far, and then a stand-in for the next.
        """
        count, end, wait = len(signals), len(bars) - 1, self._wait
        entry, settings = self._entry, self._settings
        signals = np.concatenate([self._signals[-wait - bool(entry) :], signals])
        self._signals = signals[-wait - 1 :]
        if self.ruined or not (entry or signals[:-wait].any()):
            equity = np.full(count, self._terms.cash)
            return Statement(equity, np.empty(0, TRADE), np.empty(0, BOOKING))
        if entry:
            signals, settings = self._led_by(entry, signals, end)

        now, origin = len(signals), end - len(signals)
        tape = Tape.of(bars, origin)
        if entry and origin + wait > self._entered:
            tape = entry.moved_to(wait, tape, bars.time[origin])
        planned = plan_trades(tape, np.append(signals, np.int8(0)), settings)
        ledger = account(tape, planned[planned["entry_bar"] < now], self._terms)
        trades, bookings = ledger.trades, ledger.bookings
        if len(trades) and trades[-1]["exit_bar"] == now:
            cash = bookings[-1]["equity_before"]
            if not entry or len(trades) > 1:
                self._entered = self._renewed = origin + int(trades[-1]["entry_bar"])
                self._entry = _Entry.of(trades[-1], tape, bars.time[self._entered])
            # The first order is an entry, which may have been moved.
            later = orders(tape, np.flatnonzero(signals), settings)[1][1:]
            self._renewed = int(
                (origin + later[later < now - 1]).max(initial=self._renewed)
            )
        else:
            cash, self.ruined = ledger.stats["equity"], bool(ledger.stats["ruined"])
            self._entry = None
        self._terms = self._terms._replace(cash=float(cash))
        trades["entry_bar"] -= now - count
        trades["exit_bar"] -= now - count
        return Statement(ledger.equity[now - count : now], trades, bookings)

    def _led_by(
        self, entry: _Entry, signals: np.ndarray, end: int
    ) -> tuple[np.ndarray, Settings]:
        """Put the entry's signal before `signals`, and shorten the hold to match.

        It lies so far back that even the shortened hold outlasts the new bars, for
        any order among them.
        """
        bar = max(self._renewed, end - 2 * len(signals))
        led = np.zeros(end - bar + self._wait, np.int8)
        led[-len(signals) :] = signals
        led[0] = entry.side
        settings, passed = self._settings, bar - self._renewed
        if passed and settings.exit == "hold":
            settings = replace(settings, hold_bars=settings.hold_bars - passed)
        return led, settings
