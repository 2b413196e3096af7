"""One instrument's labels and features, computed once for any number of forecasts."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings, TooLittleData, choose
from aita_obs.features import Divergence, Features, Moves
from aita_obs.market import Bars
from aita_obs.predictors import (
    FEATURE_SETS,
    MODES,
    TARGETS,
    Examples,
    FeatureTable,
    LabelRules,
    Labels,
    Predictor,
    feature_notes,
    no_second_listing,
    predictor,
)
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.research.forecasting._split_fit import SplitFit
from aita_obs.signals.predicting import (
    THREE_LABELS,
    bars_of,
    second_listing,
    source_of,
)

TRAINING_SHARE = 0.8
# The 5% tail of fewer returns has under five values to fit.
_RETURNS_FOR_TAIL = 100


@dataclass(frozen=True, eq=False)
class Listing:
    """Bars with their labels.

    Attributes
    ----------
    moves : Moves
        The active bars that have a return. `index` holds their times, and every array
        of `labels` and of a feature table has a row for each.
    labels : Labels
        With the POT fit as `.tail`, the rolling threshold as `.level`, and the CV
        regression as `.divergence`.
    """

    moves: Moves
    labels: Labels
    notes: tuple[str, ...]
    simulated: bool
    _tables: dict[tuple[Any, ...], FeatureTable] = field(
        default_factory=dict, repr=False
    )

    @classmethod
    def of(
        cls,
        market: Any,
        other: Any = None,
        *,
        calendar: str | None = None,
        other_calendar: str | None = None,
        rules: LabelRules | None = None,
        break_intervals: int = Settings.break_intervals,
        second: bool = False,
    ) -> "Listing":
        """Check one listing or two, with the arguments of `labels`.

        With `second`, `market` is the one regressed on `other`. So both listings of a
        pair get the same CV labels, as in the paper.
        """
        rules = rules or LabelRules()
        settings = Settings(calendar=calendar, break_intervals=break_intervals)
        bars = bars_of(market, settings)
        moves, divergence = Moves.of(bars, settings), None
        notes, simulated = [*bars.metadata.notes], bars.metadata.simulated
        if inactive := len(bars) - len(moves.active):
            notes.append(f"Left out {inactive:,} bars without volume.")
        if other is not None:
            theirs = settings.updated(calendar=other_calendar or calendar)
            paired = Moves.of(second_listing(other, bars, theirs), theirs)
            pair = (paired, moves) if second else (moves, paired)
            divergence = Divergence.of(*pair, rules.p, rules.n)
            notes += [f"Second listing: {note}" for note in paired.bars.metadata.notes]
            simulated |= paired.bars.metadata.simulated
        elif other_calendar is not None:
            raise InputError("other_calendar is for a second listing. Pass other= too.")
        if not len(moves):
            raise TooLittleData(
                f"None of the {len(bars):,} bars has both volume and a return from the "
                "bar before. Give more bars, or drop a volume column that is all zero."
            )
        split = moves.active[int(TRAINING_SHARE * len(moves.active))]
        training = slice(0, moves.before(split))
        return cls(
            moves, Labels(moves, rules, training, divergence), (*notes,), simulated
        )

    @property
    def bars(self) -> Bars:
        return self.moves.bars

    @property
    def rules(self) -> LabelRules:
        return self.labels.rules

    @cached_property
    def index(self) -> pd.DatetimeIndex:
        return self.bars.index[self.moves.at]

    def table(self) -> pd.DataFrame:
        """Return the five labels of each active bar, NaN where unknown."""
        moves = self.moves
        values = np.full((len(TARGETS), len(self.bars)), np.nan)
        values[:, moves.at] = [self.labels[target] for target in TARGETS]
        table = pd.DataFrame(values.T, self.bars.index, list(TARGETS), copy=False)
        if len(moves.active) < len(table):
            table = table.iloc[moves.active]
        table.attrs.update(notes=list(self._notes("ANY")), simulated=self.simulated)
        return table

    def features(
        self, features: str = "paper", mode: str = "cumulative"
    ) -> pd.DataFrame:
        """Return each move's features, known at its close; NaN while warming up."""
        table = self._table(choose("feature set", features, FEATURE_SETS), mode)
        return pd.DataFrame(table.rows, self.index, list(table.names), copy=False)

    def require(self, target: str) -> None:
        """Raise `InputError`, saying why, if no bar can have this label."""
        pair, n = self.labels.divergence, self.rules.n
        if target == "CV" and pair is None:
            raise no_second_listing()
        if target in ("CV", "ANY") and pair is not None and len(pair.time) <= 2 * n:
            raise TooLittleData(
                f"The listings share {len(pair.time):,} returns, and CV needs over "
                f"2n = {2 * n:,}. Give more bars, or lower n to "
                f"{max(len(pair.time) // 6, 2):,} or so."
            )
        if target == "POT" and len(self.moves) < _RETURNS_FOR_TAIL:
            raise TooLittleData(
                f"Too few bars to find anomalies in: {len(self.moves):,} have volume "
                f"and a return, and POT needs {_RETURNS_FOR_TAIL} to fit its tail. "
                "Give more bars."
            )
        if target in ("NR", "MR", "ANY") and len(self.moves) <= n:
            raise self.too_short(target)

    def too_short(self, targets: str) -> TooLittleData:
        return TooLittleData(
            f"Too few bars for {targets}: there are {len(self.moves):,} returns, and "
            f"the rolling percentile needs n = {self.rules.n:,} before its first "
            "label. Give more bars, or lower n."
        )

    def forecast(
        self,
        target: str = "POT",
        classifier: Any = "LR",
        *,
        features: Any = "paper",
        horizon: int = 1,
        mode: str = "cumulative",
        same_bars: bool = False,
        seed: int = 0,
        **parameters: Any,
    ) -> Forecast:
        """Do what `forecast` does. Threads may call this at once."""
        if "train_bars" in parameters:
            raise InputError(
                "A forecast trains on the first 80% of bars. Leave train_bars out."
            )
        model = predictor(
            (classifier, target),
            features=features,
            horizon=horizon,
            seed=seed,
            **asdict(self.rules),
            **parameters,
        )
        assert isinstance(model, Predictor)
        self.require(model.target)
        source, notes = source_of(model.features, self.bars, self.moves.settings)
        paired = self.labels.divergence is not None
        horizon, split = model.horizon, self.labels.training.stop
        table = self._table(source, mode, horizon, model.compares_listings)
        # The first test bar is predicted `horizon` moves before it.
        training = Examples.of(model, table, self.labels, split - horizon)
        end = len(self.moves)
        test = table.ready(self.moves, horizon, split, end)
        for each in MODES if same_bars else ():
            able = self._table("paper", each).ready(self.moves, horizon, split, end)
            test = np.intersect1d(test, able, assume_unique=True)
        origin = SplitFit.of(training, replace(training, predicted=test))
        probabilities = origin.probabilities
        return Forecast(
            name=model.name,
            target=model.target,
            mode=choose("mode", mode, MODES),
            probabilities=probabilities,
            outcomes=pd.Series(
                origin.test.labelled, probabilities.index, name=model.target
            ),
            threshold=origin.fit.threshold,
            features=origin.fit.ranker.features,
            training_bars=len(training),
            training_positives=training.anomalies,
            simulated=self.simulated,
            notes=(
                *self._notes(model.target),
                *model.ignored(source == "extended", paired),
                *notes,
                *feature_notes(source, self.bars.columns),
            ),
            origin=origin,
        )

    def _notes(self, target: str) -> tuple[str, ...]:
        alone = target == "ANY" and self.labels.divergence is None
        return (*self.notes, THREE_LABELS) if alone else self.notes

    def _table(
        self, source: str | Features, mode: str, horizon: int = 1, paired: bool = True
    ) -> FeatureTable:
        session = choose("mode", mode, MODES) == "session"
        if not isinstance(source, str):
            if session:
                raise InputError(
                    "mode='session' would be ignored: your own features are used as "
                    "they are. Leave one of the two out."
                )
            return FeatureTable.of(source, self.moves, self.rules)
        pair = self.labels.divergence if paired else None
        # Only the extended features depend on the horizon and on a second listing.
        key = (source, session, source == "extended" and (horizon, pair is None))
        if key not in self._tables:
            self._tables[key] = FeatureTable.of(
                source,
                self.moves,
                self.rules,
                horizon=horizon,
                divergence=pair,
                session=session,
            )
        return self._tables[key]
