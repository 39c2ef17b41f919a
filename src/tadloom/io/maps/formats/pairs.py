"""Single contacts: 4DN's pairs, with or without their header, HiC-Pro's valid pairs, and four bare columns."""

from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.layouts import ListShapes, header_values
from tadloom.io.maps.lists import read_pairs
from tadloom.io.numbers import is_value

_ROWS = ListShapes(
    "pairs",
    {
        ".cncnsst.*": "- chrom1 pos1 chrom2 pos2 - - type",
        ".cncnss.*": "- chrom1 pos1 chrom2 pos2",
        ".cnscns.*": "- chrom1 pos1 - chrom2 pos2",
        "[ts]cncn": "- chrom1 pos1 chrom2 pos2",
        "cncn": "chrom1 pos1 chrom2 pos2",
    },
)


def _fits(given: MapInput) -> bool:
    """Without strands or a header, only a chromosome's name tells pairs from other columns of numbers."""
    if (layout := _ROWS.fitted(given.preview)) is None:
        return False
    return (
        layout.width > 5
        or any(header_values(given.preview, "columns"))
        or not all(map(is_value, layout.texts("chrom1")))
    )


PAIRS = MapFormat("pairs", _fits, lambda given: read_pairs(given, _ROWS.layout(given.preview)))
