"""Which files and tables are the study's instruments, and what each is called."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.core import InputError, user_path
from aita_obs.market import BarMetadata, load
from aita_obs.market import symbols as symbols_in
from aita_obs.market.stored import MANIFEST

_NOTES = (".md", ".html", ".toml", ".pdf")


def read_instruments(
    given: Any, symbols: Sequence[str] = (), **reading: Any
) -> dict[str, Any]:
    """Name the instruments, and give each a function that loads it.

    Parameters
    ----------
    given : path, DataFrame, or a list or mapping of them
        Each is one instrument, except that a lone folder or pattern gives one for
        each file or folder in it, and a lone table one for each symbol.
    symbols : sequence of str
        The instruments to take from tables that hold several.
    **reading
        Keywords of `load`.
    """
    if isinstance(given, Mapping):
        sources = {str(name): source for name, source in given.items()}
    else:
        parts = list(given) if isinstance(given, list | tuple) else [given]
        if len(parts) == 1 and not symbols:
            parts = _inside(parts[0])
        if len(parts) == 1 and not symbols:
            found = symbols_in(parts[0], columns=reading.get("columns"))
            symbols = found if len(found) > 1 else ()
        if len(symbols) > 1 or (symbols and len(parts) == 1):
            return {
                str(symbol): partial(load, *parts, symbol=symbol, **reading)
                for symbol in symbols
            }
        reading |= {"symbol": symbols[0]} if symbols else {}
        sources = _named(parts)
    if not sources:
        raise InputError("There are no instruments. Pass a file or DataFrame for each.")
    return {
        name: source if callable(source) else partial(load, source, **reading)
        for name, source in sources.items()
    }


def _inside(source: Any) -> list[Any]:
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = user_path(source)
    if path.is_file() or (path / MANIFEST).exists():
        return [source]
    pattern = str(Path(glob.escape(str(path)), "*") if path.is_dir() else path)
    found = [Path(name) for name in sorted(glob.glob(pattern))]  # noqa: PTH207
    return [each for each in found if each.suffix.lower() not in _NOTES] or [source]


def _named(sources: Sequence[Any]) -> dict[str, Any]:
    names = [_name(source, place) for place, source in enumerate(sources, 1)]
    named: dict[str, Any] = {}
    for place, (name, source) in enumerate(zip(names, sources, strict=True), 1):
        if names.count(name) > 1 and isinstance(source, str | os.PathLike):
            # As in okx/btc.csv and binance/btc.csv.
            name = f"{Path(source).absolute().parent.name}_{name}"
        named[f"{name} ({place})" if name in named else name] = source
    return named


def _name(source: Any, place: int) -> str:
    if isinstance(source, pd.DataFrame):
        metadata = BarMetadata.of(source)
        if metadata is None or not Path(metadata.source).suffix[1:].isalnum():
            return f"instrument {place}"
        source = metadata.source.split(", ")[0]
    if not isinstance(source, str | os.PathLike):
        return f"instrument {place}"
    path = Path(source).absolute()
    if path.is_dir():
        return path.name
    return Path(re.sub(r"(?i)\.(gz|zip|zst|bz2|xz)$", "", path.name)).stem
