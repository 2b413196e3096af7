"""Check that a recorded run is repeated on its own data, and say what differs."""

import csv
import glob
import hashlib
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aita_obs.core import InputError

if TYPE_CHECKING:
    import pandas as pd

_REREAD = re.compile(
    r"(?i)merged|adjust|split|dropped|spread|quote|contracts|last id|base_qty"
)


@dataclass(frozen=True)
class EarlierRun:
    """The `run.json` of a run to repeat.

    Attributes
    ----------
    exactly : bool
        Whether no flag changes what the run does.
    """

    record: Mapping[str, Any]
    path: Path
    exactly: bool

    def check_bars(self, table: "pd.DataFrame", from_files: bool) -> None:
        """Refuse other bars than those recorded, unless only their reading changed."""
        from aita_obs.research import is_recorded

        if is_recorded(table, self.record):
            if self._predates_rules and (rules := self._corrected_rules(table)):
                _note(
                    f"Since {self.path.name} was written, these rules were corrected, "
                    f"so the results may differ: {'; '.join(rules)}."
                )
        elif self._predates_rules and _may_be_read_otherwise(table):
            _note(
                f"The bars differ from those in {self.path.name}. The rules for "
                "reading such data have been corrected since, which may be the only "
                "cause. Carrying on with the bars as they are read now."
            )
        else:
            raise InputError(
                "The data has changed since the recorded run, which cannot be "
                "repeated. To run its settings on the data as it is now, name the "
                "files again with --data (or --book and --trades)."
                if from_files
                else "The recorded run names no file, and was not on the market "
                "that is simulated by default. Pass its bars with --data FILE."
            )

    def compare_profit(self, net_profits: list[float]) -> None:
        """Say so if the summary that was saved beside the record has other profits."""
        saved: list[float] = []
        with (
            suppress(OSError, ValueError, KeyError, TypeError, csv.Error),
            self.path.with_name("summary.csv").open(encoding="utf-8") as file,
        ):
            saved = [float(row["net_profit"]) for row in csv.DictReader(file)]
        if not self.exactly or len(saved) != len(net_profits):
            return
        for then, now in zip(sorted(saved), sorted(net_profits), strict=True):
            if not math.isclose(then, now, rel_tol=1e-6, abs_tol=1e-6):
                _note(
                    f"The recorded run made a net profit of {then:,.2f}, and this one "
                    f"{now:,.2f}. A rule or a library has changed since: see the "
                    "changelog, and the versions in both records."
                )
                return

    @property
    def _predates_rules(self) -> bool:
        from aita_obs.research import RULES_VERSION

        return bool(self.record.get("rules_version") != RULES_VERSION)

    def _corrected_rules(self, table: "pd.DataFrame") -> list[str]:
        from aita_obs.market import BarMetadata, trading_days

        settings, metadata = self.record["settings"], BarMetadata.of_loaded(table)
        days = trading_days(table.index.asi8, metadata)
        last_bars = table.index[days.ends].tz_localize(None).to_numpy("M8[D]")
        applies = {
            "a stop fills at its bar's close": settings.get("stop_loss_bps"),
            "a target must be passed, not touched": settings.get("take_profit_bps"),
            "a stated spread is charged": "effective_spread" in table
            and "bid" not in table,
            "an ensemble's weights count trades as a backtest does": (
                "weighted" in str(self.record.get("recipe"))
            ),
            "funding is charged": "funding_rate" in table,
            "daily returns follow the trading day": (days.dates != last_bars).any(),
        }
        return [rule for rule in applies if applies[rule]]


def files_of(given: Mapping[str, Any]) -> dict[str, list[Path]]:
    """Return the values that are files, as flags for files and their keys give them."""
    return {
        key: value
        for key, value in given.items()
        if isinstance(value, list) and all(isinstance(each, Path) for each in value)
    }


def digest_of(path: Path) -> str:
    """Hash a file, or the names and contents of those in a folder or a pattern."""
    digest = hashlib.sha256()
    for file in _files_at(path):
        digest.update(b"" if file == path else file.name.encode())
        with file.open("rb") as content:
            while block := content.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def refuse_changed(given: Mapping[str, Any], digests: Mapping[str, str]) -> None:
    for path in chain.from_iterable(files_of(given).values()):
        recorded = digests.get(str(path))
        if recorded and _exists(path) and digest_of(path) != recorded:
            raise InputError(
                f"{path} has changed since the recorded run, which cannot be repeated. "
                "To run its settings on the file as it is now, name it again by a flag."
            )


def _files_at(path: Path) -> Iterator[Path]:
    """Yield a file itself, or the visible files of a folder or a pattern, in order."""
    if path.is_file():
        yield path
        return
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    found = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 (skips hidden)
    yield from filter(Path.is_file, map(Path, found))


def moved_with(record: Path, path: Path) -> Path:
    """Return where a recorded path is now, if it has moved together with its record.

    That is the longest end of the path which exists in a folder above the record.
    """
    ends = (path.parts[start:] for start in range(1, len(path.parts)))
    moved = (
        above.joinpath(*end) for end in ends for above in record.absolute().parents
    )
    return next(filter(_exists, chain([path], moved)), path)


def _exists(path: Path) -> bool:
    return os.path.lexists(path) or any(glob.iglob(str(path)))  # noqa: PTH207


def _may_be_read_otherwise(table: "pd.DataFrame") -> bool:
    from aita_obs.market import BarMetadata

    metadata = BarMetadata.of_loaded(table)
    idle = "volume" in table and not table["volume"].all()
    return idle or any(map(_REREAD.search, metadata.notes))


def _note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)
