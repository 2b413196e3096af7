"""How every kind of result shows itself."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aita_obs.reporting.text import View


class Shown(ABC):
    """Prints as its `view` does, in a terminal or a notebook."""

    @property
    @abstractmethod
    def view(self) -> "View":
        """What the reports are made from."""

    def __repr__(self) -> str:
        return self.view.text()

    def _repr_html_(self) -> str:
        return self.view.html()
