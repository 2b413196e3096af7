"""The trading rules, a bar at a time, with cash and units as a broker keeps them."""

import math
from types import SimpleNamespace


class Holding:
    """One instrument: its bars, what is wanted at each close, and its position."""

    def __init__(self, name, bars, wanted):
        self.name, self.bars, self.wanted = name, bars, wanted
        self.now, self.present = -1, False
        self.units, self.trade, self.order = 0.0, None, None
        self.funded = (0.0, None)
        self.has_open = "open" in bars[0]

    @property
    def bar(self):
        return self.bars[self.now]

    def price(self, at_close):
        if self.now < 0:
            return 0.0
        if at_close or not self.present:
            return self.bar["close"]
        return self.bar.get("open", self.bars[max(self.now - 1, 0)]["close"])

    def last_valid(self, name, through):
        known = self.bars[: through + 1]
        valid = [b for b in known if not math.isnan(b.get(name, math.nan))]
        return valid[-1] if valid else None


class Broker:
    def __init__(self, markets, wanted, settings, weights):
        self.settings, self.weights = settings, weights
        self.holdings = [Holding(n, markets[n], wanted[n]) for n in markets]
        self.cash, self.stopped = settings.cash, False
        self.trades, self.missed, self.skipped = [], [], 0

    def equity(self, at_close):
        return self.cash + sum(h.units * h.price(at_close) for h in self.holdings)

    def pay(self, trade, amount):
        self.cash -= amount
        trade.profit -= amount

    def taker_rate(self, h, units, at_close):
        rate = (self.settings.fee_bps + self.settings.slippage_bps) / 1e4
        if not self.settings.book_costs:
            return rate
        if quote := h.last_valid("bid", h.now - (h.present and not at_close)):
            side = "ask" if units > 0 else "bid"
            mid = (quote["bid"] + quote["ask"]) / 2
            rate += (quote["ask"] - quote["bid"]) / 2 / mid
            if "bid_size_1" in quote:
                near = min(abs(units), quote[f"{side}_size_1"])
                paid = near * quote[f"{side}_price_1"]
                paid += (abs(units) - near) * quote[f"{side}_price_2"]
                rate += abs(paid / abs(units) - quote[side]) / mid
            return rate
        around = (h.last_valid("effective_spread", h.now - back) for back in (0, 1))
        return rate + max(b["effective_spread"] if b else 0 for b in around) / 2

    def fill(self, h, units, price, at_close, maker=False):
        maker_fee = self.settings.maker_fee_bps
        rate = (self.settings.fee_bps if maker_fee is None else maker_fee) / 1e4
        rate = rate if maker else self.taker_rate(h, units, at_close)
        if not h.trade:
            side = math.copysign(1, units)
            h.trade = SimpleNamespace(name=h.name, side=side, entry=h.now, price=price)
            h.trade.profit = h.trade.bought = h.trade.spent = 0.0
        if units * h.trade.side > 0:
            h.trade.bought += abs(units)
            h.trade.spent += abs(units) * price
            h.due = h.now + self.settings.hold_bars
        self.pay(h.trade, units * price + abs(units) * price * rate)
        self.pay(h.trade, self.settings.fee_per_order)
        h.units += units

    def close(self, h, price, at_close, reason, maker=False):
        self.cancel(h)
        if h.trade:
            self.fill(h, -h.units, price, at_close, maker or reason == "take-profit")
            h.trade.exit, h.trade.reason = h.now, reason
            self.trades.append(h.trade)
            h.trade = None

    def cancel(self, h):
        if h.order and h.order.enters:
            self.missed.append((h.name, h.order.placed))
        h.order = None

    def pass_time(self, minute):
        for h in self.holdings:
            if h.trade:
                stake = abs(h.units) * h.trade.spent / h.trade.bought
                days = (minute - self.minute) / 1440
                self.pay(h.trade, stake * self.settings.carry_bps_per_day / 1e4 * days)
        self.minute = minute

    def arriving(self, h):
        """Return what the order arriving on this bar wants, and its signal's bar."""
        raised = h.now - 1 - self.settings.delay_bars
        if raised < 0:
            return None, None
        wanted, waited = h.wanted[raised], range(raised, h.now)
        if self.weights:
            before = h.wanted[raised - 1] if raised else 0
            reopens = wanted and h.bars[h.now - 1]["session_end"]
            return (wanted if wanted != before or reopens else None), raised
        if any(h.bars[k + 1]["minute"] - h.bars[k]["minute"] > 30 for k in waited):
            return None, None
        if any(h.bars[k]["session_end"] for k in waited):
            return None, None
        return wanted or None, raised

    def limit(self, side, close):
        return close * (1 - side * self.settings.limit_offset_bps / 1e4)

    def rest(self, h, units, price, enters):
        first = h.now + (not h.has_open)
        bars = range(first, first + self.settings.limit_bars)
        h.order = SimpleNamespace(units=units, price=price, bars=bars, enters=enters)
        h.order.placed = h.now

    def level(self, h, price):
        """Name the level that `price` has reached, if any."""
        gain = h.trade.side * 1e4 * (price / h.trade.price - 1)
        if gain <= -(self.settings.stop_loss_bps or math.inf):
            return "stop-loss"
        too_soon = self.settings.entry == "limit" and h.now == h.trade.entry
        if gain > (self.settings.take_profit_bps or math.inf) and not too_soon:
            return "take-profit"
        return None

    def leave_on_time(self, h, at_close):
        price, side = h.price(at_close), -h.trade.side
        limit = self.limit(side, h.bars[h.now - 1]["close"])
        waits = self.settings.exit_order == "limit" and not h.order
        if waits and side * (limit - price) <= 0:
            self.rest(h, -h.units, limit, enters=False)
            h.due = h.order.bars.stop
        else:
            self.close(h, price, at_close, "hold")

    def trade_at(self, at_close):
        entries, closed = [], len(self.trades)
        timed = self.settings.exit == "hold" and not self.weights
        for h in self.holdings:
            if not h.present or h.has_open == at_close:
                continue
            wanted, raised = self.arriving(h)
            if wanted is not None:
                self.cancel(h)
                agrees = h.trade and wanted * h.trade.side > 0
                if agrees and not self.weights:
                    h.due = h.now + self.settings.hold_bars
                elif wanted:
                    size = 1 if self.weights else self.settings.size
                    entries.append((h, wanted * size, h.bars[raised]["close"]))
                if h.trade and not agrees:
                    reason = "reversal" if wanted else "position-change"
                    self.close(h, h.price(at_close), at_close, reason)
            if h.trade and timed and h.now == h.due:
                self.leave_on_time(h, at_close)
            if h.trade and not at_close and (reason := self.level(h, h.bar["open"])):
                self.close(h, h.bar["open"], False, reason)
        if entries or len(self.trades) > closed:
            self.check_ruin(at_close)
        if not self.stopped:
            self.enter(entries, at_close)

    def enter(self, entries, at_close):
        equity, adding = self.equity(at_close), []
        for h, weight, close in entries:
            price, side = h.price(at_close), math.copysign(1, weight)
            stake = abs(weight) * equity - abs(h.units) * price
            if stake < 0:
                self.fill(h, side * stake / price, price, at_close)
            else:
                adding.append((h, side, stake, close))
        used = sum(abs(h.units) * h.price(at_close) for h in self.holdings)
        resting = [h.order for h in self.holdings if h.order and h.order.enters]
        used += sum(abs(order.units) * order.price for order in resting)
        wanted = sum(stake for _, _, stake, _ in adding)
        for h, side, stake, close in adding:
            factor = min(1, (self.settings.max_gross * equity - used) / wanted)
            price, limit = h.price(at_close), self.limit(side, close)
            if factor < 0.1:
                self.skipped += 1
            elif self.settings.entry == "limit" and side * (limit - price) <= 0:
                self.rest(h, side * factor * stake / limit, limit, enters=True)
            else:
                self.fill(h, side * factor * stake / price, price, at_close)

    def passed(self, h):
        if not h.order or h.now not in h.order.bars:
            return False
        if h.order.units > 0:
            return h.bar.get("low", h.bar["close"]) < h.order.price
        return h.bar.get("high", h.bar["close"]) > h.order.price

    def fill_resting_entry(self, h):
        if h.order and h.order.enters:
            if self.passed(h):
                order, h.order = h.order, None
                self.fill(h, order.units, order.price, False, maker=True)
            elif h.now >= h.order.bars[-1]:
                self.cancel(h)

    def watch(self, h):
        """Leave inside the bar. Return the reason if it is left for the close."""
        bar, settings = h.bar, self.settings
        ends = [bar["high"], bar["low"]] if "high" in bar else [bar["close"]]
        hits = [self.level(h, price) for price in (*ends, bar.get("open", ends[0]))]
        reason = "stop-loss" if "stop-loss" in hits else max(hits, key=bool)
        whole = len(set(hits)) == 1 or "high" not in bar
        price, inside = bar["close"], False
        if reason == "take-profit" and not whole:
            move, inside = settings.take_profit_bps, True
        if reason == "stop-loss" and not whole and settings.stop_fill == "level":
            move, inside = -settings.stop_loss_bps, True
        if inside:
            price = h.trade.price * (1 + h.trade.side * move / 1e4)
        exits = reason != "stop-loss" and self.passed(h) and not h.order.enters
        if exits and (not reason or h.trade.side * (h.order.price - price) < 0):
            self.close(h, h.order.price, False, "hold", maker=True)
        elif inside:
            self.close(h, price, False, reason)
        else:
            return reason
        return None

    def check_ruin(self, at_close):
        if self.equity(at_close) <= 0:
            self.stopped = True
            for h in self.holdings:
                self.close(h, h.price(at_close), at_close, "ruin")

    def step(self, minute):
        for h in self.holdings:
            later = h.bars[h.now + 1 :]
            h.present = bool(later) and later[0]["minute"] == minute
            h.now += h.present
        present = [h for h in self.holdings if h.present]
        self.pass_time(minute)
        for h in present:
            units, trade = h.funded
            if units:
                self.pay(trade, units * h.price(False) * h.bar.get("funding_rate", 0))
            if h.order and h.order.enters and minute - h.bars[h.now - 1]["minute"] > 30:
                self.cancel(h)
        self.trade_at(False)
        for h in present:
            self.fill_resting_entry(h)
        self.pass_time(minute + 1)
        for h in present:
            reason = h.trade and self.watch(h)
            h.funded = (h.units, h.trade)
            if reason:
                self.close(h, h.bar["close"], True, reason)
        if not self.stopped:
            self.trade_at(True)
        for h in present:
            if h.bar["session_end"] or h.now == len(h.bars) - 1:
                reason = "session-end" if h.bar["session_end"] else "end-of-data"
                self.close(h, h.bar["close"], True, reason)
        self.check_ruin(True)


def naive_run(markets, wanted, settings, weights=False):
    """Trade each market's list of bars on the signals or weights `wanted` for it."""
    broker = Broker(markets, wanted, settings, weights)
    broker.curve = []
    for minute in sorted({bar["minute"] for bars in markets.values() for bar in bars}):
        if not broker.stopped:
            broker.step(minute)
        broker.curve.append(broker.equity(True))
    return broker
