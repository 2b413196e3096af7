"""A live run in the terminal: a line for each event, above the account as it stands."""

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from aita_obs.cli._status import StatusLine
from aita_obs.exchange.live import lines_of
from aita_obs.reporting import show
from aita_obs.research.live import Event

_SIDES = {-1: "short", 0: "flat", 1: "long"}
_STYLES = {
    "anomaly": Style(color="yellow"),
    "entry": Style(color="cyan"),
    "exit": Style(color="cyan"),
    "resize": Style(color="cyan"),
    "alert": Style(color="red"),
}


class Screen(StatusLine):
    """Use it in a `with` block. Off a terminal, the account is an ordinary line."""

    def __init__(self, console: Console, as_json: bool) -> None:
        super().__init__(console)
        self._as_json = as_json
        self._marks: dict[str, Event] = {}

    def show(self, events: list[Event]) -> None:
        """Print new events, and of the marks only the latest."""
        if self._as_json:
            print(lines_of(events), end="", flush=True)
        elif events:
            # Segments skip the layout of text, which is slow for a replay's lines.
            lines = [
                Segment(f"{_line(event)}\n", _STYLES.get(event["event"]))
                for event in events
                if event["event"] != "mark"
            ]
            if lines:
                self._console.print(Segments(lines), crop=False)
            if marks := [event for event in events if event["event"] == "mark"]:
                self.update(self._account(marks), always=True)

    def _account(self, marks: list[Event]) -> str:
        """Describe the latest mark or, for a universe, every open position."""
        latest = marks[-1]
        if "instrument" not in latest:
            return _line(latest)
        self._marks |= {mark["instrument"]: mark for mark in marks}
        held = [
            f"{show(name)} {_position(mark)}"
            for name, mark in self._marks.items()
            if mark["position"]
        ]
        return (
            f"{_when(latest)}  equity {show(latest['equity'])}, "
            f"{', '.join(held) or 'all flat'}"
            f"{', simulated' if latest['simulated'] else ''}"
        )


def _when(event: Event) -> str:
    return str(event["time"]).removesuffix("+00:00").replace("T", " ")


def _position(mark: Event) -> str:
    units = f" {mark['units']:.6g}" if mark["position"] else ""
    return f"{_SIDES[mark['position']]}{units}"


def _line(event: Event) -> str:
    instrument = f"{show(event['instrument'])}  " if "instrument" in event else ""
    return f"{_when(event)}  {instrument}{event['event']:<7} {_words(event)}"


def _words(event: Event) -> str:
    kind = event["event"]
    if kind == "anomaly":
        return _score(event)
    if kind in ("alert", "alert_end"):
        return show(f"{event['kind']}: {event['reason']}")
    if kind == "signal":
        return _SIDES[event["side"]]
    if kind == "mark":
        return (
            f"{_position(event)}, equity {show(event['equity'])}, "
            f"close {event['close']:,.8g}, {_score(event)}"
            f"{', simulated' if event['simulated'] else ''}"
        )
    fill = f"{_SIDES[event['side']]} {event['units']:.6g} at {event['price']:,.8g}"
    if kind != "exit":
        return fill
    return f"{fill}, net {show(event['net_profit'], '+,.2f')} ({event['reason']})"


def _score(event: Event) -> str:
    if event["threshold"] is None:
        return "no score"
    return f"score {show(event['score'], '.4g')} against {event['threshold']:.4g}"
