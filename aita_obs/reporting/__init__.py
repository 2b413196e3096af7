"""Tables, plots, pages and tearsheets, from DataFrames and mappings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aita_obs.reporting._audit_charts import plot_audit
    from aita_obs.reporting._audit_page import audit_html, search_section, write_audit
    from aita_obs.reporting._audit_text import audit_text, print_audit
    from aita_obs.reporting._charts import plot_run
    from aita_obs.reporting._comparison import plot_runs
    from aita_obs.reporting._figures import (
        PALETTE,
        chart_style,
        decimate,
        figure_html,
        line,
        new_figure,
        plot_text,
        time_axis,
    )
    from aita_obs.reporting._files import to_json, write_csv
    from aita_obs.reporting._findings import Findings, search_facts
    from aita_obs.reporting._folder import (
        PARTS,
        Output,
        check_output,
        output_folder,
        safe_name,
    )
    from aita_obs.reporting._html import (
        bullets,
        columns,
        facts,
        folded,
        page,
        paragraph,
        section,
        table,
    )
    from aita_obs.reporting._notebook import run_html, runs_html
    from aita_obs.reporting._report import run_page
    from aita_obs.reporting._run import Run
    from aita_obs.reporting._runs import Runs, print_runs, runs_text
    from aita_obs.reporting._sweep import (
        Swept,
        print_sweep,
        selection_html,
        selection_text,
        sweep_caveats,
        sweep_html,
        sweep_text,
    )
    from aita_obs.reporting._sweep_charts import heat_axes, plot_selection, plot_sweep
    from aita_obs.reporting._sweep_report import write_sweep
    from aita_obs.reporting._takeaway import ENOUGH_TRADES, caveats, takeaway
    from aita_obs.reporting._tearsheet import writing_tearsheets
    from aita_obs.reporting._terminal import (
        as_text,
        print_remarks,
        print_run,
        print_table,
        print_text,
        run_text,
    )
    from aita_obs.reporting._text import show
    from aita_obs.reporting._workers import prepare_tearsheets
    from aita_obs.reporting._write import summary_row, write_page, write_run, write_runs

# Names load on first use: printing a table must not wait for matplotlib.
_EXPORTS = {
    "_audit_charts": "plot_audit",
    "_audit_page": "audit_html search_section write_audit",
    "_audit_text": "audit_text print_audit",
    "_findings": "Findings search_facts",
    "_comparison": "plot_runs",
    "_runs": "Runs print_runs runs_text",
    "_charts": "plot_run",
    "_figures": (
        "PALETTE chart_style decimate figure_html line new_figure plot_text time_axis"
    ),
    "_files": "to_json write_csv",
    "_folder": "PARTS Output check_output output_folder safe_name",
    "_html": "bullets columns facts folded page paragraph section table",
    "_notebook": "runs_html run_html",
    "_report": "run_page",
    "_run": "Run",
    "_sweep": (
        "Swept print_sweep selection_html selection_text sweep_caveats sweep_html "
        "sweep_text"
    ),
    "_sweep_charts": "heat_axes plot_selection plot_sweep",
    "_sweep_report": "write_sweep",
    "_takeaway": "ENOUGH_TRADES caveats takeaway",
    "_tearsheet": "writing_tearsheets",
    "_terminal": "as_text print_remarks print_run print_table print_text run_text",
    "_text": "show",
    "_workers": "prepare_tearsheets",
    "_write": "write_runs write_page summary_row write_run",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}

__all__ = [
    "ENOUGH_TRADES",
    "PALETTE",
    "PARTS",
    "Findings",
    "Output",
    "Run",
    "Runs",
    "Swept",
    "as_text",
    "audit_html",
    "audit_text",
    "bullets",
    "caveats",
    "chart_style",
    "check_output",
    "columns",
    "decimate",
    "facts",
    "figure_html",
    "folded",
    "heat_axes",
    "line",
    "new_figure",
    "output_folder",
    "page",
    "paragraph",
    "plot_audit",
    "plot_run",
    "plot_runs",
    "plot_selection",
    "plot_sweep",
    "plot_text",
    "prepare_tearsheets",
    "print_audit",
    "print_remarks",
    "print_run",
    "print_runs",
    "print_sweep",
    "print_table",
    "print_text",
    "run_html",
    "run_page",
    "run_text",
    "runs_html",
    "runs_text",
    "safe_name",
    "search_facts",
    "search_section",
    "section",
    "selection_html",
    "selection_text",
    "show",
    "summary_row",
    "sweep_caveats",
    "sweep_html",
    "sweep_text",
    "table",
    "takeaway",
    "time_axis",
    "to_json",
    "write_audit",
    "write_csv",
    "write_page",
    "write_run",
    "write_runs",
    "write_sweep",
    "writing_tearsheets",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
