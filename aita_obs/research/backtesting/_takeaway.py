"""What a run shows, and what its reader must know before believing it."""

from aita_obs.core import counted
from aita_obs.engine import RELIABLE_DAYS
from aita_obs.reporting.document import Remarks, show
from aita_obs.research.backtesting._data import BacktestData

# With fewer, a standard error of fat-tailed returns is itself mostly noise.
ENOUGH_TRADES = 30
# Less than this rounds to nothing in a table.
NOTABLE_BPS = 0.005
EDGE_KEY = (
    "The edge is what a trade gains on average before costs. It pays only if it is "
    "larger than they are. A basis point (bps) is 0.01%."
)


def takeaway(run: BacktestData) -> str:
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


def outcome(run: BacktestData) -> str:
    """Return what became of the account, in words that need no key."""
    net, held = (
        f"{'lost' if profit < 0 else 'gained'} "
        f"{show(abs(100 * profit / run.settings.cash))}%"
        for profit in (run.summary["net_profit"], run.summary["buy_hold_profit"])
    )
    net = net if run.summary["net_profit"] else "was unchanged"
    return f"After costs the account {net}. Buying and holding {held}."


def _finding(run: BacktestData) -> str:
    trades = len(run.trades)
    if not trades:
        return "there were no trades, so the run says nothing about an edge"
    if trades < ENOUGH_TRADES:
        verb = "is" if trades == 1 else "are"
        return f"{counted(trades, 'trade')} {verb} too few to tell an edge from luck"

    edge, error = run.summary["edge_bps"], run.summary["edge_se_bps"]
    cost = run.cost_bps
    stated = f"the edge of {show(firm_edge_bps(run), '+,.2f')} bps a trade"
    if firm_edge_bps(run) != edge:
        stated += f" ({show(edge, '+,.2f')} with stops filled at their level)"
        edge = firm_edge_bps(run)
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


def firm_edge_bps(run: BacktestData) -> float:
    """Return the edge, less what it owes to stops filling exactly at their level."""
    owed = run.summary["stop_overshoot_bps"]
    return float(run.summary["edge_bps"] - (owed if owed >= NOTABLE_BPS else 0))


def look_ahead(run: BacktestData) -> str:
    """Answer "does it use the future?" with yes, no or not verified."""
    uses_future = run.summary["uses_future"]
    return "not verified" if uses_future is None else show(bool(uses_future))


def caveats(run: BacktestData) -> dict[str, str]:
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
    if (firm := firm_edge_bps(run)) < (edge := run.summary["edge_bps"]):
        found["stops flatter the edge"] = (
            "Stops fill at their level here, but real prices jump past it. Filled at "
            f"their bars' closes, they would leave an edge of {show(firm, '+,.2f')} "
            f"bps a trade, not {show(edge, '+,.2f')}. Allow for that with "
            "slippage_bps."
        )
    if not run.summary["annual_figures_reliable"]:
        found[f"under {RELIABLE_DAYS} days"] = (
            "Annualised figures are unreliable: they rest on fewer than "
            f"{RELIABLE_DAYS} days."
        )
    return found


def remarks(run: BacktestData) -> Remarks:
    """Return what was charged, the caveats and the notes."""
    return Remarks(charged=run.charged, warnings=caveats(run).values(), notes=run.notes)


def title(run: BacktestData) -> str:
    return f"{run.summary['model']} on {run.source}"
