"""Dip-C's contacts: two legs of `chromosome,position,haplotype`."""

import re

from tadloom.io.fields import ANY_SEPARATOR, Preview
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.layouts import ListShapes
from tadloom.io.maps.lists import read_pairs

_ROWS = ListShapes("dip-c", {"cn[ns]cn[ns]": "chrom1 pos1 - chrom2 pos2 -"})
_LEG = r'[^\s,;"]{1,200},\d+,[01.]'


def _fits(given: MapInput) -> bool:
    has_legs = any(re.match(rf'[\s"]*{_LEG}[\s,;"]+{_LEG}[\s,;"]*$', row.text) for row in given.preview.rows)
    return has_legs and _ROWS.fitted(Preview.of(given.file, ANY_SEPARATOR)) is not None


DIP_C = MapFormat(
    "dip-c",
    _fits,
    lambda given: read_pairs(given, _ROWS.layout(Preview.of(given.file, ANY_SEPARATOR))),
    special_case_of=("contacts",),  # Its rows have five fields if only their commas divide them.
)
