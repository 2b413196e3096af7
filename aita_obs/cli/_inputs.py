"""The market and the models that a job names."""

from typing import TYPE_CHECKING, Any

from aita_obs.cli._job import MARKET_KEYS, Job
from aita_obs.cli._options import READING
from aita_obs.cli._recipe import as_list
from aita_obs.core import InputError

if TYPE_CHECKING:
    import pandas as pd

    from aita_obs.market import Pair, Universe
    from aita_obs.market.ticks import Ticks
    from aita_obs.research import Loaded


def load_market(job: Job) -> "Loaded":
    """Load the data or, if there is none, simulate it."""
    from aita_obs.research import loaded

    if "hedge" in job.given and "pair" not in job.given:
        raise InputError("--hedge is for a pair. Leave it out, or pass --pair A B.")
    ticks = _ticks(job) if "ticks" in job.given else None
    if job.given.keys() & {"universe", "pair"}:
        # The hashes of their files stand in for a fingerprint.
        return loaded(_instruments(job), ticks)
    table = _bars(job, ticks)
    if job.earlier:
        job.earlier.check_bars(table, job.has_data)
    return table if ticks is None else loaded(table, ticks)


def load_other(job: Job) -> "pd.DataFrame | None":
    """Load the second listing, or simulate it where a predictor needs one."""
    from aita_obs.market import load, simulation

    if "other" in job.given:
        # What is said of one file's headers or symbol does not hold for another's.
        shared = job.only(("interval", "timezone", "stamps", "dates"))
        return load(*job.given["other"], **shared)
    names = " ".join(_names(job, "model")).upper()
    if not job.has_data and (":CV" in names or ":ANY" in names):
        return load(simulation(seed=job.settings.seed).other, **job.only(READING))
    return None


def build_models(job: Job, market: object = None, default: str = "EC") -> list[Any]:
    """Build the named models, supplied scores, their ensembles and positions.

    If `market` is a universe, files of scores and positions are read by instrument.
    """
    from aita_obs.market import Universe, load_scores
    from aita_obs.research import build_all, ensemble, positions

    reading = job.only(("timezone", "dates"))
    if isinstance(market, Universe):
        reading["instruments"] = list(market)
    scores, weights = (
        [load_scores(path, **reading) for path in job.given.get(key, ())]
        for key in ("scores", "positions")
    )
    veto_names = _names(job, "veto")
    if veto_names and not weights:
        raise InputError(
            "--veto filters a strategy of your own. Pass its --positions FILE, or "
            "trade the model itself with --model."
        )
    names = _names(job, "model") or ([] if scores or weights else [default])
    # They are built together, since a parameter goes to all models that have it.
    built = build_all([*names, *veto_names], job.given.get("params", {}))
    n_models = len(build_all(names, {})) if veto_names else len(built)
    models = [*built[:n_models], *scores]
    vetoes: list[Any] = [*built[n_models:]] or [None]
    return [
        *models,
        *(ensemble(models, rule) for rule in _names(job, "ensemble")),
        *(positions(each, veto) for each in weights for veto in vetoes),
    ]


def _names(job: Job, key: str) -> list[str]:
    return [str(name) for name in as_list(job.given.get(key))]


def _ticks(job: Job) -> "Ticks":
    from aita_obs.market.ticks import load_ticks

    # What is said of the bars' headers does not hold for another file's.
    own = () if job.only(MARKET_KEYS) else ("columns",)
    reading = job.only(("symbol", "timezone", "dates", *own))
    return load_ticks(job.given["ticks"], **reading)


def _instruments(job: Job) -> "Universe | Pair":
    from aita_obs.market import pair, universe

    if len(kinds := job.only(MARKET_KEYS)) > 1:
        raise InputError(
            f"--{' and --'.join(kinds)} each give the market. Keep one of them."
        )
    keywords = job.only((*READING, "funding", "hedge"))
    if "universe" in job.given:
        return universe(job.given["universe"], **keywords)
    if len(legs := job.given["pair"]) != 2:
        raise InputError(f"A pair is two files, not {len(legs)}. Pass --pair A B.")
    return pair(legs[0], legs[1], **keywords)


def _bars(job: Job, ticks: "Ticks | None") -> "pd.DataFrame":
    from aita_obs.market import load, simulate

    keywords = job.only((*READING, "funding"))
    if job.only(MARKET_KEYS):
        keywords |= job.only(("book", "trades"))
        return load(*job.given.get("data", ()), **keywords)
    if ticks is not None:
        return load(ticks, **keywords)
    for key in job.only(("scores", "positions")):
        raise InputError(
            f"Your {key} need the bars that they were made for. Pass --data FILE."
        )
    return load(simulate(seed=job.settings.seed), **keywords)
