"""The lists of Juicer's Arrowhead and HiCCUPS. A row is read as its first interval, `chr1`, `x1` and `x2`."""

import pandas as pd

from tadloom.io.annotations.formats.bed import interval_header, read_headed
from tadloom.io.annotations.formats.bedpe import without_repeats
from tadloom.io.fields import Preview
from tadloom.io.formats import Format


def _fits(preview: Preview) -> bool:
    header = interval_header(preview)
    return header is not None and {"x1", "y1"} <= {name.lower() for name in header.fields}


def _read(preview: Preview) -> pd.DataFrame:
    """The corner score is in the second column called `score`, which keeps that name."""
    header = interval_header(preview)
    return read_headed(preview, header and without_repeats(header))


ARROWHEAD = Format("arrowhead", _fits, _read, special_case_of=("table",))
