"""A page's charts as data, which charts.js draws with Plotly."""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from aita_obs.reporting.document import (
    Candles,
    Chart,
    CloseUp,
    HeatMap,
    Line,
    Mark,
    Panel,
    Points,
    printable,
)
from aita_obs.reporting.document._marks import Plotted
from aita_obs.reporting.document._thinning import broken_at_gaps, extremes
from aita_obs.reporting.pages._parts import asset, html

# A page holds about this many values, which take some 4 MB. Longer series are thinned.
MOST_VALUES = 800_000
# A close-up has every bar this near to the start or the end of its event.
CLOSE_UP_BARS = 40
_LEAST_POINTS = 400
_SCRIPTS = """<script type="application/json" id="chart-data">{}</script>
<script>{}</script>
<script>
{}</script>"""


class PageCharts:
    """Collects a page's charts, so that they can share its room and their arrays."""

    def __init__(self) -> None:
        self._charts: dict[Chart, int] = {}
        self._close_ups: list[list[dict[str, Any]]] = []
        self._arrays: dict[tuple[int, bytes], int] = {}
        # By the identity of a mark's values: the times between which it stays whole.
        self._windows: dict[int, list[np.ndarray]] = defaultdict(list)

    def add(self, chart: Chart) -> int:
        """Return the number by which the page knows `chart`."""
        return self._charts.setdefault(chart, len(self._charts))

    def add_close_ups(self, close_ups: Sequence[CloseUp]) -> int:
        """Return the number by which the page knows a table's close-ups."""
        rows: list[dict[str, Any]] = [
            {"chart": self.add(x.chart), "caption": printable(x.caption)}
            for x in close_ups
        ]
        events: dict[Chart, dict[int, list[int]]] = defaultdict(dict)
        for n, x in enumerate(close_ups):
            if x.start is not None and x.end is not None:
                events[x.chart][n] = [x.start.value, x.end.value]
        for chart, own in events.items():
            framed = self._frame(chart, np.array(list(own.values())))
            for n, times in zip(own, framed, strict=True):
                rows[n]["times"] = times
        self._close_ups.append(rows)
        return len(self._close_ups) - 1

    def _frame(self, chart: Chart, events: np.ndarray) -> Any:
        """Keep the bars around `events`, given as nanoseconds of start and end.

        Returns, in milliseconds, each one's first bar, start, end and last bar.
        """
        marks = [mark for panel in chart.panels for mark in panel.plotted]
        clock = max((mark.values.index for mark in marks), key=len).as_unit("ns").asi8
        bars = np.searchsorted(clock, events)
        before = clock[np.clip(bars - CLOSE_UP_BARS, 0, len(clock) - 1)]
        after = clock[np.clip(bars + CLOSE_UP_BARS, 0, len(clock) - 1)]
        for mark in marks:
            self._windows[id(mark.values)].append(np.c_[before.flat, after.flat])
        return (np.c_[before[:, 0], events, after[:, 1]] / 1e6).tolist()

    def scripts(self) -> Markup:
        """Return the data, Plotly and the code that joins them; nothing if no chart."""
        if not self._charts:
            return Markup()
        most = self._most_points()
        charts = [
            {"beside": x.beside, "panels": [self._panel(p, most) for p in x.styled()]}
            for x in self._charts
        ]
        arrays = [[size, _packed(size, raw)] for size, raw in self._arrays]
        data = {"charts": charts, "closeUps": self._close_ups, "arrays": arrays}
        text = json.dumps(data, separators=(",", ":"), allow_nan=False)
        # Inside a script only "<" can begin markup, such as a name's "</script>".
        escaped = Markup(text.replace("<", "\\u003c"))
        ours = Markup().join(map(asset, ("series.js", "panels.js", "charts.js")))
        return html(_SCRIPTS, escaped, _plotly_js(), ours)

    def _most_points(self) -> int:
        """Return how long a series may be, for all to fit in `MOST_VALUES`."""
        marks = (x for chart in self._charts for p in chart.panels for x in p.plotted)
        columns = {id(x.values): (len(x.values), x.values.size) for x in marks}
        lengths = np.array(
            [n for n, size in columns.values() for _ in range(size // max(n, 1))]
        )
        most = int(lengths.max(initial=0))
        while most > _LEAST_POINTS and np.minimum(lengths, most).sum() > MOST_VALUES:
            most = int(0.9 * most)
        return most

    def _panel(self, panel: Panel, most: int) -> dict[str, Any]:
        return _settings(panel) | {
            "inches": panel.inches,
            "over_time": panel.over_time,
            "zone": _zone(panel) if panel.over_time else None,
            "names": list(map(printable, panel.names)),
            "bar_width": panel.bar_width,
            "marks": [self._mark(panel, mark, most) for mark in panel.marks],
        }

    def _mark(self, panel: Panel, mark: Mark, most: int) -> dict[str, Any]:
        found = _settings(mark) | {"kind": type(mark).__name__}
        if isinstance(mark, HeatMap):
            return found | {
                "rows": list(map(printable, mark.values.index)),
                "columns": list(map(printable, mark.values.columns)),
                "framed": mark.framed and list(map(int, mark.framed)),
                "arrays": {"y": self._array(np.ravel(mark.values), 8)},
            }
        if not isinstance(mark, Plotted):
            return found
        if panel.over_time:
            rows = self._thinned(mark, most)
            found |= _steps(mark.values.index)
            found["thinned"] = len(rows) < len(mark.values)
            places = rows.index.as_unit("ns").asi8 / 1e6
        else:
            rows, places = _columns(mark), panel.places(mark)
        # Seven digits are plenty for a curve, but a fill keeps its whole price.
        size = 4 if panel.over_time and not isinstance(mark, Points) else 8
        arrays = {str(name): self._array(x, size) for name, x in rows.items()}
        labels = list(map(printable, getattr(mark, "labels", ())))
        return found | {
            "labels": labels,
            "arrays": {"x": self._array(places, 8), **arrays},
        }

    def _thinned(self, mark: Plotted, most: int) -> pd.DataFrame:
        """Keep about `most` rows: the extremes, and all that a close-up shows."""
        rows = _columns(mark)
        if not rows.index.is_monotonic_increasing:
            rows = rows.sort_index(kind="stable")
        keep = np.full(len(rows), len(rows) <= most)
        if len(rows) > most:
            outline = rows["close"] if isinstance(mark, Candles) else rows.iloc[:, 0]
            keep[extremes(outline.to_numpy(dtype=float), most // 2)] = True
            times = rows.index.as_unit("ns").asi8
            for windows in self._windows[id(mark.values)]:
                for first, last in np.searchsorted(times, windows + np.array([0, 1])):
                    keep[first:last] = True
        if isinstance(mark, Line):
            return broken_at_gaps(rows["y"], np.flatnonzero(keep)).to_frame("y")
        return rows[keep]

    def _array(self, values: Any, size: int) -> int:
        """Store floats of `size` bytes, once however many marks share them."""
        with np.errstate(over="ignore"):
            raw = np.asarray(values, dtype=f"<f{size}").tobytes()
        return self._arrays.setdefault((size, raw), len(self._arrays))


def _columns(mark: Plotted) -> pd.DataFrame:
    if isinstance(mark.values, pd.DataFrame):
        return mark.values
    beside = {name: getattr(mark, name, None) for name in ("low", "high", "base")}
    given = {name: np.asarray(x) for name, x in beside.items() if x is not None}
    return pd.DataFrame({"y": mark.values.to_numpy(), **given}, mark.values.index)


def _steps(times: pd.DatetimeIndex) -> dict[str, float]:
    """Return the least and the usual time from one point to the next, in ms."""
    steps = np.diff(times[:10_000].as_unit("ns").asi8) / 1e6
    steps = steps[steps > 0] if (steps > 0).any() else np.zeros(1)
    return {"step": float(steps.min()), "usual_step": float(np.median(steps))}


def _zone(panel: Panel) -> dict[str, Any]:
    """Return the zone's name, and its offsets from UTC with the times they begin."""
    longest = max((mark.values.index for mark in panel.plotted), key=len)
    utc = longest.as_unit("ms").asi8
    local = pd.to_datetime(utc, unit="ms", utc=True).tz_convert(panel.zone)
    offsets = local.tz_localize(None).as_unit("ms").asi8 - utc
    changes = np.flatnonzero(np.diff(offsets, prepend=offsets[:1] + 1))
    return {
        "name": str(panel.zone),
        "from": utc[changes].tolist(),
        "offsets": offsets[changes].tolist(),
    }


def _settings(item: Panel | Mark) -> dict[str, Any]:
    """Return the fields that hold one word, number or time."""
    found: dict[str, Any] = {}
    for field in fields(item):
        match value := getattr(item, field.name):
            case str():
                found[field.name] = printable(value)
            case pd.Timestamp():
                found[field.name] = value.value / 1e6
            case int() | float() | np.number() | np.bool_() if np.isfinite(value):
                found[field.name] = float(value)
    return found


def _packed(size: int, raw: bytes) -> str:
    # Neighbouring floats share their first bytes, so grouping those halves the size.
    by_byte = np.frombuffer(raw, np.uint8).reshape(-1, size).T.tobytes()
    return base64.b64encode(zlib.compress(by_byte, 1)).decode()


def _plotly_js() -> Markup:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return Markup(script.read_text(encoding="utf-8"))
