"""A table of incidents as a report, with each one's price and volume close up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Settings, counted
from aita_obs.market import DAY_NS, PRICES, BarMetadata, Bars, load, show_interval
from aita_obs.reporting import Files, Reportable
from aita_obs.reporting import document as doc
from aita_obs.research._record import run_record
from aita_obs.research.alerts._alerts import named_markets
from aita_obs.research.alerts._evaluate import TOLERANCE_MINUTES, evaluate
from aita_obs.research.alerts._incidents import LONE_MARKET, Coverage

_MOST_PRINTED = 10
_MOST_ON_A_PAGE = 200
_MOST_NOTES = 6
_COLUMNS = ("time", "end", "peak_time", "score", "kind", "reason")
_NO_PROOF = "An alert says that trading was unusual. It is no proof of manipulation."


def alert_report(
    market: Any,
    incidents: pd.DataFrame,
    events: Any = None,
    *,
    tolerance_minutes: float = TOLERANCE_MINUTES,
) -> "AlertReport":
    """Present what `alerts` found in `market`. Print it, `plot` it or `save` it.

    With `events`, the report has the figures of `evaluate` too.
    """
    markets = {name: load(table) for name, table in named_markets(market).items()}
    if not isinstance(incidents, pd.DataFrame) or set(_COLUMNS) - set(incidents):
        raise InputError("incidents must be the table that alerts returned.")
    names = incidents.get("instrument", [LONE_MARKET])
    if set(names) - markets.keys():
        raise InputError(
            "The incidents are not all of these instruments. Pass the market that "
            "alerts was given."
        )
    figures = None
    if events is not None:
        figures = evaluate(incidents, events, tolerance_minutes=tolerance_minutes)
    return AlertReport(markets, incidents.copy(), figures)


@dataclass(frozen=True, eq=False, repr=False)
class AlertReport(Reportable):
    """Incidents, the bars that they were found in, and any `evaluate` figures."""

    markets: Mapping[str, pd.DataFrame]
    incidents: pd.DataFrame
    figures: pd.Series | None

    def document(self) -> doc.Document:
        blocks: list[doc.Block] = [doc.Finding([self._count(), *self._accuracy()])]
        if self.figures is not None:
            blocks.append(_facts(self.figures))
        if len(shown := self._strongest(_MOST_PRINTED)):
            whole = len(shown) == len(self.incidents)
            title = "Incidents" if whole else f"The {len(shown)} strongest incidents"
            lines = [self._line(row) for row in shown.itertuples()]
            blocks.append(doc.Remarks(notes=lines, title=f"{title}, in {self._zone}"))
        caveats = {}
        if any(each.simulated for each in self._metadata):
            caveats["Simulated"] = "The market is simulated."
        notes = list(self.incidents.attrs.get("notes", ()))
        if (more := len(notes) - _MOST_NOTES) > 0:
            notes[_MOST_NOTES:] = [f"run.json has {counted(more, 'more note')}."]
        blocks.append(
            doc.Remarks(
                warnings=[*caveats.values()], notes=[_NO_PROOF, *notes], title="Notes"
            )
        )
        what = counted(len(self.markets), "instrument")
        return doc.Document(
            title=f"Alerts on {self._metadata[0].source if self._is_lone else what}",
            subtitle=[
                f"Bars of {show_interval(self._metadata[0].interval_ns)}.",
                *filter(None, [self.incidents.attrs.get("rule")]),
            ],
            caveats=caveats,
            blocks=blocks,
            details=self._details,
        )

    def _details(self) -> Iterator[doc.Section]:
        if len(shown := self._strongest(_MOST_ON_A_PAGE)):
            names = [*shown.get("instrument", [LONE_MARKET] * len(shown))]
            charts = {name: self._market_chart(name) for name in dict.fromkeys(names)}
            close_ups = [
                doc.CloseUp(charts[name], row.time, row.end, self._story(row))
                for name, row in zip(names, shown.itertuples(), strict=True)
            ]
            text = "Choose a row to see its bars."
            if len(shown) < len(self.incidents):
                text += f" These are the {len(shown)} strongest; alerts.csv has all."
            table = doc.Table(self._rows(shown), close_ups=close_ups)
            yield doc.Section("Close up", [doc.Paragraph(text), table])
        yield doc.Section("The whole period", [self._chart()])

    def _chart(self) -> doc.Chart:
        if self._is_lone:
            return self._market_chart(LONE_MARKET)
        scores = self.incidents.set_index("time")["score"].tz_convert(self._zone)
        marks = [doc.Points("", scores, doc.RED)]
        return doc.Chart([doc.Panel("Each incident's highest score", marks)])

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        bars = Bars.of(next(iter(self.markets.values())), Settings())
        recipe = recipe or {"python_only": ["a table of alerts"]}
        record = run_record(bars, Settings(), recipe)
        # The recipe holds the few settings that alerts take.
        record |= {"settings": {}, "notes": self.incidents.attrs.get("notes", [])}
        if not self._is_lone:
            record["data"] = {"instruments": list(self.markets)}
        tables = {"alerts": self.incidents}
        if self.figures is not None:
            tables["evaluation"] = self.figures.to_frame().T
        return Files(label="alerts", record=record, tables=tables)

    @property
    def _is_lone(self) -> bool:
        return LONE_MARKET in self.markets

    @cached_property
    def _metadata(self) -> list[BarMetadata]:
        return [BarMetadata.of_loaded(table) for table in self.markets.values()]

    @property
    def _zone(self) -> tzinfo:
        return self._metadata[0].zone

    def _count(self) -> str:
        text = counted(len(self.incidents), "incident")
        periods = Coverage.of(self.incidents).periods.values()
        if days := sum(end - start for start, end in periods) / DAY_NS:
            span = f"{days:,.1f} days" if days >= 1 else f"{24 * days:.1f} hours"
            rate = f"{len(self.incidents) / days:,.2f} a day"
            if self._is_lone:
                text += f" in {span}, or {rate}"
            else:
                text += f" in {span} summed over instruments, or {rate} for each"
        kinds = self.incidents["kind"].value_counts().items()
        split = ", ".join(f"{count:,} {kind}" for kind, count in kinds)
        return f"{text}: {split}." if split else f"{text}."

    def _accuracy(self) -> list[str]:
        if self.figures is None:
            return []
        caught, events, false = map(
            int, self.figures[["caught", "events", "false_alerts"]]
        )
        return [
            f"They caught {caught:,} of {counted(events, 'known event')}, with "
            f"{counted(false, 'false alert')}."
        ]

    def _strongest(self, most: int) -> pd.DataFrame:
        return self.incidents.nlargest(most, "score").sort_values("time", kind="stable")

    def _rows(self, incidents: pd.DataFrame) -> pd.DataFrame:
        times = incidents["time"].dt.tz_convert(self._zone)
        names = {"instrument": "Instrument", "score": "Score", "kind": "Kind"}
        shown = {name: names[name] for name in names if name in incidents}
        rows = incidents[[*shown, "reason"]].rename(columns=shown | {"reason": "Why"})
        return rows.set_index(times.rename(f"Start, {self._zone}"))

    def _line(self, incident: Any) -> str:
        where = "" if self._is_lone else f" {incident.instrument}"
        return (
            f"{self._shown(incident.time)}{where}, {incident.kind}: {incident.reason}."
        )

    def _story(self, incident: Any) -> str:
        if incident.end == incident.time:
            return self._line(incident)
        peak, end = self._shown(incident.peak_time), self._shown(incident.end)
        return (
            f"{self._line(incident)} The score peaked at {peak}, and the last flag was "
            f"at {end}."
        )

    def _shown(self, time: pd.Timestamp) -> str:
        return doc.show(time.tz_convert(self._zone))

    def _market_chart(self, name: str) -> doc.Chart:
        bars = self.markets[name].tz_convert(self._zone)
        own = self.incidents
        own = own if self._is_lone else own[own["instrument"] == name]
        price: doc.Mark = doc.Line("Close", bars["close"], doc.SLATE, width=1)
        if set(PRICES) <= set(bars):
            price = doc.Candles("Price", bars[list(PRICES)])
        starts = bars["close"][bars.index.isin(own["time"])]
        marks = [price, doc.Points("Alert", starts, doc.RED, shape="diamond")]
        panels = [doc.Panel(f"Price of {name}" if name else "Price", marks, height=2.8)]
        if "volume" in bars:
            volume = doc.Bars("", bars["volume"], doc.SILVER)
            panels.append(doc.Panel("Volume", [volume], height=1.3))
        return doc.Chart(panels)


def _facts(figures: pd.Series) -> doc.Facts:
    labels = {
        "precision": ("Precision", ".3f"),
        "recall": ("Recall", ".3f"),
        "f1": ("F1", ".3f"),
        "false_alerts_per_day": ("False alerts a day", ",.3f"),
        "delay_seconds": ("Median delay, seconds", ",.0f"),
    }
    shown = {
        label: doc.show(figures[key], spec) for key, (label, spec) in labels.items()
    }
    return doc.Facts([shown], "Against the known events")
