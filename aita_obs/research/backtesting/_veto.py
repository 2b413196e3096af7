"""Whether standing aside on anomalies helps: the veto beside two yardsticks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aita_obs.engine import Ledger, run_one
from aita_obs.inference import FIGURES, account_figures
from aita_obs.reporting.document import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    Line,
    Panel,
    Paragraph,
    Section,
    Table,
    interval_text,
    show,
)
from aita_obs.research._strategy import Decisions, Strategy, orders_for
from aita_obs.research._window import Window

VETOED, UNFILTERED, VOLATILITY = RUNS = (
    "With the veto",
    "Unfiltered",
    "Volatility filter",
)
_FEWEST_VOLATILITY_BARS = 30
_LABELS = dict(zip(FIGURES, ("Return", "Drawdown", "Worst day"), strict=True))
_METHOD = (
    "The volatility filter stands aside for as many bars as the veto, when the recent "
    "returns are largest; that level is set in hindsight. All figures are after costs. "
    "The intervals draw the same runs of days for all three, and need 8 days."
)


@dataclass(frozen=True, eq=False)
class VetoEffect:
    """The same positions with the veto, with none, and with a volatility filter.

    Attributes
    ----------
    runs : DataFrame
        For each of the three: return, drawdown, worst day, trades, and the share of the
        bars with a position on which it stands aside.
    differences : DataFrame
        The vetoed run's figure less that of each other run, with a 95% interval.
    equity : DataFrame
        A curve for each.
    """

    runs: pd.DataFrame
    differences: pd.DataFrame
    equity: pd.DataFrame

    @classmethod
    def of(cls, strategy: Strategy, vetoed: Ledger) -> "VetoEffect":
        market, settings = strategy.market, strategy.settings
        unfiltered, calm = [], []
        for scored, decided, ready in zip(
            strategy.scored.instruments, strategy.decisions, strategy.ready, strict=True
        ):
            weights = np.array(
                decided.wanted if scored.weights is None else scored.weights
            )
            weights[:ready] = 0
            unfiltered.append(weights)
            calm.append(_when_calm(scored.window, weights, decided, settings.veto_bars))
        ledgers = [vetoed] + [
            run_one(
                market.arrays, orders_for(market, each, settings, True), strategy.rules
            )
            for each in (unfiltered, calm)
        ]
        day_ends = strategy.period.day_ends
        seen, drawn = zip(
            *(
                account_figures(x.equity, day_ends, settings.cash, settings.seed)
                for x in ledgers
            ),
            strict=True,
        )
        wanted = [[each.wanted for each in strategy.decisions], unfiltered, calm]
        held = np.array([sum(map(np.count_nonzero, each)) for each in wanted])
        runs = pd.DataFrame(seen, pd.Index(RUNS, name="run"), FIGURES).assign(
            trades=[len(ledger.trades) for ledger in ledgers],
            aside_pct=100 * (held[1] - held) / max(held[1], 1),
        )
        ends = [
            np.percentile(drawn[0] - other, [2.5, 97.5], axis=0) for other in drawn[1:]
        ]
        differences = pd.DataFrame(
            np.column_stack([np.ravel(seen[0] - np.array(seen[1:])), *np.hstack(ends)]),
            pd.MultiIndex.from_product(
                [RUNS[1:], FIGURES], names=["against", "figure"]
            ),
            ["difference", "low", "high"],
        )
        curves = np.transpose([ledger.equity for ledger in ledgers])
        return cls(runs, differences, pd.DataFrame(curves, market.index, RUNS))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The two tables, by the names of their files."""
        return {"veto_runs": self.runs, "veto_differences": self.differences}

    @property
    def sentence(self) -> str:
        """What the veto changes by more than luck explains."""
        if not self.runs.loc[VETOED, "aside_pct"]:
            return "The veto never took the strategy out of the market."
        if self.differences["low"].isna().all():
            return "There are too few days to tell the veto's effect from luck."
        return (
            f"Against the unfiltered run, the veto {self._effect(UNFILTERED)}. Against "
            f"a volatility filter that is out as often, it {self._effect(VOLATILITY)}."
        )

    def section(self) -> Section:
        """Return the part of a report that a backtest and an audit share."""
        names = {key: f"{label}, %" for key, label in _LABELS.items()}
        names |= {"trades": "Trades", "aside_pct": "Stands aside, %"}
        rows = self.differences
        differences = pd.DataFrame(
            {
                "Difference, points": [show(x, "+,.2f") for x in rows["difference"]],
                "95% interval": list(map(interval_text, rows["low"], rows["high"])),
            },
            pd.Index(
                [
                    f"{_LABELS[figure]}, against {run.lower()}"
                    for run, figure in rows.index
                ]
            ),
        )
        colours = zip(RUNS, (BLUE, GREY, ORANGE), strict=True)
        lines = [Line(name, self.equity[name], colour) for name, colour in colours]
        blocks = (
            Paragraph(self.sentence),
            Table(self.runs.rename(columns=names).rename_axis(None)),
            Table(differences),
            Chart([Panel("Net equity", lines)]),
            Paragraph(_METHOD),
        )
        return Section("Does the veto help?", blocks)

    def _effect(self, against: str) -> str:
        changes = []
        for figure, row in self.differences.loc[against].iterrows():
            if row["low"] > 0 or row["high"] < 0:
                better = (row["low"] > 0) != (figure == "max_drawdown_pct")
                verb = "improves" if better else "worsens"
                changes.append(f"{verb} the {_LABELS[figure].lower()}")
        return " and ".join(changes) or "changes nothing by more than luck explains"


def _when_calm(
    window: Window, weights: np.ndarray, vetoed: Decisions, veto_bars: int
) -> np.ndarray:
    """Return `weights`, with 0 on as many volatile bars as the veto stands aside."""
    aside = np.count_nonzero(weights) - np.count_nonzero(vetoed.wanted)
    squares = pd.Series(window.bars.returns**2)
    recent = squares.rolling(max(veto_bars, _FEWEST_VOLATILITY_BARS), 1).mean()
    variance = recent.fillna(0).to_numpy()[window.first :]
    # Like the veto, it starts only once the model has warmed up.
    able = np.flatnonzero((weights != 0) & np.maximum.accumulate(vetoed.has_threshold))
    filtered = weights.copy()
    filtered[able[np.argsort(-variance[able], kind="stable")[:aside]]] = 0
    return filtered
