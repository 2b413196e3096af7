from ._market import TickMarket as TickMarket
from ._replay import Replay as Replay
from ._replay import replay_orders as replay_orders
from ._tables import RESTED as RESTED
from ._tables import TICK_ORDER as TICK_ORDER
