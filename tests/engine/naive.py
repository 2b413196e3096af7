"""The trading rules, a bar at a time, with cash and units as a broker keeps them."""

import math


class Broker:
    def __init__(self, bars, settings):
        self.bars, self.settings = bars, settings
        self.cash, self.units = settings.cash, 0.0
        self.profits, self.stopped = [], False
        self.exits = []

    def quote(self, bar, at_close):
        known = self.bars[: bar + at_close]
        valid = [b for b in known if not math.isnan(b.get("bid", math.nan))]
        return valid[-1] if valid and self.settings.book_costs else None

    def order(self, units, price, bar, at_close):
        rate = (self.settings.fee_bps + self.settings.slippage_bps) / 1e4
        if quote := self.quote(bar, at_close):
            side = "ask" if units > 0 else "bid"
            mid = (quote["bid"] + quote["ask"]) / 2
            rate += (quote["ask"] - quote["bid"]) / 2 / mid
            if "bid_size_1" in quote:
                near = min(abs(units), quote[f"{side}_size_1"])
                paid = near * quote[f"{side}_price_1"]
                paid += (abs(units) - near) * quote[f"{side}_price_2"]
                rate += abs(paid / abs(units) - quote[side]) / mid
        self.cash -= units * price + abs(units) * price * rate
        self.cash -= self.settings.fee_per_order
        self.units += units

    def pass_time(self, minute):
        if self.units:
            days = (minute - self.minute) / 1440
            self.cash -= self.stake * self.settings.carry_bps_per_day / 1e4 * days
        self.minute = minute

    def open(self, side, price, bar, at_close):
        self.before, self.stake = self.cash, self.settings.size * self.cash
        self.entry = price
        self.order(side * self.stake / price, price, bar, at_close)

    def level_hit(self, price):
        """Name the level that `price` has reached, if any."""
        if not self.units:
            return None
        gain = math.copysign(1e4, self.units) * (price / self.entry - 1)
        if gain <= -(self.settings.stop_loss_bps or math.inf):
            return "stop-loss"
        if gain >= (self.settings.take_profit_bps or math.inf):
            return "take-profit"
        return None

    def watch(self, t):
        """Leave at a level during bar `t`, whose open has been traded."""
        bar = self.bars[t]
        if "open" in bar and (reason := self.level_hit(bar["open"])):
            self.close(bar["open"], t, False, reason)
        self.pass_time(bar["minute"] + 1)
        hits = [self.level_hit(bar.get(end, bar["close"])) for end in ("high", "low")]
        if hits[0] and hits[0] == hits[1]:
            self.close(bar["close"], t, True, hits[0])
        elif any(hits):
            reason = "stop-loss" if "stop-loss" in hits else "take-profit"
            stop, take = self.settings.stop_loss_bps, self.settings.take_profit_bps
            gain = -stop if reason == "stop-loss" else take
            level = self.entry * (1 + gain * math.copysign(1e-4, self.units))
            self.close(level, t, False, reason)

    def close(self, price, bar, at_close, reason):
        self.exits.append((bar, reason))
        self.order(-self.units, price, bar, at_close)
        self.profits.append(self.cash - self.before)
        self.stopped = self.cash <= 0


def naive_ledger(bars, signals, settings):
    """Return equity at each close, each trade's profit, and its exit bar and reason."""
    broker, equity, held = Broker(bars, settings), [], 0
    at_close = "open" not in bars[0]
    for t, bar in enumerate(bars):
        price = bar["close" if at_close else "open"]
        if at_close:
            broker.watch(t)
        broker.pass_time(bar["minute"] + at_close)
        raised = t - 1 - settings.delay_bars
        side = signals[raised] if raised >= 0 else 0
        if side and any(
            bars[k + 1]["minute"] - bars[k]["minute"] > 30 for k in range(raised, t)
        ):
            side = 0
        if side and any(bars[k]["session_end"] for k in range(raised, t)):
            side = 0
        held += 1
        if side * broker.units > 0:
            held = 0
        elif broker.units and (
            side or (settings.exit == "hold" and held == settings.hold_bars)
        ):
            broker.close(price, t, at_close, "reversal" if side else "hold")
        if side and not broker.units and not broker.stopped:
            broker.open(side, price, t, at_close)
            held = 0
        if not at_close:
            broker.watch(t)
        if broker.units and (bar["session_end"] or t == len(bars) - 1):
            reason = "session-end" if bar["session_end"] else "end-of-data"
            broker.close(bar["close"], t, True, reason)
        ruined = broker.cash + broker.units * bar["close"] <= 0
        if broker.units and ruined:
            broker.close(bar["close"], t, True, "ruin")
            broker.stopped = True
        equity.append(broker.cash + broker.units * bar["close"])
    return equity, broker.profits, broker.exits
