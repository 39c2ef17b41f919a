"""TADbit's table: `#`, `start`, `end` and `score`, with bins from 1 and the last bin included."""

import pandas as pd

from tadloom.io.annotations.formats.bed import SPELLINGS, intervals_of
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import find_column, find_header, read_named


def _header(preview: Preview) -> Row | None:
    header = find_header(preview, ["start"], ["end"], ["score"])
    is_own = header and header.fields[0] in ("#", "") and not find_column(header.fields, *SPELLINGS["chrom"])
    return header if is_own else None


def _read(preview: Preview) -> pd.DataFrame:
    table = read_named(preview, ["start"], ["end"], lacks="TADbit's header, with start and end")
    table = intervals_of(table.assign(chrom="?"), preview.source)
    return table.drop(columns="column_1", errors="ignore").assign(chrom="", start=(table["start"] - 1).clip(0))


TADBIT = Format("tadbit", _header, _read, special_case_of=("bed",))
