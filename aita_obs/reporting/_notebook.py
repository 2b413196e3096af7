"""A run as a notebook shows it."""

from aita_obs.reporting._html import facts, part, table
from aita_obs.reporting._run import Run
from aita_obs.reporting._tables import (
    account_facts,
    outcomes,
    protocol_line,
    span,
    trade_facts,
)
from aita_obs.reporting._takeaway import caveats, takeaway


def run_html(run: Run) -> str:
    """Return the run's tables, takeaway and notes as a fragment of HTML."""
    return str(
        part(
            "notebook",
            f"{run.summary['model']} on {run.source}",
            [span(run), protocol_line(run)],
            table(outcomes(run)),
            [facts(trade_facts(run)), facts(account_facts(run))],
            takeaway(run),
            [run.charged, *caveats(run).values(), *run.notes],
        )
    )
