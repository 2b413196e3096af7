"""A document and its blocks. Every string in them is plain text, never markup."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import pandas as pd

from aita_obs.reporting.document._cells import Formats
from aita_obs.reporting.document._chart import Chart


@dataclass(frozen=True)
class Heading:
    """A title in bold, over plain lines."""

    text: str
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Finding:
    """What the result shows. A page adds the `key`, which explains its terms."""

    sentences: Sequence[str]
    key: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class CloseUp:
    """The bars of a chart around an event from `start` to `end`; without, all."""

    chart: Chart
    start: pd.Timestamp | None
    end: pd.Timestamp | None
    caption: str


@dataclass(frozen=True)
class Table:
    """Rows under their index. Put each column's unit in its name.

    Attributes
    ----------
    formats : mapping, optional
        A format specification or a function of the value, by column.
    shaded : bool
        A page shades each number by its size.
    links : mapping
        For the label of a row, the file or "#anchor" to which a page links it.
    close_ups : sequence of CloseUp
        One for each row. A page shows that of the row which the reader chooses, with
        every bar around the event. Rows should share their charts where they can.
    """

    frame: pd.DataFrame
    formats: Formats | None = None
    title: str = ""
    _: KW_ONLY
    shaded: bool = False
    links: Mapping[str, str] = field(default_factory=dict)
    close_ups: Sequence[CloseUp] = ()


@dataclass(frozen=True)
class Facts:
    """Labelled values. The groups stand side by side where there is room."""

    groups: Sequence[Mapping[str, str]]
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class Remarks:
    """A list: what was charged, then the warnings, then the notes."""

    charged: str = ""
    warnings: Collection[str] = ()
    notes: Collection[str] = ()
    title: str = ""

    @property
    def sentences(self) -> list[str]:
        return [text for text in (self.charged, *self.warnings, *self.notes) if text]


@dataclass(frozen=True)
class Glossary:
    """Terms and their meanings. Only a page shows it."""

    terms: Mapping[str, str]


@dataclass(frozen=True)
class Links:
    """Files or "#anchors", by their labels. Only a page shows them."""

    title: str
    targets: Mapping[str, str]


@dataclass(frozen=True)
class Folded:
    """Blocks that only a page shows, once the reader clicks the label."""

    label: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """Blocks under a title. A page gives them a card, and lists it in its contents."""

    title: str
    blocks: Sequence["Block"]


Block = (
    Heading
    | Finding
    | Paragraph
    | Table
    | Facts
    | Remarks
    | Glossary
    | Links
    | Folded
    | Section
    | Chart
)


@dataclass(frozen=True, kw_only=True)
class Document:
    """All that a result has to say.

    Attributes
    ----------
    subtitle : sequence of str
        A sentence or two on what was run, and on which data.
    caveats : mapping
        Warnings, each under a short label. A page shows the labels beside the title;
        put the sentences in a `Remarks` too.
    blocks : sequence
        What the terminal, the notebook and the page all show. The first two leave out
        charts and whatever else is only for a page.
    details : callable
        Returns the sections that follow on the page. It is called only for a page, so
        printing a result never waits for them.
    """

    title: str
    subtitle: Sequence[str] = ()
    caveats: Mapping[str, str] = field(default_factory=dict)
    blocks: Sequence[Block] = ()
    details: Callable[[], Iterable[Section]] = tuple
