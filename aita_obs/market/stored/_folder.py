"""Finding a stored folder, and what it holds."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market.stored._format import (
    MANIFEST,
    TABLES,
    UNKNOWN_UNIT,
    parts_of,
    read_manifest,
    read_part,
)
from aita_obs.market.stored._spans import Span, spans_joined, wholly_covered


class Stored(NamedTuple):
    """The market data in a folder.

    Attributes
    ----------
    parts : dict of lists of paths
        The files with rows, for those of "bars", "book" and "trades" that have any.
        A file's rows, and the files themselves, need not be in order of time.
    covered : list of spans
        The times in which every trade was collected. Between them lie the outages.
    interval_ns : int or None
        Length of the stored bars.
    funding, updates : list of paths
        The files of the funding rates and of the book's updates, for `read_parts`.
    notes : list of str
        What a user of the data should be told.
    """

    name: str
    parts: dict[str, list[Path]]
    covered: list[Span]
    interval_ns: int | None
    simulated: bool
    funding: list[Path]
    updates: list[Path]
    notes: list[str]

    def polled_books(self) -> Iterator[Path | pd.DataFrame]:
        """Yield the snapshots of the times without updates, a stretch at a time."""
        facts = (read_part(path, only=[])[1] for path in self.updates)
        streamed = spans_joined(span for known in facts for span in known["covers"])
        for path in self.parts.get("book", ()):
            time = read_part(path, only=["time"])[0]["time"].to_numpy()
            time = time.astype("datetime64[ms]").astype(np.int64)
            polled = ~wholly_covered(time, 0, streamed)
            stretch = np.searchsorted([end for _, end in streamed], time)
            if polled.all() and np.ptp(stretch) == 0:
                yield path
            elif polled.any():
                rows = read_part(path)[0].to_pandas()[polled]
                yield from (part for _, part in rows.groupby(stretch[polled]))


def read_stored(path: Path) -> Stored | None:
    """Read a stored folder, one table of it, or the only such folder below `path`.

    Returns None for any other path.
    """
    names: Iterable[str] = TABLES
    if path.name in TABLES and (path.absolute().parent / MANIFEST).is_file():
        names, path = [path.name], path.absolute().parent
    elif (found := _find_folder(path)) is None:
        return None
    else:
        path = found
    manifest = read_manifest(path)
    parts, covered = {}, []
    for name in names:
        # Their rows are read elsewhere, so this is where damage must be found.
        facts = {part: read_part(part, only=[])[1] for part in parts_of(path / name)}
        if filled := [part for part, known in facts.items() if known["rows"]]:
            parts[name] = filled
        if name == "trades":
            covered = spans_joined(span for f in facts.values() for span in f["covers"])
    if not parts:
        raise InputError(f"{path} holds no rows yet. Fetch or record some first.")
    interval_ms = manifest.get("interval_ms")
    unknown_unit = manifest.get("size_unit") == "unknown"
    return Stored(
        name=" ".join(str(manifest.get(key, "")) for key in ("exchange", "symbol")),
        parts=parts,
        covered=covered,
        interval_ns=interval_ms and interval_ms * 10**6,
        simulated=bool(manifest.get("simulated")),
        funding=parts_of(path / "funding"),
        updates=parts_of(path / "updates"),
        notes=[UNKNOWN_UNIT] if unknown_unit else [],
    )


def _find_folder(path: Path) -> Path | None:
    if (path / MANIFEST).is_file():
        return path
    if not path.is_dir() or any(
        child.is_file() and not child.name.startswith(".") for child in path.iterdir()
    ):
        return None
    # Writers go three levels down: exchange, symbol, and kind of data.
    found = [
        manifest.parent
        for depth in (1, 2, 3)
        for manifest in sorted(path.glob("*/" * depth + MANIFEST))
    ]
    if len(found) > 1:
        raise InputError(
            f"{path} holds {len(found):,} sets of data. Pass one of them, such as "
            f"{' or '.join(map(str, found[:4]))}. To trade several symbols together, "
            "pass their folder to --universe (in Python, ao.universe)."
        )
    return found[0] if found else None
