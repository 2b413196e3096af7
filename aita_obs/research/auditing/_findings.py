"""Gather the evidence on the chosen run into an audit."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.research._market import Market
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.research.auditing._controls import controls
from aita_obs.research.auditing._curves import cost_curve, moves_after
from aita_obs.research.auditing._data import TABLES
from aita_obs.research.auditing._evidence import Evidence, weigh
from aita_obs.research.auditing._result import Audit
from aita_obs.research.auditing._subject import Subject
from aita_obs.research.auditing._verdict import TOO_LITTLE, VERDICTS, Judgement
from aita_obs.research.auditing._waterfall import waterfall
from aita_obs.research.backtesting import caveats
from aita_obs.research.sweeping._search_cost import SearchCost


@dataclass(frozen=True, eq=False)
class Candidate:
    """A run that may be the best, with its `row` if it comes from a sweep."""

    label: str
    judgement: Judgement
    summary: Mapping[str, Any]
    returns: pd.Series
    row: int | None = None

    @classmethod
    def of(
        cls, label: str, subject: Subject, tried: int, row: int | None = None
    ) -> "Candidate":
        summary = subject.result.summary
        judgement = Judgement(weigh(subject), tried, summary["net_profit"])
        return cls(label, judgement, summary, subject.result.returns, row)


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
    evidence = chosen.judgement.evidence
    result, market = subject.result, subject.strategy.market
    steps, remarks = waterfall(subject, score)
    if chosen is not candidates[0]:
        remarks.append(
            f"{candidates[0].label} ranks first after costs, but its verdict is "
            f'"{candidates[0].judgement.verdict}", so {chosen.label} is judged.'
        )
    summary = _summary(chosen.label, chosen.judgement, market, search) | {
        "model": result.summary["model"],
        "row": chosen.row,
        "uses_future": result.summary["uses_future"],
    }
    return Audit(
        summary=summary,
        result=result,
        settings=subject.settings,
        bars=market.bars,
        caveats=caveats(result),
        notes=[result.charged, *notes, *remarks, *result.notes],
        search=search,
        waterfall=steps,
        cost_curve=cost_curve(subject, evidence) if evidence.trades else pd.DataFrame(),
        moves=moves_after(subject),
        controls=controls(subject) if evidence.trades else pd.DataFrame(),
        candidates=pd.DataFrame(
            [_row(each) for each in candidates],
            pd.Index([each.label for each in candidates], name="candidate"),
        ),
    )


def untried(
    failures: Mapping[str, Exception], market: Market, settings: Settings, tried: int
) -> Audit:
    """Return the audit of models that all lacked the bars to trade at all."""
    about, search = market.bars.about, SearchCost(tried=tried)
    judgement = Judgement(Evidence(), tried, math.nan)
    sentence = f"{TOO_LITTLE.capitalize()}: no trade could be made in these bars."
    summary = _summary(", ".join(failures), judgement, market, search)
    simulated = {"simulated": "The bars are simulated."}
    return Audit(
        summary=summary | {"sentence": sentence},
        result=None,
        settings=settings,
        bars=market.bars,
        caveats=simulated if about.simulated else {},
        notes=list(dict.fromkeys(map(str, failures.values()))),
        search=search,
        **dict.fromkeys(TABLES, pd.DataFrame()),
    )


def _summary(
    label: str, judgement: Judgement, market: Market, search: SearchCost
) -> dict[str, Any]:
    found, traded = judgement.evidence, market.windows[0].traded
    return {
        "verdict": judgement.verdict,
        "sentence": judgement.sentence,
        "candidate": label,
        "model": label,
        "row": None,
        "simulated": traded.about.simulated,
        "uses_future": False,
        "start": traded.index[0],
        "end": traded.index[-1],
        "bars": len(traded),
        "tried": judgement.tried,
        "trades": found.trades,
        "blocks": found.blocks,
        "p_value": judgement.p_value,
        "p_value_alone": found.gross_p,
        "net_p_value": judgement.net_p_value,
        "detectable_edge_bps": judgement.detectable_edge_bps,
        "edge_bps": found.edge_bps,
        "drift_bps": found.drift_bps,
        "exits_bps": found.exits_bps,
        "cost_bps": found.cost_bps,
        "break_even_bps": found.edge_bps / 2,
        "break_even_low_bps": found.edge_low_bps / 2,
        "break_even_high_bps": found.edge_high_bps / 2,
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
