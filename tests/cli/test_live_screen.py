from rich.console import Console

from aita_obs.cli._live_screen import Screen


def mark(instrument, position):
    return {
        "event": "mark",
        "time": "2025-01-01T00:00:00+00:00",
        "instrument": instrument,
        "position": position,
        "units": 2.0 * abs(position),
        "equity": 1500.0,
        "simulated": False,
    }


def test_a_universes_status_names_every_open_position(capsys):
    with Screen(Console(force_terminal=False), as_json=False) as screen:
        screen.show([mark("BTC", 1), mark("ETH", 0)])
        screen.show([mark("ETH", -1)])
        screen.show([mark("BTC", 0), mark("ETH", 0)])
    assert capsys.readouterr().out.splitlines() == [
        f"2025-01-01 00:00:00  equity 1,500.00, {held}"
        for held in ("BTC long 2", "BTC long 2, ETH short 2", "all flat")
    ]
