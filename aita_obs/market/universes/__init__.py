"""Several instruments that are traded in one account: universes and pairs."""

from aita_obs.market.universes._pair import Pair, pair
from aita_obs.market.universes._universe import Universe, universe

__all__ = ["Pair", "Universe", "pair", "universe"]
