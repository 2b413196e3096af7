"""A result, as reporting sees it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from io import StringIO

from rich.console import Console

from aita_obs.reporting.text._blocks import Block
from aita_obs.reporting.text._terminal import print_blocks


class View(ABC):
    """Shows its blocks in a terminal and in a notebook.

    A subclass imports its charts and its page in the methods that need them, so that
    printing a table never waits for matplotlib.
    """

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """Return the figures, what they show, and what to know about them."""

    def print(self, console: Console) -> None:
        print_blocks(self.blocks(), console)

    def text(self) -> str:
        """Return what `print` prints, 80 columns wide and without colour."""
        text = StringIO()
        self.print(Console(file=text, width=80, color_system=None, force_jupyter=False))
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def html(self) -> str:
        """Return the same as a fragment for a notebook."""
        from aita_obs.reporting.pages import fragment

        return str(fragment(self.blocks()))
