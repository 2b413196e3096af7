"""The table in a JSON document."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from aita_obs.market.reading._aliases import count_known, key
from aita_obs.market.reading._header import under_header


def json_table(document: Any) -> pd.DataFrame:
    """Take rows or columns, as exchanges and each `orient` of pandas write them."""
    if isinstance(document, list):
        frame = pd.DataFrame(document)
        unnamed = frame.columns.dtype.kind == "i"
        return under_header(frame)[0] if unnamed else frame
    if not isinstance(document, dict):
        raise ValueError("it holds no table")
    if document.keys() >= {"columns", "data"}:
        index, columns = document.get("index"), document["columns"]
        return pd.DataFrame(document["data"], index, columns)
    # A service wraps its rows in a status, and pandas puts a schema beside them.
    wrapped = [v for name, v in _members(document) if _is_rows(v) and name != "fields"]
    if len(wrapped) > 1:
        wrapped = [v for v in document.values() if isinstance(v, list) and _is_rows(v)]
    if len(wrapped) == 1:
        return json_table(wrapped[0])
    if not any(isinstance(value, list | dict) for value in document.values()):
        return pd.DataFrame([document] if count_known(document) else {"": document})
    frame = pd.DataFrame(document)
    return frame if count_known(document) or not count_known(frame.index) else frame.T


def stated_zone(document: Any) -> str | None:
    """Return the zone that a reply names beside its rows, as Alpha Vantage's do."""
    zones = [value for name, value in _members(document) if key(name) == "timezone"]
    return zones[0] if zones and isinstance(zones[0], str) else None


def _members(document: Any, depth: int = 2) -> Iterator[tuple[str, Any]]:
    """Yield the members of an object, and those of the objects in it."""
    # An object with many members is a table, not a wrapper.
    if depth and isinstance(document, dict) and len(document) < 50:
        for name, value in document.items():
            yield name, value
            yield from _members(value, depth - 1)


def _is_rows(value: Any) -> bool:
    rows = value.values() if isinstance(value, dict) else value
    first = next(iter(rows), None) if isinstance(value, list | dict) else None
    if isinstance(value, dict):
        return isinstance(first, dict) and count_known(first) > 1
    return isinstance(first, list | dict)
