"""What a download lacks, and whether the exchange will ever serve it."""

import numpy as np
import pandas as pd

from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._gaps import gap_table
from aita_obs.exchange._history import History
from aita_obs.exchange._store import Table
from aita_obs.exchange._time import DAY, HOUR, show_span
from aita_obs.market.stored import Span, spans_missing


class Shortfall(ExchangeError):
    """The exchange does not serve a range, and asking again will not change that."""


def rows_and_gaps(
    table: Table, first: int, last: int, step: int | None
) -> tuple[int, pd.DataFrame]:
    """Return the number of rows in a range, and its gaps."""
    inside = (time[(time >= first) & (time < last)] for time in table.stamps())
    if step is None:
        parts = [(len(time), int(time.min())) for time in inside if len(time)]
        covered = table.covered
        earliest = min((time for _, time in parts), default=first)
        if earliest - first > HOUR:
            # No exchange tells a quiet start from the end of its history.
            covered = [(max(a, earliest), b) for a, b in covered if b > earliest]
        gaps = gap_table(spans_missing(covered, first, last))
        return sum(count for count, _ in parts), gaps
    opens = np.sort(np.concatenate([np.empty(0, np.int64), *inside]))
    starts, ends = np.append(first, opens + step), np.append(opens, last)
    # A range need not start on a candle's open, nor end on one: weeks do not.
    bars = np.append((ends - starts)[:-1] // step, -(-(last - starts[-1]) // step))
    gaps = gap_table(zip(starts[bars > 0], ends[bars > 0], strict=True))
    return len(opens), gaps.assign(bars=bars[bars > 0])


def refuse_shortfall(source: History, table: Table, wanted: Span, rows: int) -> None:
    """Fail if the exchange served nothing, or is known to have withheld a part."""
    market, kind = f"{source.client.name} {source.client.symbol}", source.kind
    lacking = spans_missing(table.covered, *wanted)
    if lacking and (limit := source.retention()) and lacking[0][0] < limit.oldest:
        kept = f" The other {rows:,} are in {table.folder.parent}." if rows else ""
        raise Shortfall(
            f"The {kind} of {market} from {show_span(*lacking[0])} are "
            f"unavailable, now and later: it serves only {limit.served}",
            f"{limit.remedy}{kept}",
        )
    if not rows:
        raise Shortfall(
            f"The range {show_span(*wanted)} is unavailable: {market} served no "
            f"{kind} in it",
            "Check when the market was listed, and how far back the exchange goes.",
        )


def refuse_late_funding(
    client: Client, rates: Table, table: Table, wanted: Span
) -> None:
    """Fail if the funding rates begin over a day after the market's rows do."""
    start = max(wanted[0], _earliest(table, wanted[1]))
    end = _earliest(rates, wanted[1])
    if end - start > DAY:
        raise Shortfall(
            f"The funding rates of {client.name} {client.symbol} from "
            f"{show_span(start, end)} are unavailable: it does not serve them that "
            "far back",
            f"Start later. What it served is in {table.folder.parent}.",
        )


def _earliest(table: Table, default: int) -> int:
    return min((int(t.min()) for t in table.stamps() if len(t)), default=default)
