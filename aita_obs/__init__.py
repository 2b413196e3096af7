"""Does this anomaly score make money after costs, without seeing the future?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `aita-obs --help` imports nothing heavy.
_HOMES = {
    "Audit": "research.auditing",
    "Forecast": "research.forecasting",
    "InputError": "core",
    "PaperTrader": "research.live",
    "Predictor": "research.forecasting",
    "Result": "research",
    "Settings": "core",
    "Sweep": "research.sweeping",
    "audit": "research.auditing",
    "backtest": "research",
    "compare": "research",
    "detector": "detectors",
    "ensemble": "research",
    "forecast": "research.forecasting",
    "labels": "research.forecasting",
    "fetch": "exchange",
    "record": "exchange",
    "load": "market",
    "load_scores": "market",
    "predictor": "research.forecasting",
    "simulate": "market",
    "simulation": "market",
    "study_etp": "research.etp",
    "study_lob": "research.lob",
    "sweep": "research.sweeping",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
