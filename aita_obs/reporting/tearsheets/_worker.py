"""A script that answers each line of JSON jobs with a line of tearsheets.

It has a process to itself because quantstats is slow to import, restyles matplotlib
for everyone, and needs corrections.
"""

import gc
import json
import logging
import sys
import warnings
from pathlib import Path
from types import ModuleType

# Quantstats, seaborn and pandas can do without these, which are slow to import.
_EXTRAS = ("IPython", "ipywidgets", "plotly", "pyarrow", "scipy.cluster", "statsmodels")


def main() -> None:
    gc.disable()
    warnings.simplefilter("ignore")
    logging.disable()
    for extra in _EXTRAS:
        sys.modules[extra] = None  # type: ignore[assignment]
    # With an empty yfinance, nothing can be downloaded either.
    sys.modules["yfinance"] = ModuleType("yfinance")
    # The caller may have found this package where a new process would not.
    sys.path.insert(0, str(Path(__file__).parents[3]))

    from aita_obs.reporting.tearsheets._quantstats import prepare, render
    from aita_obs.reporting.tearsheets._workers import ANSWER

    prepare()
    gc.freeze()
    for line in sys.stdin:
        sheets = []
        for job in json.loads(line):
            gc.collect()
            sheets.append(render(job))
        print(f"\n{ANSWER.decode()}{json.dumps(sheets)}", flush=True)


if __name__ == "__main__":
    main()
