"""A seeded stream of ticks, with four kinds of manipulation planted at known times."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Rule, Settings
from aita_obs.market._rows import MAX_BARS
from aita_obs.market.ticks._events import Events
from aita_obs.market.ticks._simulated_book import (
    ACTION,
    CHURN,
    LEVEL_SIZE,
    PLACE,
    PULL,
    SWEEP,
    TAKE,
    WASH,
    SimulatedBook,
)
from aita_obs.market.ticks._ticks import Ticks, stored

MANIPULATIONS = ("spoofing", "layering", "quote_stuffing", "wash_trading")
MAX_EVENTS = 1_000_000_000
_SECOND_NS = 10**9
_START_NS = pd.Timestamp("2024-01-01", tz="UTC").value
_BLOCK_EVENTS = 200_000
# An episode may start in every third second, and lasts less than two.
_SLOT_SECONDS, _SHARE_OF_SLOTS = 3, 0.01
_SWEEPS_A_SECOND, _TAKE_SHARE, _ORDER_SIZE = 0.25, 0.04, 10.0
_SECONDS = Rule(int, "", least=1, most=MAX_BARS, remedy="A day has 86400.")
_RATE = Rule(float, "", least=1, most=20_000, remedy="It counts messages a second.")


@dataclass(frozen=True, eq=False)
class TickSimulation:
    """Simulated ticks, and what was planted in them.

    Attributes
    ----------
    ticks : Ticks
    anomalies : DataFrame of bool, with a row for each second
        A column for each of spoofing, layering, quote_stuffing and wash_trading, which
        is true from the second of an episode's first message to that of its last.
    """

    ticks: Ticks
    anomalies: pd.DataFrame


def simulate_ticks(
    seconds: int = 14_400, seed: int = 0, *, rate: float = 50
) -> TickSimulation:
    """Return the book updates and trades of a simulated market, and their ground truth.

    The mid is a martingale: it moves a tick up or down with equal chances, whatever
    came before. So no manipulation moves it, and no signal has an edge.

    Parameters
    ----------
    seconds : int
        How long the stream lasts. A longer one begins with the shorter one.
    seed : int
        The same arguments give the same ticks.
    rate : float
        The mean number of ordinary messages a second. Activity comes in waves.
    """
    seconds, rate = _SECONDS.check("seconds", seconds), _RATE.check("rate", rate)
    seed = Settings.rules()["seed"].check("seed", seed)
    if seconds * rate > MAX_EVENTS:
        raise InputError(
            f"{seconds:,} seconds at {rate:g} messages a second pass the limit of "
            f"{MAX_EVENTS:,} events. Lower one of the two."
        )
    truth = np.zeros((seconds, len(MANIPULATIONS)), bool)
    chunks = stored(_blocks(np.random.default_rng(seed), rate, truth))
    index = pd.date_range(
        pd.Timestamp(_START_NS, tz="UTC"), periods=seconds, freq="s", name="time"
    )
    return TickSimulation(
        Ticks(chunks, f"simulated ticks, seed {seed}", simulated=True),
        pd.DataFrame(truth, index.as_unit("ns"), list(MANIPULATIONS)),
    )


def _blocks(
    random: np.random.Generator, rate: float, truth: np.ndarray
) -> Iterator[Events]:
    """Yield the events a block at a time, and mark the episodes in `truth`."""
    from scipy.signal import lfilter

    book, wave = SimulatedBook(), np.zeros(1)
    length = _SLOT_SECONDS * max(1, int(_BLOCK_EVENTS / rate / _SLOT_SECONDS))
    for first in range(0, len(truth), length):
        # The logarithm of activity has a slow part and a quick one, of variance 0.16.
        slow, wave = lfilter([0.0564], [1, -0.99], random.normal(size=length), zi=wave)
        activity = np.exp(slow + random.normal(-0.16, 0.4, length))
        parts = [_ordinary(random, activity, rate)]
        slots = np.arange(0, length, _SLOT_SECONDS)
        kinds = (random.random(len(slots)) / _SHARE_OF_SLOTS).astype(int)
        for second, kind in zip(slots, kinds, strict=True):
            if kind < len(MANIPULATIONS):
                parts.append(episode := _episode(random, MANIPULATIONS[kind], rate))
                episode["time"] += second * _SECOND_NS
                ends = first + episode["time"][[0, -1]] // _SECOND_NS
                truth[ends[0] : ends[1] + 1, kind] = True
        actions = np.concatenate(parts)
        actions = actions[np.argsort(actions["time"], kind="stable")]
        actions["time"] += _START_NS + first * _SECOND_NS
        events = book.events(actions, _START_NS).in_order()
        yield events.split(_START_NS + len(truth) * _SECOND_NS)[0]


def _ordinary(
    random: np.random.Generator, activity: np.ndarray, rate: float
) -> np.ndarray:
    """Return orders placed and pulled near the best price, trades, and price moves."""
    seconds = np.repeat(np.arange(len(activity)), random.poisson(rate * activity))
    count = len(seconds)
    draw = random.random(count)
    action = np.where(draw < _TAKE_SHARE, TAKE, CHURN)
    action[draw > 1 - _SWEEPS_A_SECOND / rate] = SWEEP
    return _actions(
        np.sort(seconds + random.random(count)),
        action,
        side=random.choice([-1, 1], count),
        distance=random.geometric(0.3, count) - 1,
        size=_ORDER_SIZE * random.lognormal(-0.32, 0.8, count),
        draw=random.random(count),
    )


def _episode(random: np.random.Generator, kind: str, rate: float) -> np.ndarray:
    """Return the actions of one manipulation, in order, timed from its first second."""
    side, start = random.choice([-1, 1]), random.uniform(0, 0.4)
    if kind == "quote_stuffing":
        # Single units at the best price, each pulled at once.
        count = 2 * int(random.uniform(1, 3) * rate)
        times = start + np.sort(random.uniform(0, 0.5, count))
        return _actions(times, np.resize([PLACE, PULL], count), side, 0, 1)
    if kind == "wash_trading":
        # One size is bought and sold in turn, and the book ends as it began.
        count = 2 * int(random.integers(3, 10))
        times = start + np.sort(random.uniform(0, 0.5, count))
        size = _ORDER_SIZE * random.uniform(1, 3)
        return _actions(times, WASH, np.resize([side, -side], count), 0, size)
    # One large order, or a ladder of smaller ones, feigns interest on one side while
    # its owner trades on the other.
    if kind == "spoofing":
        distance, size = random.integers(1, 4, 1), random.uniform(3, 8) * LEVEL_SIZE
    else:
        distance = np.arange(1, random.integers(5, 8))
        size = random.uniform(0.8, 1.6) * LEVEL_SIZE
    end, steps = start + random.uniform(0.2, 1.5), 0.002 * np.arange(len(distance))
    return np.concatenate(
        [
            _actions(start + steps, PLACE, side, distance, size),
            _actions(np.array([(start + end) / 2]), TAKE, side, 0, 2 * _ORDER_SIZE),
            _actions(end + steps, PULL, side, distance, size),
        ]
    )


def _actions(
    seconds: np.ndarray,
    action: np.ndarray | int,
    side: np.ndarray | int,
    distance: np.ndarray | int,
    size: np.ndarray | float,
    draw: np.ndarray | float = 0.0,
) -> np.ndarray:
    actions = np.empty(len(seconds), ACTION)
    # Stamps are whole microseconds, as most feeds' are.
    actions["time"] = (seconds * 1e6).astype(np.int64) * 1000
    actions["action"], actions["side"], actions["distance"] = action, side, distance
    actions["size"], actions["draw"] = np.ceil(size), draw
    return actions
