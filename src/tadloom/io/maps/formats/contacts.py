"""Five columns: the chromosome and position of two bins, and a count."""

from tadloom.io.maps.given import MapFormat
from tadloom.io.maps.layouts import ListShapes
from tadloom.io.maps.lists import read_counts

_ROWS = ListShapes("contacts", {"cncnv": "chrom1 pos1 chrom2 pos2 value"})

CONTACTS = MapFormat(
    "contacts",
    lambda given: (layout := _ROWS.fitted(given.preview)) and any(layout.texts("value")),
    lambda given: read_counts(given, _ROWS.layout(given.preview)),
)
