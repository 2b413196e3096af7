"""Drive the engine on bars whose sessions end where a test says."""

from dataclasses import replace

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.engine import Tape, Terms, account, plan_trades
from aita_obs.market import About, Bars


def drive_sessions(signals, session_end, index, changes, **columns):
    settings = ao.Settings(**changes)
    table = About(interval_ns=60 * 10**9).attach(
        pd.DataFrame(columns, index, dtype=float)
    )
    bars = replace(Bars.of(table, settings), session_end=np.array(session_end, bool))
    tape = Tape.of(bars)
    planned = plan_trades(tape, np.array(signals), settings)
    return account(tape, planned, Terms.of(settings))
