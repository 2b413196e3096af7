"""Lists and ranges of settings, as flags and recipes spell them."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Any

from aita_obs.cli._job import Job
from aita_obs.core import InputError, Settings, choose


@dataclass(frozen=True)
class _Steps:
    """A range in decimals, so that 0.1:0.3:0.1 ends on 0.3."""

    first: Decimal
    step: Decimal
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[float]:
        return (float(self.first + n * self.step) for n in range(self.count))


@dataclass(frozen=True)
class _Values:
    """Values that can be counted, and so refused, without being made."""

    pieces: list[Any]

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.pieces)


def grid_of(job: Job) -> dict[str, Any]:
    """Return the settings that were given, as keywords of `sweep`."""
    return {n: _parse(n, job.given[n]) for n in Settings.rules() if n in job.given}


def holds_grid(job: Job) -> bool:
    """Say whether the job has several markets, or a list or range for some setting."""
    several = (isinstance(value, _Values) for value in grid_of(job).values())
    return "markets" in job.given or any(several)


def plain_settings(job: Job) -> Settings:
    """Return the settings of a job that holds no grid."""
    return Settings(**grid_of(job))


def _parse(name: str, given: Any) -> Any:
    pieces: list[Any] = []
    for item in given if isinstance(given, list) else [given]:
        if isinstance(item, str):
            pieces += [_piece(name, word.strip()) for word in item.split(",")]
        else:
            pieces.append([item])
    if isinstance(given, list) or len(pieces) > 1 or isinstance(pieces[0], _Steps):
        return _Values(pieces)
    return pieces[0][0]


def _piece(name: str, word: str) -> Any:
    rule = Settings.rules()[name]
    kind = float if rule.or_number and not word[:1].isalpha() else rule.kind
    if word.lower() == "none":
        return [None]
    if kind is bool:
        return [choose(name, word, ("true", "false")) == "true"]
    if kind not in (int, float):
        return [word]
    try:
        first, *rest = map(Decimal, word.split(":"))
        if not rest:
            return [float(first) if kind is float or first % 1 else int(first)]
        last, step = rest if len(rest) > 1 else (rest[0], Decimal(1))
        if (steps := (last - first) / step) >= 0:
            return _Steps(first, step, int(min(steps, Decimal("1e18"))) + 1)
    except (ArithmeticError, ValueError):
        pass
    raise InputError(
        f"Cannot read {word!r} as values of {name}. Write a number, a list such as "
        "90,95, or a range from first to last such as 1:10 or 90:99:0.5."
    )
