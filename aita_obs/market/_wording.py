"""How notes and errors write lists, stamps and arguments."""

import shlex
from collections.abc import Mapping, Sequence

import pandas as pd

EXAMPLES = 5


def listed(items: Sequence[str], separator: str = ", ") -> str:
    return separator.join([*items[:EXAMPLES], *["and more"] * (len(items) > EXAMPLES)])


def show_stamp(stamp: int) -> str:
    """Write a stamp for people, with seconds only where it has some."""
    return str(pd.Timestamp(stamp)).removesuffix(":00")


def flag(name: str, value: str | Mapping[str, str]) -> str:
    """Write an argument both as a flag and as a keyword."""
    text = value if isinstance(value, str) else ",".join(map("=".join, value.items()))
    option = name.replace("_", "-")
    return f"--{option} {shlex.quote(text)} (in Python, {name}={value!r})"
