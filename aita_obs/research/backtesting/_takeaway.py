"""What a run shows, and what its reader must know before believing it."""

from aita_obs.engine import RELIABLE_DAYS
from aita_obs.reporting.document import Remarks, show
from aita_obs.research.backtesting._data import BacktestData

# Less than this rounds to nothing in a table.
NOTABLE_BPS = 0.005
EDGE_KEY = (
    "The edge is what a trade gains on average before costs. It pays only if it is "
    "larger than they are. A basis point (bps) is 0.01%."
)


def takeaway(run: BacktestData) -> str:
    """Return the audit's verdict on the run, in one sentence."""
    judgement = run.judgement
    clauses = [judgement.reason]
    if run.summary["ruined"]:
        clauses.append("the account was ruined and trading stopped")
    if run.summary["uses_future"] is None and not judgement.suspicion:
        clauses.append("freedom from look-ahead is not verified")
    where = " on simulated bars" if run.simulated else ""
    return f"{judgement.verdict.capitalize()}{where}: {'; '.join(clauses)}."


def outcome(run: BacktestData) -> str:
    """Return what became of the account, in words that need no key."""
    net, held = (
        f"{'lost' if profit < 0 else 'gained'} "
        f"{show(abs(100 * profit / run.settings.cash))}%"
        for profit in (run.summary["net_profit"], run.summary["buy_hold_profit"])
    )
    net = net if run.summary["net_profit"] else "was unchanged"
    return f"After costs the account {net}. Buying and holding {held}."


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
            "Look-ahead is not verified: the run rests on data or a fit of your own."
        )
    if run.settings.causal and run.edge_test.suspicion:
        found["suspected look-ahead"] = (
            "Look-ahead is suspected, so none of these figures can be trusted."
        )
    elif run.settings.trust_scores:
        found["scores trusted"] = (
            "trust_scores is set, so nothing supplied was checked for foresight."
        )
    if run.summary["ruined"]:
        found["ruined"] = "The account was ruined: equity reached zero or less."
    elif run.curves["equity"].min() <= 0:
        found["equity below zero"] = (
            "Equity reached zero or less and this protocol traded on, so ratios made "
            "from daily returns mean nothing."
        )
    if (owed := run.summary["stop_overshoot_bps"]) >= NOTABLE_BPS:
        found["stops flatter the edge"] = (
            f"stop_fill='level' adds {show(owed)} bps to each trade, since real prices "
            "jump past a stop's level. The verdict leaves that out."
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
