"""Whether an edge is real: look-ahead, costs, luck and the search, one at a time."""

from aita_obs.research.auditing._audit import audit
from aita_obs.research.auditing._result import Audit
from aita_obs.research.sweeping._search_cost import SearchCost, search_cost

__all__ = ["Audit", "SearchCost", "audit", "search_cost"]
