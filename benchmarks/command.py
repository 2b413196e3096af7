"""The whole main command on the paper window, beside the script it replaces."""

import tempfile

from benchmarks._data import PAPER_WINDOW, minutes_file, paper_flags
from benchmarks._timing import ROOT, show, time_python


def main() -> None:
    command = [ROOT / "run_backtest.py", "--model", "EC", *paper_flags()]
    script = [
        ROOT / "benchmarks/_peer_script.py",
        minutes_file(),
        *PAPER_WINDOW.values(),
    ]
    ours, peer = time_python([*command, "--no-report"]), time_python(script)
    show("`--model EC --no-report`", ours, peer, "script")
    ours, peer = time_python(command), time_python([*script, "report"])
    show("`--model EC` with reports", ours, peer, "script with quantstats")
    with tempfile.TemporaryDirectory() as empty:
        caches = {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty}
        show("The very first run, compiling", time_python(command, 1, False, caches))
    show("`--help`", time_python([command[0], "--help"]))


if __name__ == "__main__":
    main()
