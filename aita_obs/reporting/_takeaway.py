"""What a run shows, and what its reader must know before believing it."""

import math

from aita_obs.reporting._run import Run
from aita_obs.reporting._text import count, show

# With fewer, a standard error of fat-tailed returns is itself mostly noise.
ENOUGH_TRADES = 30
ENOUGH_DAYS = 90


def takeaway(run: Run) -> str:
    """Return one plain sentence on what the run shows.

    A difference counts only with 30 trades or more, and beyond two standard errors.
    """
    sentence = _finding(run)
    if run.summary["ruined"]:
        sentence = f"the account was ruined and trading stopped; {sentence}"
    if run.simulated:
        sentence = f"on simulated bars, {sentence}"
    if len(run.trades) and run.summary["uses_future"]:
        sentence += "; this protocol uses the future, so nobody could have traded it"
    elif len(run.trades) and run.summary["uses_future"] is None:
        sentence += "; freedom from look-ahead is not verified"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _finding(run: Run) -> str:
    trades = len(run.trades)
    if not trades:
        return "there were no trades, so the run says nothing about an edge"
    if trades < ENOUGH_TRADES:
        verb = "is" if trades == 1 else "are"
        return f"{count(trades, 'trade')} {verb} too few to tell an edge from luck"

    edge, error = run.summary["edge_bps"], run.summary["edge_se_bps"]
    cost = cost_bps(run)
    stated = f"the edge of {show(edge, '+,.2f')} bps a trade"
    paid = f"the {show(cost)} bps paid in costs"
    if not abs(edge) > 2 * error:
        costs = f", while costs took {show(cost)} bps a trade" if cost > 0 else ""
        return f"{stated} cannot be told from zero{costs}"
    if edge < 0:
        return f"{stated} is negative: these trades lost even before costs"
    if cost <= 0:
        return f"{stated} is above zero in this sample, but no net costs were paid"
    if edge <= cost:
        return f"{stated} is above zero but does not cover {paid}"
    if edge - cost <= 2 * error:
        return f"{stated} is above {paid}, but by no more than luck could explain"
    if run.summary["net_profit"] <= 0:
        return f"{stated} exceeds {paid}, yet the account made no money"
    return f"{stated} exceeds {paid} in this sample, which promises nothing of others"


def cost_bps(run: Run) -> float:
    """Return the mean cost of a trade, in and out, in basis points of its stake."""
    if run.trades.empty:
        return math.nan
    stakes = (run.trades["units"] * run.trades["entry_price"]).abs()
    return float((run.trades["costs_paid"] / stakes).mean() * 1e4)


def days(run: Run) -> int:
    """Return the calendar days from the first tradable date to the last, inclusive."""
    dates = run.returns.index
    return int((dates[-1] - dates[0]).days) + 1 if len(dates) else 0


def is_short(run: Run) -> bool:
    return days(run) < ENOUGH_DAYS


def look_ahead(run: Run) -> str:
    """Answer "does it use the future?" with yes, no or not verified."""
    uses_future = run.summary["uses_future"]
    return "not verified" if uses_future is None else show(bool(uses_future))


def caveats(run: Run) -> dict[str, str]:
    """Return the warnings that every output carries: a sentence under each label."""
    found = {}
    if run.simulated:
        found["simulated"] = "The bars are simulated and say nothing of a real market."
    if run.summary["uses_future"]:
        found["uses the future"] = (
            f"This run ({run.summary['protocol']} protocol) uses the future: "
            "its signals depend on later bars."
        )
    elif run.summary["uses_future"] is None:
        found["look-ahead not verified"] = (
            "Look-ahead is not verified: scores or features were supplied as data."
        )
    if run.summary["ruined"]:
        found["ruined"] = "The account was ruined: equity reached zero or less."
    elif run.curves["equity"].min() <= 0:
        found["equity below zero"] = (
            "Equity reached zero or less and this protocol traded on, so ratios made "
            "from daily returns mean nothing."
        )
    if is_short(run):
        found[f"under {ENOUGH_DAYS} days"] = (
            f"Annualised figures are unreliable: they rest on {count(days(run), 'day')}"
            f", fewer than {ENOUGH_DAYS}."
        )
    return found
