import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aita_obs.reporting.charts import (
    NARROW,
    PALETTE,
    chart,
    decimate,
    line,
    new_figure,
    plot_text,
)
from tests.reporting.runs import make_run


def minutes(values):
    times = pd.date_range("2024-01-01", periods=len(values), freq="min", tz="UTC")
    return pd.Series(values, times, float)


@given(
    st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=2, max_size=200),
    st.integers(1, 20),
)
def test_decimation_keeps_real_points_the_ends_and_the_extremes(values, buckets):
    series = minutes(values)
    kept = decimate(series, buckets)
    assert len(kept) <= 2 * buckets + 2
    assert kept.index.is_monotonic_increasing
    np.testing.assert_array_equal(kept, series[kept.index])
    assert list(kept.index[[0, -1]]) == list(series.index[[0, -1]])
    np.testing.assert_equal([kept.min(), kept.max()], [series.min(), series.max()])


def test_no_line_crosses_a_wide_gap():
    series = minutes(np.arange(9000))
    kept = decimate(series[(series < 1003) | (series > 8000)], 10).to_numpy()
    (gap,) = np.flatnonzero(np.isnan(kept))
    assert (kept[gap - 1], kept[gap + 1]) == (1002, 8001)


def test_thirteen_curves_differ_and_their_names_stay_text():
    names = [r"$\nope$", "_mine", "<b>", *"abcdefghij"]

    def draw(axes):
        for name, style in zip(names, PALETTE, strict=False):
            line(axes, minutes([1, 2, 3]), name, **style)
        assert len({(each.get_color(), each.get_marker()) for each in axes.lines}) == 13

    html = chart(draw, 2)
    assert all(f">{name}</span>" in html for name in [*names[:2], "&lt;b&gt;"])


def test_a_long_name_keeps_both_its_ends():
    assert plot_text("a_long_name_v12", 9) == "a_lo…_v12"


@pytest.mark.filterwarnings("error")
def test_dates_never_crowd_whatever_the_span():
    _, (axes,) = new_figure(2, width=NARROW)
    line(axes, minutes([1, 2]))
    for first in np.datetime64("2024-01-27T05") + np.array([0, 30 * 24]):
        for hours in np.geomspace(1, 300_000, 50).astype(int):
            axes.set_xlim(first, first + hours)
            gaps = np.diff(axes.get_xticks()) / np.ptp(axes.get_xlim())
            assert gaps.min(initial=1) > 0.19, hours


def test_plot_shows_in_a_notebook_and_leaves_the_users_style_alone():
    run = make_run(simulated=True, summary={"model": r"$\nope$", "uses_future": True})
    with mpl.rc_context({"font.size": 31, "lines.linewidth": 9}):
        before = mpl.rcParams.copy()
        figure = run.plot()
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert dict.__eq__(mpl.rcParams, before)
    words = " ".join(text.get_text() for text in figure.texts)
    assert "simulated" in words
    assert "uses the future" in words
    net = next(each for each in figure.axes[0].lines if each.get_label() == "Net")
    assert net.get_ydata()[-1] == run.curves["equity"].iloc[-1]
