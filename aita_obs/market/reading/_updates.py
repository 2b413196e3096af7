"""Book updates and order events have a price, a size and a side, yet are no trades."""

import re
from collections.abc import Mapping

import numpy as np

from aita_obs.market.reading._aliases import key
from aita_obs.market.reading._raw import RawTable

_EVENT_HEADERS = {"action", "type", "event", "eventtype", "messagetype", "msgtype"}
_BOOK_HEADERS = {"issnapshot", "updatetype", "isbid", "isask"}
# Feeds of trades also say "snapshot", "insert" and, as their type, "update".
_ORDER_EVENTS = re.compile(
    r"(order|limit)?[\W_]*(add|new|submi|cancel|cxl|delete|remove|done|modif|amend"
    r"|replace|change|delta|l2|book|depth)"
)
_SIDES_OF_A_BOOK = {"bid", "bids", "ask", "asks", "offer"}
_ROWS_TO_JUDGE_BY = 1_000


def are_book_updates(raw: RawTable, fields: Mapping[str, int]) -> bool:
    """Return whether rows with a price show any sign of changing a book."""
    if "price" not in fields:
        return False
    keys = list(map(key, raw.headers))
    if _BOOK_HEADERS.intersection(keys) and "size" in fields:
        return True
    for position, header in enumerate(keys):
        events = raw.words(position) if header in _EVENT_HEADERS else set()
        # Databento writes an event's first letter, and LOBSTER a number from 1, an add.
        lettered = header == "action" and events & {*"acmr", "update"}
        numbered = "orderid" in keys and "1" in events
        if (
            lettered
            or numbered
            or "a" in events
            or any(map(_ORDER_EVENTS.match, events))
        ):
            return True
    if "side" not in fields:
        return False
    head = RawTable(raw.frame.head(_ROWS_TO_JUDGE_BY), raw.file, raw.first)
    sides = head.words(fields["side"])
    # Only Databento, which has an action column, writes A for a trade's seller.
    if sides & _SIDES_OF_A_BOOK or ("a" in sides and "action" not in keys):
        return True
    # A size of zero deletes a level.
    sizes = head.numbers_if_any(fields["size"]) if "size" in fields else None
    return sizes is not None and bool(np.sum(sizes == 0) > 1 + len(sizes) / 10)
