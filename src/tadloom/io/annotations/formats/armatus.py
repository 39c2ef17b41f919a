"""Armatus's domains: three columns, in base pairs or in bins from 0, whose end belongs to the domain."""

import pandas as pd

from tadloom.io.annotations.formats.bed import read_bed
from tadloom.io.fields import Preview
from tadloom.io.formats import Format


def _fits(preview: Preview) -> bool:
    """Domains end one short of a round position, or of the next one's start."""
    spans = [row.fields[1:] for row in preview.rows]
    if (
        not preview.separator
        or not spans
        or not all(
            len(span) == 2 and all(text.isascii() and text.isdecimal() and len(text) < 12 for text in span)
            for span in spans
        )
    ):
        return False
    starts, ends = ({int(span[side]) for span in spans} for side in (0, 1))
    if all(start % 100 == 0 for start in starts) and all(end % 100 == 99 for end in ends):
        return True
    return (
        max(ends) < 100 * len(ends)
        and not starts & ends
        and 2 * len(starts & {end + 1 for end in ends}) >= len(starts) - 1 > 0
    )


def _read(preview: Preview) -> pd.DataFrame:
    table = read_bed(preview)
    return table.assign(end=table["end"] + 1, chrom=table["chrom"].replace("N/A", ""))


ARMATUS = Format("armatus", _fits, _read, special_case_of=("bed",))
