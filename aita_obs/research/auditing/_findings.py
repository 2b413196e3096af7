"""Gather the evidence on the chosen run into an audit."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import BPS, Settings
from aita_obs.inference import TOO_LITTLE, VERDICTS, Allowance, Evidence, Judgement
from aita_obs.research._market import Market
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research.auditing._controls import controls
from aita_obs.research.auditing._curves import cost_curve, delays, moves_after
from aita_obs.research.auditing._data import TABLES
from aita_obs.research.auditing._result import Audit
from aita_obs.research.auditing._subject import Subject
from aita_obs.research.auditing._waterfall import waterfall
from aita_obs.research.backtesting import caveats
from aita_obs.research.sweeping._search_cost import SearchCost


@dataclass(frozen=True, eq=False)
class Candidate:
    """A run that may be the best, with its `row` if it comes from a sweep."""

    label: str
    judgement: Judgement
    summary: Mapping[str, Any]
    row: int | None = None

    @classmethod
    def of(
        cls, label: str, result: Result, allowance: Allowance, row: int | None = None
    ) -> "Candidate":
        judgement = replace(result.judgement, allowance=allowance)
        return cls(label, judgement, result.summary, row)


def strongest(candidates: Sequence[Candidate]) -> Candidate:
    """Return the first of those with the best verdict."""
    return max(candidates, key=lambda each: VERDICTS.index(each.judgement.verdict))


def examine(
    subject: Subject,
    candidates: Sequence[Candidate],
    search: SearchCost,
    score: Callable[[Settings], ScoredMarket],
    notes: Sequence[str],
) -> Audit:
    """Audit `subject`, the run of the `strongest`. `score` refits its model."""
    chosen = strongest(candidates)
    traded = chosen.judgement.evidence.trades > 0
    result, market = subject.result, subject.strategy.market
    steps, remarks = waterfall(subject, score)
    if chosen is not candidates[0]:
        remarks.append(
            f"{candidates[0].label} ranks first after costs, but its verdict is "
            f'"{candidates[0].judgement.verdict}", so {chosen.label} is judged.'
        )
    spread, spread_notes = _estimated_spread(result)
    summary = _summary(chosen.label, chosen.judgement, market, search) | {
        "model": result.summary["model"],
        "row": chosen.row,
        "uses_future": result.summary["uses_future"],
        "trust_scores": subject.settings.trust_scores,
        "estimated_spread_bps": spread,
        "break_even_bps": result.summary["break_even_bps"],
        "break_even_low_bps": result.edge_interval[0] / 2,
        "break_even_high_bps": result.edge_interval[1] / 2,
    }
    if subject.settings.entry == "limit":
        summary |= {k: result.summary[k] for k in ("fill_rate_pct", "missed_edge_bps")}
    marks = [each / 2 for each in (*result.edge_interval, result.cost_bps)]
    return Audit(
        summary=summary,
        result=result,
        settings=subject.settings,
        bars=market.bars,
        caveats=caveats(result),
        notes=[result.charged, *notes, *remarks, *spread_notes, *result.notes],
        search=search,
        waterfall=steps,
        cost_curve=cost_curve(subject, marks) if traded else pd.DataFrame(),
        delays=delays(subject) if traded else pd.DataFrame(),
        moves=moves_after(subject),
        controls=controls(subject),
        candidates=pd.DataFrame(
            [_row(each) for each in candidates],
            pd.Index([each.label for each in candidates], name="candidate"),
        ),
    )


def _estimated_spread(result: Result) -> tuple[float, list[str]]:
    """Return the mean estimate in bps, where the data states no spread, and a note."""
    spreads = result.edge_test.estimated_spreads / BPS
    if not len(spreads := spreads[~np.isnan(spreads)]):
        return math.nan, []
    spread = float(spreads.mean())
    if not spread:
        return 0.0, ["The data states no spread, and the bars show none."]
    use = (
        "The profits leave it out, but an edge after costs must survive it, less any "
        "slippage that you set."
        if result.settings.book_costs
        else "With book_costs off, the verdict leaves it out."
    )
    return spread, [f"The bars suggest a spread of {spread:,.2f} bps. {use}"]


def untried(
    failures: Mapping[str, Exception], market: Market, settings: Settings, tried: int
) -> Audit:
    """Return the audit of models that all lacked the bars to trade at all."""
    metadata, search = market.bars.metadata, SearchCost(tried=tried)
    judgement = Judgement(Evidence(), math.nan, Allowance(elsewhere=tried - 1))
    sentence = f"{TOO_LITTLE.capitalize()}: no trade could be made in these bars."
    summary = _summary(", ".join(failures), judgement, market, search)
    simulated = {"simulated": "The bars are simulated."}
    return Audit(
        summary=summary | {"sentence": sentence},
        result=None,
        settings=settings,
        bars=market.bars,
        caveats=simulated if metadata.simulated else {},
        notes=list(dict.fromkeys(map(str, failures.values()))),
        search=search,
        **dict.fromkeys(TABLES, pd.DataFrame()),
    )


def _summary(
    label: str, judgement: Judgement, market: Market, search: SearchCost
) -> dict[str, Any]:
    found, clock = judgement.evidence, market.index.tz_convert(market.metadata.zone)
    return {
        "verdict": judgement.verdict,
        "sentence": judgement.sentence,
        "candidate": label,
        "model": label,
        "row": None,
        "simulated": market.metadata.simulated,
        "uses_future": False,
        "suspected_look_ahead": judgement.suspicion is not None,
        "trust_scores": False,
        "start": clock[0],
        "end": clock[-1],
        "bars": len(clock),
        "tests_timing": found.timing,
        "tried": judgement.tried,
        "trades": found.trades,
        "blocks": found.blocks,
        "p_value": judgement.p_value,
        "p_value_alone": found.gross.p,
        "net_p_value": judgement.net_p_value,
        "detectable_edge_bps": judgement.detectable_edge_bps,
        "edge_bps": found.edge_bps,
        "drift_bps": found.drift_bps,
        "exits_bps": found.exits_bps,
        "cost_bps": found.cost_bps,
        "estimated_spread_bps": math.nan,
        "break_even_bps": math.nan,
        "break_even_low_bps": math.nan,
        "break_even_high_bps": math.nan,
        "fill_rate_pct": math.nan,
        "missed_edge_bps": math.nan,
        "net_profit": judgement.net_profit,
        "deflated_sharpe": search.deflated_sharpe,
        "overfitting_probability": search.overfitting_probability,
        "spa_p_value": search.spa_p_value,
    }


def _row(candidate: Candidate) -> dict[str, Any]:
    judgement = candidate.judgement
    return {
        "verdict": judgement.verdict,
        "trades": judgement.evidence.trades,
        "edge_bps": judgement.evidence.edge_bps,
        "p_value": judgement.p_value,
        "net_profit": judgement.net_profit,
    }
