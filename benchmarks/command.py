"""The whole main command on the paper window, beside the script it replaces."""

import tempfile

from benchmarks._timing import OKX, PAPER_FLAGS, PAPER_WINDOW, ROOT, show, time_python

OURS = [ROOT / "run_backtest.py", "--model", "EC", *PAPER_FLAGS]
PEER = [ROOT / "benchmarks" / "_peer_script.py", OKX, *PAPER_WINDOW.values()]


def main() -> None:
    ours, peer = time_python([*OURS, "--no-report"]), time_python(PEER)
    show("`--model EC --no-report`", ours, peer, "script")
    ours, peer = time_python(OURS), time_python([*PEER, "report"])
    show("`--model EC` with reports", ours, peer, "script with quantstats")
    with tempfile.TemporaryDirectory() as empty:
        caches = {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty}
        show("The very first run, compiling", time_python(OURS, 1, False, caches))
    show("`--help`", time_python([OURS[0], "--help"]))


if __name__ == "__main__":
    main()
