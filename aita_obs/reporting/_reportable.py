"""What every result can do: print itself, plot itself and save its report."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.core import user_path
from aita_obs.reporting._folder import check_output, output_folder
from aita_obs.reporting.document import Block, Chart, Document, Heading
from aita_obs.reporting.tearsheets._page import Tearsheet, writing_tearsheets
from aita_obs.reporting.text import View, to_json, write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Files:
    """What is saved beside report.html.

    Attributes
    ----------
    label : str
        Ends the name of the folder, unless the user names one.
    record : mapping
        Saved as run.json.
    tables : mapping
        Each is saved as NAME.csv, without its index. A long one may come in pieces.
    """

    label: str
    record: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame | Iterable[pd.DataFrame]]
    tearsheets: Sequence[Tearsheet] = ()


class Reportable(View):
    """A result. It describes itself once, and every output is made from that.

    A dataclass that inherits from it needs `repr=False`.
    """

    @abstractmethod
    def document(self) -> Document:
        """Return what the terminal, a notebook and the page show."""

    @abstractmethod
    def _chart(self) -> Chart:
        """Return the chart that `plot` draws."""

    @abstractmethod
    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        """Return what `save` writes beside the page."""

    def blocks(self) -> Iterator[Block]:
        document = self.document()
        yield Heading(document.title, document.subtitle)
        yield from document.blocks

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()

    def plot(self) -> "Figure":
        """Return the main chart as a matplotlib figure, which needs no screen."""
        return self._plotted(self._chart())

    def _plotted(self, chart: Chart, says: str = "") -> "Figure":
        from aita_obs.reporting.charts import plot_chart

        document = self.document()
        return plot_chart(chart, document.title, document.caveats, says)

    def save(
        self, out: str | Path | None = None, recipe: Mapping[str, Any] | None = None
    ) -> Path:
        """Write the report, its tables and any tearsheets, and return their folder.

        Parameters
        ----------
        out : path, optional
            A new or empty folder. By default, a new one under `reports/`.
        recipe : mapping, optional
            Recipe keys beyond the settings, such as `data`, to keep in `run.json`.
        """
        wanted = user_path(out) if out else None
        check_output(wanted)
        files = self._files(recipe)
        with (
            output_folder(wanted, files.label) as output,
            writing_tearsheets(files.tearsheets, output.staging) as tearsheets,
        ):
            from aita_obs.reporting.pages import render_page

            for name, table in files.tables.items():
                write_csv(table, output.staging / f"{name}.csv")
            beside = [path.name for path in tearsheets]
            beside += [*(f"{name}.csv" for name in files.tables), "run.json"]
            texts = {
                "report.html": render_page(self.document(), beside),
                "run.json": to_json(files.record) + "\n",
            }
            for name, text in texts.items():
                (output.staging / name).write_text(text, encoding="utf-8")
        return output.path
