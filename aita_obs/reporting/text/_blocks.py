"""What a result says in brief, whether a terminal, a notebook or a page shows it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from aita_obs.reporting.text._cells import Formats


@dataclass(frozen=True)
class Heading:
    """A title or a finding in bold, over plain lines."""

    text: str
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    formats: Formats | None = None
    title: str = ""


@dataclass(frozen=True)
class Facts:
    """Labelled values. The groups stand side by side where there is room."""

    groups: Sequence[Mapping[str, str]]
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class Remarks:
    """What was charged, then the warnings, then the notes."""

    charged: str = ""
    warnings: Collection[str] = ()
    notes: Collection[str] = ()
    title: str = ""

    @property
    def sentences(self) -> list[str]:
        return [text for text in (self.charged, *self.warnings, *self.notes) if text]


Block = Heading | Table | Facts | Remarks
