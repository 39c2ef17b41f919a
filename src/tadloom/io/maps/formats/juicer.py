"""The pairs that Juicer's `pre` takes: short, short with a score, medium, and long (merged_nodups.txt)."""

from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.layouts import ListShapes
from tadloom.io.maps.lists import read_pairs
from tadloom.io.numbers import plain_number

_KINDS, _ROLES = 2 * "[ns]cnn", "strand1 chrom1 pos1 - strand2 chrom2 pos2 -"
_ROWS = ListShapes(
    "juicer",
    {
        _KINDS: _ROLES,
        _KINDS + "n": _ROLES + " value",
        "." + _KINDS + "nn": "- " + _ROLES,
        _KINDS + "n[ts][ts]n.*": _ROLES,
    },
)
_STRANDS = range(-1, 4096)
"""Juicer writes SAM's flags, and takes any but 0 for the reverse strand."""


def _fits(given: MapInput) -> bool:
    if (layout := _ROWS.fitted(given.preview)) is None:
        return False
    strands = {*layout.texts("strand1"), *layout.texts("strand2")} - {"+", "-"}
    return all(plain_number(text) in _STRANDS for text in strands)


JUICER = MapFormat("juicer", _fits, lambda given: read_pairs(given, _ROWS.layout(given.preview)))
