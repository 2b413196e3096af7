"""An audit of the paper window, which must take under five seconds. It has no peer."""

import aita_obs as ao
from benchmarks._data import PAPER_WINDOW, minutes_file, paper_flags
from benchmarks._timing import show, time_call, time_python


def main() -> None:
    market = ao.load(minutes_file())
    show("`ao.audit`, EC", time_call(lambda: ao.audit(market, "EC", **PAPER_WINDOW)))
    command = ["-m", "aita_obs", "audit", *paper_flags()]
    show("`aita-obs audit --no-report`", time_python([*command, "--no-report"]))
    show("`aita-obs audit`, with its report", time_python(command))
    grid = {"percentile": range(90, 100), "hold_bars": range(1, 101)}
    sweep = ao.sweep(market, "EC", fee_bps=0, **grid, **PAPER_WINDOW)
    show("`ao.audit`, a sweep of 1,000 settings", time_call(lambda: ao.audit(sweep)))
    show("`ao.audit`, EC on 262,080 bars", time_call(lambda: ao.audit(market), 2))


if __name__ == "__main__":
    main()
