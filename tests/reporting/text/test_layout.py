import io
import re

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from aita_obs.reporting.document import split_columns
from aita_obs.reporting.text import print_table, show


def test_columns_are_shared_evenly_under_the_first():
    rows = [["name", *"abcd"], ["x", *["123456"] * 4]]
    assert split_columns(rows, 32, 1) == [rows]  # 4 + 4 * 7
    assert [part[0] for part in split_columns(rows, 31, 1)] == [
        ["name", "a", "b"],
        ["name", "c", "d"],
    ]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=14), st.integers(40, 100))
def test_a_terminal_shows_every_figure_whole_and_in_order(values, width):
    names = [f"Buy-and-hold, {'x' * n}" for n in range(len(values))]
    frame = pd.DataFrame([values], ["a_long_name_" * 6], names)
    console = Console(file=io.StringIO(), width=width)
    print_table(frame, console)
    text = console.file.getvalue()
    assert max(map(len, text.splitlines())) <= width
    assert re.findall(r"-?\d[\d,.]*", text) == [show(value) for value in values]
