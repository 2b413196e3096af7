"""Every analysis of the ETP paper, on any set of instruments."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from aita_obs.core import CORES, Progress, Rule, Settings, choose, no_progress
from aita_obs.predictors import CLASSIFIERS, LabelRules, predictor
from aita_obs.research._record import run_record
from aita_obs.research.forecasting import Listing
from aita_obs.research.parallel import check_workers, run_parts
from aita_obs.studies.etp import _anomalies, _returns
from aita_obs.studies.etp._fitting import FITTERS
from aita_obs.studies.etp._instruments import (
    StudiedInstrument,
    concerning,
    simulated_instruments,
)
from aita_obs.studies.etp._pairing import (
    ListingPair,
    given_pairs,
    guessed_pairs,
    pair_of,
    why_alone,
)
from aita_obs.studies.etp._prediction import Trial, run_trial, top_features, trials
from aita_obs.studies.etp._published import beside_the_paper
from aita_obs.studies.etp._selection import by_instrument, select_instruments
from aita_obs.studies.etp._sources import read_instruments
from aita_obs.studies.etp._study import EtpStudy
from aita_obs.studies.etp._tables import Tables

_SELECT = Rule(int, "", least=1, remedy="The paper selects 4.")
# Each thread holds one fit's copy of the features, and more would wait for the GIL.
_MOST_THREADS = 4
# Over all threads, so that a year of minutes stays within 1 GB.
_MOST_BARS_AT_ONCE = 800_000


def study_etp(
    instruments: Any = None,
    *,
    calendar: Any = None,
    venue: Any = None,
    pairs: Any = None,
    select: int = 4,
    classifiers: str | Sequence[str] = CLASSIFIERS,
    p: float = LabelRules.p,
    n: int = LabelRules.n,
    K: int = LabelRules.K,
    c: float = LabelRules.c,
    break_intervals: int = Settings.break_intervals,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
) -> EtpStudy:
    """Rerun the ETP paper on `instruments`, or on four simulated ones.

    Parameters
    ----------
    instruments : list or mapping of paths or DataFrames, or a folder
        One for each instrument, which takes the name of its key or file.
    calendar, venue : str or mapping
        One for all, or one for each name. By default, what a name such as okx_btc or
        VBTC.XE says. Hours are in the calendar's zone, or else the market's.
    pairs : list of (str, str)
        Listings of one asset; CV regresses the second on the first. By default they
        are told by their names, or else by the correlation of their returns.
    select : int
        How many instruments to analyse: those with the most active bars.
    classifiers : sequence of str
        Those of LR, RF, XGBoost and LightGBM to fit.
    p, n, K, c
        The labels' parameters, as in `labels`.
    jobs, scheduler
        Where to fit, as in `compare`. Neither changes the results.
    """
    check_workers(jobs, scheduler)
    rules, select = LabelRules(p=p, n=n, K=K, c=c), _SELECT.check("select", select)
    settings = Settings(seed=seed, break_intervals=break_intervals)
    listed = [classifiers] if isinstance(classifiers, str) else classifiers
    models = list(dict.fromkeys(choose("classifier", x, CLASSIFIERS) for x in listed))
    readers = read_instruments(
        simulated_instruments(settings.seed) if instruments is None else instruments
    )
    calendars = by_instrument("calendar", calendar, readers)
    given = [] if pairs is None else given_pairs(pairs, readers)

    tables = Tables()
    kept, chosen = select_instruments(
        readers,
        by_instrument("venue", venue, readers),
        {name: settings.updated(calendar=calendars[name]) for name in readers},
        select,
        [name for name in readers if pair_of(name, given)],
        tables,
        progress,
    )
    selected = {name: kept[name] for name in chosen}
    in_order = [each for name, each in kept.items() if name in selected]
    paired = guessed_pairs(in_order) if pairs is None else given
    listings, known = {}, {}
    for done, (name, instrument) in enumerate(selected.items()):
        progress("Describing instruments", done, len(selected))
        pair = pair_of(name, paired)
        listings[name] = _listing(name, kept, pair, rules)
        alone = "" if pair else why_alone(name, selected)
        known[name] = _describe(instrument, listings[name], alone, tables)
        if not models:
            tables.unsupported("Forecasts", name, "No classifier was chosen.")
        elif "RF" not in models:
            tables.unsupported(
                "Permutation importance", name, "RF is not among the classifiers."
            )
    _returns.correlations([*selected.values()], tables)
    _anomalies.episodes(listings, known, tables)

    parts: list[Any] = [(name, family) for name in listings for family in FITTERS]
    parts += trials({name: list(known[name]) for name in known}, models)
    for model in models:
        # Threads that import one library at once can find it half loaded.
        predictor((model, "POT"))
    for listing in listings.values() if models else ():
        # Or each thread would make a copy of its own.
        listing.features(mode="session")
    longest = max(len(each.moves.bars) for each in selected.values())
    threads = min(CORES, _MOST_THREADS, _MOST_BARS_AT_ONCE // longest)
    with threadpool_limits(1, "blas"):
        for part in run_parts(
            _fit,
            (listings, settings.seed),
            parts,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            task="Fitting distributions and classifiers",
            threads=max(threads, 1),
        ):
            tables.merge(part)

    found = tables.frames()
    if "importance" in found and len(top := top_features(found["importance"])):
        found["top_features"] = top
    found["published"] = beside_the_paper(found)
    if paired:
        found["pairs"] = pd.DataFrame(map(asdict, paired))
    return EtpStudy(
        tables=found,
        notes=_notes(selected, paired, len(readers)),
        rules=rules,
        simulated=any(each.moves.bars.metadata.simulated for each in kept.values()),
        record=_record(kept, settings, rules),
    )


def _listing(
    name: str,
    kept: Mapping[str, StudiedInstrument],
    pair: ListingPair | None,
    rules: LabelRules,
) -> Listing:
    own, second = kept[name], pair is not None and pair.second == name
    other = kept[pair.first if second else pair.second] if pair else None
    with concerning(f"{pair.first} with {pair.second}" if pair else name):
        return Listing.of(
            own.moves.bars,
            other.moves.bars if other else None,
            calendar=own.settings.calendar,
            other_calendar=other.settings.calendar if other else None,
            rules=rules,
            break_intervals=own.settings.break_intervals,
            second=second,
        )


def _describe(
    instrument: StudiedInstrument, listing: Listing, alone: str, tables: Tables
) -> _anomalies.KnownLabels:
    """Run the analyses of one instrument that need no fit, and return its labels."""
    name = instrument.name
    labels = _anomalies.known_labels(name, listing, alone, tables)
    _returns.weekly(instrument, tables)
    _returns.statistics(instrument, tables)
    _returns.intraday(instrument, tables)
    _anomalies.counts(name, listing, labels, tables)
    _anomalies.microstructure(name, listing, labels, tables)
    _anomalies.overlap(name, labels, tables)
    _anomalies.rates(name, instrument.clock, labels, tables)
    return labels


def _fit(shared: tuple[Mapping[str, Listing], int], part: Any) -> Tables:
    listings, seed = shared
    # The order of a sum, and so its last digit, would depend on a worker's cores.
    with threadpool_limits(1, "blas"):
        if isinstance(part, Trial):
            return run_trial(listings[part.instrument], part, seed)
        name, family = part
        return _returns.distribution(name, listings[name].moves.returns, family, seed)


def _notes(
    selected: Mapping[str, StudiedInstrument], pairs: Sequence[ListingPair], given: int
) -> tuple[str, ...]:
    notes = [
        f"{pair.first} and {pair.second} are taken as listings of one asset, "
        f"{pair.basis}. CV regresses the second on the first."
        for pair in pairs
    ]
    if given > len(selected):
        notes.append(
            f"Of {given} instruments, the {len(selected)} with the most active bars "
            "are analysed. Raise --select (select= in Python) for more."
        )
    concerned: dict[str, list[str]] = {}
    for name, each in selected.items():
        clock = (
            f"Sessions are those of {each.settings.calendar}, in {each.zone} time."
            if each.settings.calendar
            else f"No calendar: hours are in {each.zone} time, and a session ends "
            "with a break or the trading day."
        )
        idle = len(each.moves.bars) - len(each.active)
        dropped = [f"Left out {idle:,} bars without volume."] * bool(idle)
        for note in (clock, *each.moves.bars.metadata.notes, *dropped):
            concerned.setdefault(note, []).append(name)
    return (*notes, *(f"{', '.join(who)}: {note}" for note, who in concerned.items()))


def _record(
    kept: Mapping[str, StudiedInstrument], settings: Settings, rules: LabelRules
) -> dict[str, Any]:
    records = {
        name: run_record(each.moves.bars, settings, asdict(rules))
        for name, each in kept.items()
    }
    return next(iter(records.values())) | {
        "settings": {
            "seed": settings.seed,
            "break_intervals": settings.break_intervals,
        },
        "data": {name: record["data"] for name, record in records.items()},
    }
