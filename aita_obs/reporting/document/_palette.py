"""Colours and shapes that colour-blind readers can tell apart."""

from typing import NamedTuple

# Okabe and Ito's colours, less the yellow, which is faint on white.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY = "#cc79a7", "#56b4e9"
INK, SLATE, GREY, SILVER = "#1c2430", "#566173", "#8792a2", "#b4bcc8"

_HUES = (BLUE, ORANGE, GREEN, RED, PINK, SKY, INK)
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x")


class Style(NamedTuple):
    colour: str
    shape: str
    dashed: bool


# Nobody tells thirteen hues apart, so each of the first fourteen has its own shape:
# seven filled, then seven hollow, shifted so that a hue gets another shape.
STYLES = tuple(
    Style(
        hue, SHAPES[(place + 2 * turn) % len(SHAPES)] + "-open" * (turn % 2), turn > 1
    )
    for turn in range(4)
    for place, hue in enumerate(_HUES)
)


def shade(share: float) -> str:
    """Return a background for a number from -1 to 1: red below zero, blue above."""
    hue = "213 94 0" if share < 0 else "0 114 178"
    return f"rgb({hue} / {0.04 + 0.5 * abs(share):.2f})"
