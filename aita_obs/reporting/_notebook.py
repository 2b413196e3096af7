"""Runs as a notebook shows them."""

from aita_obs.reporting._html import facts, part, table
from aita_obs.reporting._run import Run
from aita_obs.reporting._runs import Runs, ranking, runs_takeaway
from aita_obs.reporting._tables import (
    account_facts,
    directions,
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
            [
                facts(trade_facts(run)),
                facts(account_facts(run)),
                *map(table, directions(run)),
            ],
            takeaway(run),
            [run.charged, *caveats(run).values(), *run.notes],
        )
    )


def runs_html(runs: Runs) -> str:
    """Return a comparison's ranking, takeaway and notes as a fragment of HTML."""
    remarks = [runs.baseline.charged, *runs.caveats.values(), *runs.notes]
    head = (runs.title, [runs.subtitle], table(ranking(runs)))
    return str(part("notebook", *head, [], runs_takeaway(runs), remarks))
