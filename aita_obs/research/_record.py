"""What `run.json` holds: all that is needed to repeat a run."""

import hashlib
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from aita_obs import __version__
from aita_obs.core import InputError, Settings
from aita_obs.market import Bars, show_interval
from aita_obs.market._bars import TRADE_FLOW
from aita_obs.research._window import Window

FORMAT_VERSION = 1
# Raised when a corrected rule changes results. A record without one is of the first.
RULES_VERSION = 2
_LIBRARIES = ("numpy", "pandas", "numba", "pyarrow", "quantstats")


def run_record(
    bars: Bars, settings: Settings, recipe: Mapping[str, Any]
) -> dict[str, Any]:
    """Describe a run: its settings, other recipe keys, data and library versions."""
    return {
        "format_version": FORMAT_VERSION,
        "rules_version": RULES_VERSION,
        "recipe": dict(recipe),
        "settings": asdict(settings),
        "data": {
            "source": bars.metadata.source,
            "simulated": bars.metadata.simulated,
            "bars": len(bars),
            "interval": show_interval(bars.metadata.interval_ns),
            "fingerprint": fingerprint(bars),
        },
        "versions": {
            "aita_obs": __version__,
            "python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
        },
    }


def is_recorded(table: Any, record: Mapping[str, Any]) -> bool:
    """Tell whether a loaded bar table holds the bars that `record` was made on."""
    cutting = ("start", "end", "break_intervals", "calendar")
    cut = {key: value for key, value in record["settings"].items() if key in cutting}
    if "rules_version" not in record:
        # Bars that are made from trades have gained these since.
        table = table.drop(columns=list(TRADE_FLOW), errors="ignore")
    # A sweep records all the bars, and other runs those that their protocol saw.
    for changes in (cut, cut | {"protocol": "paper"}, {}):
        with suppress(InputError):
            settings = Settings(**changes)
            bars = Window.over(Bars.of(table, settings), settings).bars
            if fingerprint(bars) == record["data"]["fingerprint"]:
                return True
    return False


def fingerprint(bars: Bars) -> str:
    """Hash the times and values, so that the file's format makes no difference."""
    digest = hashlib.sha256(bars.time.tobytes())
    for name in sorted(bars.columns):
        digest.update(name.encode())
        digest.update(bars.columns[name].tobytes())
    return digest.hexdigest()
