"""Numbers, times and users' words as text."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import counted

UNDEFINED = "n/a"
_NONZERO = re.compile("[1-9]")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

Formats = Mapping[str, str | Callable[[Any], str]]


def show(value: Any, spec: str = "") -> str:
    """Return `value` as people read it, and "n/a" where it is undefined.

    `spec` is a format specification for numbers, such as "+,.2f".
    """
    # Long tables are mostly floats, for which the checks below are slow.
    if isinstance(value, float):
        return _number(value, spec or ",.2f")
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if value is None or value is pd.NaT or value is pd.NA:
        return UNDEFINED
    if isinstance(value, Real):
        return _number(value, spec)
    if isinstance(value, datetime):
        if value.microsecond:
            return f"{value:%Y-%m-%d %H:%M:%S.%f}".rstrip("0")
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return printable(value)


def _number(value: Any, spec: str) -> str:
    if not math.isfinite(value):
        return UNDEFINED
    if abs(value) >= 1e12:
        return f"{value:.2e}"
    text = format(value, spec or (",d" if isinstance(value, Integral) else ",.2f"))
    # What rounds to zero is neither a gain nor a loss.
    return text if _NONZERO.search(text) else text.lstrip("+-")


def printable(text: object) -> str:
    """Replace what would steer a terminal, or has no UTF-8 form, with a space."""
    return _UNPRINTABLE.sub(" ", str(text))


def p_text(value: float) -> str:
    """Return a p-value to three places."""
    return "< 0.001" if value < 0.001 else show(value, ".3f")


def interval_text(low: float, high: float) -> str:
    """Return "-0.12 to +3.40"."""
    if math.isnan(low):
        return UNDEFINED
    return f"{show(low, '+,.2f')} to {show(high, '+,.2f')}"


def compact(value: float, digits: int = 7) -> str:
    """Return "1,500" or "1.25M"."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.{digits}g}{suffix}"
    return f"{float(f'{value:.{digits}g}') + 0:,.7g}"


def span_text(summary: Mapping[str, Any]) -> str:
    """Return how many bars a summary covers, and when."""
    start, end = pd.Timestamp(summary["start"]), pd.Timestamp(summary["end"])
    bars = counted(summary["bars"], "bar")
    return f"{bars}, {show(start)} to {show(end)} {start.tzinfo or 'UTC'}"


def cells(frame: pd.DataFrame, formats: Formats | None = None) -> list[list[str]]:
    """Return the header and rows of `frame` as text, its index first.

    `formats` gives a column a format specification or a function of the value.
    """
    rules = [(formats or {}).get(name, "") for name in frame.columns]
    levels = ", ".join(str(name) for name in frame.index.names if name is not None)
    header = [levels, *frame.columns]
    rows = [[printable(name) for name in header]]
    for label, *values in frame.itertuples():
        texts = [
            printable(rule(value)) if callable(rule) else show(value, rule)
            for value, rule in zip(values, rules, strict=True)
        ]
        rows.append([_label(label), *texts])
    return rows


def _label(label: Any) -> str:
    if isinstance(label, tuple):
        return ", ".join(map(_label, label))
    return show(label, "g" if isinstance(label, float) else "")
