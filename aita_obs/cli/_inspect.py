"""`aita-obs inspect`."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from aita_obs import reporting
from aita_obs.cli._flags import Flag, Options
from aita_obs.cli._options import FILES, OUTPUT, READING
from aita_obs.core import InputError, counted

_DEEP_LEVEL = re.compile(r"(bid|ask)_(price|size)_(?!1$)\d+")
FLAGS = {
    "files": Flag(list[Path], "Data", "Files, folders or patterns.", positional=True),
    **FILES,
    "data": Flag(list[Path], "Data", "The same as FILES."),
    **READING,
    "json": OUTPUT["json"],
}


def run(options: Options) -> None:
    """Show how data is read, what is dropped, and which features it supports."""
    as_json = options.pop("json", False)
    paths = [*options.pop("files", ()), *options.pop("data", ())]
    if not paths and not options.keys() & FILES.keys():
        raise InputError("There is nothing to inspect. Name a file or a folder.")

    from aita_obs.features import (
        FAMILIES,
        ORDER_FLOW_FEATURES,
        PAPER_FEATURES,
        TRADE_FLOW_FEATURES,
        OrderBookFeatures,
        TradeFlow,
        lacking_paper_features,
    )
    from aita_obs.market import describe

    found = describe(*paths, **options)
    # A column with no value at all supports nothing.
    columns = [name for name, n in found["missing_values"].items() if n < found["bars"]]
    # Order flow is spoken of only for data that has it, which is data from ticks.
    unspoken = () if "fleeting_size" in columns else ORDER_FLOW_FEATURES
    lacks = OrderBookFeatures.lacking(columns)
    others = {*unspoken, *TRADE_FLOW_FEATURES}
    trade_flow_lacks = TradeFlow.lacking(columns)
    sets = {
        "order-book": (
            [name for name in FAMILIES if name not in others],
            {name: needs for name, needs in lacks.items() if name not in unspoken},
        ),
        "trade-flow": (
            TRADE_FLOW_FEATURES,
            {name: [column] for name, column in trade_flow_lacks.items()},
        ),
        "ETP": (PAPER_FEATURES, lacking_paper_features(columns)),
    }
    found["features"] = {
        name: {"supported": [f for f in every if f not in lacking], "lacking": lacking}
        for name, (every, lacking) in sets.items()
    }
    if as_json:
        print(reporting.to_json(found))
        return
    console = Console()
    for line in _lines(found):
        style = "" if line.startswith(" ") else "bold"
        for piece in textwrap.wrap(line, console.width, subsequent_indent="    "):
            reporting.print_text(piece, console, style)


def _lines(found: Mapping[str, Any]) -> Iterator[str]:
    from aita_obs.market import show_stamp

    for table in found["tables"]:
        yield f"{table['name']} holds {table['holds'].replace('book', 'a book')}"
        deep = [
            c for c in table["columns"] if _DEEP_LEVEL.fullmatch(c["read_as"] or "")
        ]
        shown = [column for column in table["columns"] if column not in deep]
        width = min(max(len(column["header"]) for column in shown), 40)
        for column in shown:
            yield f"  {column['header']:{width}}  {column['read_as'] or '(not used)'}"
        if deep:
            last = deep[-1]
            yield f"  and deeper levels, to {last['header']} as {last['read_as']}"
    bars = counted(found["bars"], "simulated bar" if found["simulated"] else "bar")
    yield f"{bars} of {found['interval']}"
    first, last = (show_stamp(found[end].value) for end in ("first", "last"))
    yield f"  From {first} to {last} UTC"
    yield f"  Gaps: {found['gaps']:,}. Bars missing in them: {found['missing_bars']:,}"
    for gap in found["longest_gaps"]:
        yield f"    {gap['bars']:,} after {show_stamp(gap['after'].value)}"
    if holes := [f"{name} {n:,}" for name, n in found["missing_values"].items() if n]:
        more = " and more" * (len(holes) > 12)
        yield f"  Missing values: {', '.join(holes[:12])}{more}"
    yield "Dropped or assumed"
    yield from (f"  {note}" for note in found["notes"] or ["Nothing."])
    for name, features in found["features"].items():
        supported, lacking = features["supported"], features["lacking"]
        yield f"{len(supported)} of {len(supported) + len(lacking)} {name} features"
        yield f"  Supported: {', '.join(supported) or 'none'}"
        by_need: dict[str, list[str]] = {}
        for feature, needs in lacking.items():
            by_need.setdefault(", ".join(needs), []).append(feature)
        yield from (f"  Needs {need}: {', '.join(f)}" for need, f in by_need.items())
