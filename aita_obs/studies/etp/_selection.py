"""The ranking of all instruments, and the choice of a few (Figures 1 and 2)."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, Settings, choose
from aita_obs.studies.etp._instruments import (
    UNKNOWN_VENUE,
    StudiedInstrument,
    concerning,
)
from aita_obs.studies.etp._tables import Tables


def by_instrument(what: str, given: Any, names: Collection[str]) -> dict[str, Any]:
    """Take one value for all, a mapping by name, or words such as "NAME=VALUE"."""
    if isinstance(given, Mapping):
        words = [(str(name), value) for name, value in given.items()]
    else:
        listed = given if isinstance(given, list | tuple) else [given] * bool(given)
        words = [str(word).rpartition("=")[::2] for word in listed]
    shared = {value for name, value in words if not name}
    if len(shared) > 1:
        raise InputError(
            f"Say which instrument each {what} is for, as {next(iter(names))}="
            f"{words[0][1]}."
        )
    own = {named(name, names): value for name, value in words if name}
    return dict.fromkeys(names, next(iter(shared), None)) | own


def named(name: object, names: Collection[str]) -> str:
    """Return the instrument that `name` spells."""
    return str(name) if name in names else choose("instrument", name, names)


def select_instruments(
    readers: Mapping[str, Callable[[], pd.DataFrame]],
    venues: Mapping[str, str | None],
    settings: Mapping[str, Settings],
    select: int,
    needed: Collection[str],
    tables: Tables,
    progress: Progress,
) -> tuple[dict[str, StudiedInstrument], list[str]]:
    """Rank every instrument, and choose the `select` with the most active bars.

    Returns those and the `needed` ones, which alone stay in memory, and the names of
    the chosen, most active first.
    """
    kept: dict[str, StudiedInstrument] = {}
    rows, chosen = [], []
    for done, (name, read) in enumerate(readers.items()):
        progress("Reading instruments", done, len(readers))
        with concerning(name):
            kept[name] = StudiedInstrument.of(
                name, read(), venues[name], settings[name]
            )
            rows.append(_row(kept[name], tables))
        ranked = sorted(rows, key=lambda row: -row["active_bars"])
        chosen = [row["instrument"] for row in ranked[:select]]
        kept = {key: kept[key] for key in kept if key in chosen or key in needed}

    table = pd.DataFrame(rows).sort_values("value", ascending=False, kind="stable")
    tables.extend(
        "instruments", table.assign(selected=table["instrument"].isin(chosen))
    )
    for name in table["instrument"][table["venue"] == UNKNOWN_VENUE]:
        tables.unsupported(
            "Venue shares",
            name,
            "No venue is known. Pass --venue NAME=VENUE (venue= in Python).",
        )
    if (table["venue"] != UNKNOWN_VENUE).any():
        for venue, count in table["venue"].value_counts().items():
            share = 100 * count / len(table)
            tables.add("venues", venue=venue, instruments=count, share_pct=share)
    return kept, chosen


def _row(instrument: StudiedInstrument, tables: Tables) -> dict[str, Any]:
    active, bars = instrument.active, instrument.moves.bars
    if "value" in active:
        value = active["value"].sum()
    elif "volume" in active:
        value = (active["volume"] * active["close"]).sum()
    else:
        value = np.nan
        tables.lacks_columns("Ranking by value traded", instrument.name, "volume")
    return {
        "instrument": instrument.name,
        "venue": instrument.venue,
        "calendar": instrument.settings.calendar,
        "timezone": instrument.zone,
        "first": bars.index[0],
        "last": bars.index[-1],
        "active_bars": len(active),
        "value": value,
    }
