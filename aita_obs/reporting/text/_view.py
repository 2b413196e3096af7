"""Blocks that show themselves in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from io import StringIO

from rich.console import Console

from aita_obs.reporting.document import Block
from aita_obs.reporting.text._terminal import print_blocks


class View(ABC):
    """Shows its blocks in a terminal and in a notebook."""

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
