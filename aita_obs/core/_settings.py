"""The one object behind the keywords, the flags and the recipe keys."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, tzinfo
from numbers import Real
from typing import Any, Self, cast

from aita_obs.core._errors import InputError, choose

BPS = 1e-4
"""One basis point, the unit of every setting that ends in `_bps`."""

_SIZE_REMEDY = "For 33% of equity, pass 0.33."


@dataclass(frozen=True)
class Rule:
    """What one setting means and which values it takes."""

    kind: type
    help: str
    choices: tuple[str, ...] = ()
    least: float = -math.inf
    most: float = math.inf
    positive: bool = False
    remedy: str = ""
    causal_only: bool = False
    or_number: bool = False

    def check(self, name: str, value: Any) -> Any:
        """Return `value` as this setting's type, or raise `InputError`."""
        if self.or_number and not str(value).strip()[:1].isalpha():
            return Rule(float, "").check(name, _as_number(value))
        if self.choices:
            return choose(name, value, self.choices)
        if self.kind is datetime:
            return _as_time(name, value)
        if self.kind is str:
            return str(value)
        if self.kind is bool:
            if not isinstance(value, Hashable) or value not in (True, False):
                raise InputError(f"{name} must be true or false, got {value!r}.")
            return bool(value)
        if not self._admits(value):
            message = f"{name} must be {self._wanted()}, got {value!r}. {self.remedy}"
            raise InputError(message.strip())
        return self.kind(value)

    def _admits(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        # The cap keeps bar arithmetic inside 64-bit integers and rules out infinity.
        return (
            abs(cast(float, value)) < (1e15 if self.kind is int else 1e100)
            and self.least <= float(value) <= self.most
            and (float(value) > 0 or not self.positive)
            and (self.kind is float or float(value).is_integer())
        )

    def _wanted(self) -> str:
        limits = [
            "above 0" if self.positive else "",
            f"at least {self.least:g}" if self.least > -math.inf else "",
            f"at most {self.most:g}" if self.most < math.inf else "",
        ]
        noun = "a whole number" if self.kind is int else "a number"
        return f"{noun} {' and '.join(filter(None, limits))}".strip()


def _as_number(value: Any) -> Any:
    """Read a flag's text as a number, and leave anything else to be refused."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _as_time(name: str, value: Any) -> datetime:
    try:
        # With the year first, other separators leave no doubt about the order.
        text = re.sub(
            r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)", _iso, str(value).strip()
        )
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise InputError(
            f"{name} must be a date or a time, got {value!r}. "
            "Write it as 2024-12-26 or 2024-12-26T09:30."
        ) from None


def _iso(date: re.Match[str]) -> str:
    return f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}"


def _setting(default: Any, kind: type, help: str, **limits: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(kind, help, **limits)})


def _causal(default: Any, kind: type, help: str, **limits: Any) -> Any:
    return _setting(default, kind, help, causal_only=True, **limits)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How scores become signals, and signals become trades.

    Each field is a keyword of `backtest`, a flag and a recipe key. `Settings.rules()`
    gives their meanings and limits.
    """

    protocol: str = _setting(
        "causal",
        str,
        "causal uses earlier bars only; the paper protocols use the future.",
        choices=("causal", "paper", "paper-printed"),
    )
    start: datetime | None = _setting(
        None,
        datetime,
        "First bar to trade, in the market's zone unless it names one. Under causal, "
        "earlier bars still train.",
    )
    end: datetime | None = _setting(None, datetime, "Bars from this time are left out.")
    seed: int = _setting(0, int, "Seed of all that is random.", least=0, most=2**32 - 1)

    percentile: float = _setting(
        95.0, float, "Flag scores strictly above this percentile.", least=0, most=100
    )
    threshold: str | float = _setting(
        "percentile",
        str,
        "The scores' own percentile, that percentile of a generalised Pareto tail "
        "fitted to them, or the model's own outlier rule. A number is a fixed level.",
        choices=("percentile", "evt", "native"),
        or_number=True,
    )
    direction: str = _setting(
        "reversion",
        str,
        "The side taken on a flagged bar. sign flags by the score's absolute value, "
        "and trades its sign.",
        choices=("reversion", "momentum", "long", "short", "sign"),
    )
    veto_bars: int = _causal(
        1, int, "Closes for which a veto's flag keeps your positions at zero.", least=1
    )
    momentum_bars: int = _setting(1, int, "Returns that make up momentum.", least=1)
    score_stamps: str | None = _setting(
        None,
        str,
        "What the stamp of a supplied score is: when it became known, the open of "
        "the period it covers, or the bar at whose close it is known.",
        choices=("known", "open", "bar"),
    )
    trust_scores: bool = _setting(
        False, bool, "Vouch for what you supplied, and skip the check for look-ahead."
    )

    hold_bars: int = _causal(1, int, "Bars from fill to exit.", least=1)
    exit: str = _causal(
        "hold",
        str,
        "Leave after hold_bars, or only on a signal for the other side.",
        choices=("hold", "next-signal"),
    )
    stop_loss_bps: float | None = _causal(
        None,
        float,
        "Leave once the price is this far against the entry.",
        positive=True,
    )
    stop_fill: str = _causal(
        "close",
        str,
        "Where a stop fills: at its bar's close, or at its level, which flatters it.",
        choices=("close", "level"),
    )
    take_profit_bps: float | None = _causal(
        None, float, "Leave once the price passes this far in favour.", positive=True
    )
    entry: str = _causal(
        "market", str, "The order that opens a position.", choices=("market", "limit")
    )
    exit_order: str = _causal(
        "market",
        str,
        "The order that closes a position whose time is up.",
        choices=("market", "limit"),
    )
    limit_offset_bps: float = _causal(
        0.0,
        float,
        "How far from the last close a limit is set, in the order's favour.",
        least=-5000,
        most=5000,
    )
    limit_bars: int = _causal(1, int, "Bars for which a limit order rests.", least=1)
    latency_ms: float = _causal(
        0.0,
        float,
        "On ticks: the time from a bar's close until an order reaches the book.",
        least=0,
        most=3_600_000,
    )
    delay_bars: int = _causal(0, int, "Extra bars between signal and fill.", least=0)
    size: float = _setting(
        0.3333,
        float,
        "Stake, as a fraction of equity; at most max_gross.",
        positive=True,
        remedy=_SIZE_REMEDY,
    )
    max_gross: float = _setting(
        1.0,
        float,
        "Limit on all positions together, long or short, as a multiple of equity.",
        positive=True,
    )
    target_volatility_pct: float | None = _causal(
        None,
        float,
        "Size each stake to this annualised volatility of equity, up to size.",
        positive=True,
    )
    cash: float = _setting(
        1500.0, float, "Starting cash, in the quote currency.", positive=True
    )

    fee_bps: float = _setting(
        8.0, float, "Fee on the notional of each fill that takes liquidity."
    )
    maker_fee_bps: float | None = _causal(
        None,
        float,
        "Fee on a resting order's fill; negative for a rebate. By default, fee_bps.",
    )
    fee_per_order: float = _causal(
        0.0, float, "Fixed fee on each fill, in the quote currency.", least=0
    )
    slippage_bps: float = _causal(0.0, float, "Slippage on each fill.", least=0)
    carry_bps_per_day: float = _causal(
        0.0, float, "Funding or borrowing on the stake, while a position is open."
    )
    book_costs: bool = _causal(
        True, bool, "Charge half the spread and walk the book, where the data has them."
    )

    break_intervals: int = _setting(
        30, int, "A gap of more intervals than this is a break.", least=1
    )
    calendar: str | None = _setting(
        None, str, "Keep to this exchange's sessions, such as XETR, and end each flat."
    )
    tune: bool = _setting(
        False, bool, "Search a grid of a detector's parameters inside each fit."
    )
    first_fit_bars: int = _causal(
        300, int, "A detector fits after this many bars, and twice as many.", least=2
    )
    refit_bars: int = _causal(
        1440, int, "After that it fits at each multiple of this.", least=1
    )
    train_bars: int = _causal(7200, int, "Trailing bars a detector fits on.", least=2)
    predictor_refit_bars: int = _causal(
        10_080, int, "A predictor fits at each multiple of this.", least=2
    )
    threshold_scores: int = _causal(
        7200, int, "Earlier scores behind each threshold.", least=1
    )
    min_scores: int = _causal(
        300, int, "Earlier scores needed before the first threshold.", least=1
    )

    def __post_init__(self) -> None:
        for name, rule in _RULES.items():
            value = getattr(self, name)
            if value is not _DEFAULTS[name]:
                object.__setattr__(self, name, rule.check(name, value))
        # A time without a zone can be compared with the other kind only in `in_zone`.
        start, end = self.start, self.end
        if start and end and bool(start.tzinfo) == bool(end.tzinfo) and start >= end:
            raise InputError(
                f"start ({self.start}) must come before end ({self.end}), "
                "which is exclusive. Swap them, or pass a later end."
            )
        if self.min_scores > self.threshold_scores:
            raise InputError(
                f"min_scores ({self.min_scores}) exceeds threshold_scores "
                f"({self.threshold_scores}), so no threshold could be set. Lower it."
            )
        # The default stake simply shrinks to fit a smaller limit.
        if self.size > self.max_gross and self.size != _DEFAULTS["size"]:
            raise InputError(
                f"size must be at most max_gross ({self.max_gross:g}), got "
                f"{self.size:g}. {_SIZE_REMEDY} For leverage, raise max_gross."
            )
        self._refuse_what_would_be_ignored()

    @classmethod
    def rules(cls) -> Mapping[str, Rule]:
        """Return each setting's meaning and limits, by name."""
        return _RULES

    def updated(self, **changes: Any) -> Self:
        """Return a copy with `changes`; an unknown name is an `InputError`."""
        named = {choose("setting", key, _RULES): changes[key] for key in changes}
        return replace(self, **named)

    def given(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` that are not at their defaults."""
        return [name for name in names if getattr(self, name) != _DEFAULTS[name]]

    def without(self, names: Iterable[str]) -> Self:
        """Return a copy in which `names` are at their defaults."""
        return replace(self, **{name: _DEFAULTS[name] for name in names})

    def in_zone(self, zone: tzinfo) -> Self:
        """Return a copy in which `start` and `end` are in `zone`, if they name none."""
        times = {"start": self.start, "end": self.end}
        placed: dict[str, Any] = {
            name: time.replace(tzinfo=zone)
            for name, time in times.items()
            if time and not time.tzinfo
        }
        return replace(self, **placed) if placed else self

    def under(self, protocol: str) -> Self:
        """Return a copy with `protocol`, and defaults for all it cannot honour."""
        unusable = _unusable_under(protocol)
        return replace(self, protocol=protocol, **{n: _DEFAULTS[n] for n in unusable})

    @property
    def causal(self) -> bool:
        return self.protocol == "causal"

    @property
    def uses_limits(self) -> bool:
        return "limit" in (self.entry, self.exit_order)

    @property
    def scores_before_threshold(self) -> int:
        """The earlier scores that a causal threshold waits for; none if it is fixed."""
        return self.min_scores if isinstance(self.threshold, str) else 0

    def _refuse_what_would_be_ignored(self) -> None:
        ignored = _unusable_under(self.protocol)
        if self.direction == "short":
            ignored.pop("direction", None)
        if self.exit == "next-signal":
            ignored["hold_bars"] = "exit='next-signal', which has no time limit"
        if self.threshold == "native":
            ignored["percentile"] = "threshold='native', which is the model's own rule"
        if not isinstance(self.threshold, str):
            ignored["percentile"] = f"threshold={self.threshold}, a fixed level"
        for name in self.given(ignored):
            raise InputError(
                f"{name}={getattr(self, name)!r} cannot be honoured with "
                f"{ignored[name]}. Leave one of the two out."
            )


def _unusable_under(protocol: str) -> dict[str, str]:
    """Map each setting that `protocol` cannot honour to the reason."""
    if protocol == "causal":
        return {}
    whole = (
        f"protocol={protocol!r}, which fits once on the whole sample and trades from "
        "close to close for one fee"
    )
    reasons = {name: whole for name, rule in _RULES.items() if rule.causal_only}
    if protocol == "paper-printed":
        printed = "protocol='paper-printed', whose formula is always short"
        reasons |= {"momentum_bars": printed, "direction": printed}
    return reasons


_RULES: dict[str, Rule] = {f.name: f.metadata["rule"] for f in fields(Settings)}
_DEFAULTS: dict[str, Any] = {f.name: f.default for f in fields(Settings)}
