"""Where a market's data goes, and opening its folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aita_obs.core import InputError, user_path
from aita_obs.exchange._client import Client
from aita_obs.exchange._store import Store
from aita_obs.exchange._units import Units
from aita_obs.market import stored

Out = str | os.PathLike[str] | None


def default_folder(exchange: str, symbol: str | None, kind: str) -> Path:
    """Return `data/EXCHANGE/SYMBOL/KIND`, with `universe` in place of several."""
    return Path("data", exchange, folder_name(symbol) if symbol else "universe", kind)


def folder_name(symbol: str) -> str:
    """Return a name that no other symbol shares, on any file system."""
    return "".join(map(_in_a_name, symbol))


def market_folders(
    clients: Sequence[Client], several: bool, kind: str, out: Out
) -> tuple[Path, list[Path]]:
    """Return the whole folder and each market's. `several` have a subfolder each."""
    symbol = None if several else clients[0].symbol
    root = user_path(out or default_folder(clients[0].name, symbol, kind))
    if not several:
        return root, [root]
    if (root / stored.MANIFEST).exists():
        raise InputError(
            f"{root} holds one market, and several need a folder of their own. "
            "Choose another with --out."
        )
    return root, [root / folder_name(client.symbol) for client in clients]


@contextmanager
def market_store(
    client: Client, folder: str | os.PathLike[str], kind: str, **about: Any
) -> Iterator[Store]:
    """Open a market's folder, and settle the unit of the sizes that go into it."""
    with Store(folder, **client.identity, kind=kind, **about) as store:
        settle_units(client, store, kind)
        yield store


def settle_units(client: Client, store: Store, kind: str) -> None:
    """Keep a folder's sizes in one unit, and say so if that is not the base asset."""
    unit = store.manifest.get("size_unit")
    has_rows = any(stored.parts_of(store.folder / name) for name in stored.TABLES)
    presumed = Units.presumed(client.market)
    if has_rows and unit != "base" and not client.units.converts_like(presumed, kind):
        # A folder that does not name its unit was written by ccxt's convention.
        client.units = presumed
        client.say(
            f"The sizes in {store.folder} are not in the base asset, and new rows will "
            "match them. For the base asset, start another folder with --out."
        )
    elif not client.units.known(kind):
        client.say(f"{client.name} {client.symbol}: {stored.UNKNOWN_UNIT}")
    store.describe(size_unit="base" if client.units.known(kind) else "unknown")


def _in_a_name(character: str) -> str:
    # Lower case is escaped as well, since some file systems ignore case.
    if character.isascii() and (character.isupper() or character.isdigit()):
        return character
    escaped = "".join(f"~{byte:02X}" for byte in character.encode())
    return {"/": "-", ":": "_"}.get(character, escaped)
