"""The lists of Juicer's Arrowhead and HiCCUPS. A row is read as its first interval, `chr1`, `x1` and `x2`."""

import pandas as pd

from tadloom.io.annotations.formats.bed import interval_header, read_headed
from tadloom.io.fields import Preview
from tadloom.io.formats import Format


def _read(preview: Preview) -> pd.DataFrame:
    """BEDPE's own `score` is empty, and a second column of that name holds the corner score."""
    if header := interval_header(preview):
        names = [f"bedpe_{name}" if name in header.fields[at + 1 :] else name for at, name in enumerate(header.fields)]
        header = header._replace(fields=names)
    return read_headed(preview, header)


ARROWHEAD = Format(
    "arrowhead",
    lambda preview: (header := interval_header(preview)) and {"x1", "y1"} <= {name.lower() for name in header.fields},
    _read,
    special_case_of=("table",),
)
