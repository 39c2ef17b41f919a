"""Armatus's domains: three columns, in base pairs or in bins from 0, whose end belongs to the domain."""

import re

import pandas as pd

from tadloom.io.annotations.formats.bed import interval_header, read_bed
from tadloom.io.fields import Preview
from tadloom.io.formats import Format


def _fits(preview: Preview) -> bool:
    """Domains end one short of a round position, or of the next one's start."""
    spans = [row.fields[1:] for row in preview.rows if "n" in row.kinds]
    is_plain = all(re.fullmatch(r"[0-9]{1,11} [0-9]{1,11}", " ".join(span)) and len(span) == 2 for span in spans)
    if not (preview.separator and spans and is_plain) or interval_header(preview):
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
