"""How each type of change and each pattern over time is marked. Shape repeats what colour says."""

from typing import NamedTuple

from tadloom.plots.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION


class Mark(NamedTuple):
    colour: str
    marker: str
    """For matplotlib."""
    glyph: str
    """For the report."""


CHANGES = {
    "strength": Mark(ORANGE, "o", "●"),
    "shifted": Mark(PURPLE, "D", "◆"),
    "split": Mark(GREEN, "^", "▲"),
    "merge": Mark(SKY, "v", "▼"),
    "complex": Mark(INK, "s", "■"),
    "non-overlap": Mark(GREY, "X", "✖"),
}
PATTERNS = {
    "highly common": Mark(GREY, "s", "■"),
    "early appearing": Mark(VERMILION, "^", "▲"),
    "late appearing": Mark(ORANGE, ">", "▶"),
    "early disappearing": Mark(BLUE, "v", "▼"),
    "late disappearing": Mark(SKY, "<", "◀"),
    "dynamic": Mark(PURPLE, "D", "◆"),
    "unresolved": Mark("#bdbdbd", "o", "●"),
}
QUIET = {"unchanged": Mark(GREY, "o", "•"), "untested": Mark(GREY, "x", "✕"), "boundary": Mark(INK, "|", "❘")}
STEADY = ("highly common", "unresolved", "unchanged", "untested")
"""Drawn smaller, so that the boundaries that change stand out."""
MARKS = CHANGES | PATTERNS | QUIET
