"""TopDom's table and BED file. They tile a chromosome with rows that are tagged domain, gap or boundary."""

import logging

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.annotations.formats.bed import BED_OR_TABLE, first_interval, intervals_of
from tadloom.io.fields import Preview
from tadloom.io.formats import Format
from tadloom.io.tables import describe, find_column, find_header, read_below, read_columns

log = logging.getLogger(__name__)

_COLUMNS = ("chr", "from.id", "from.coord", "to.id", "to.coord", "tag", "size")
_TAGS = {"domain", "gap", "boundary"}


def _fits(preview: Preview) -> bool:
    if find_header(preview, ["from.coord"], ["to.coord"]):
        return True
    rows = [row for row in preview.rows if "n" in row.kinds]
    tags = [set(map(str.lower, row.fields[3:6])) & _TAGS if len(row.fields) in (4, 5, 7) else set() for row in rows]
    return all(tags) and {"domain"} in tags


def _read(preview: Preview) -> pd.DataFrame:
    source, first = preview.source, first_interval(preview)
    if header := find_header(preview, ["from.coord"], ["to.coord"]):
        table = read_below(preview, header)
        if not find_column(table, "tag") or not find_column(table, "chr"):
            raise InputError(f"{describe(source)} is TopDom's signal for each bin; give its table of domains instead.")
        table = intervals_of(table, source, [find_column(table, name) for name in ("chr", "from.coord", "to.coord")])
    elif first and len(first.fields) == len(_COLUMNS):
        table = intervals_of(read_columns(preview, first, _COLUMNS), source, ["chr", "from.coord", "to.coord"])
    else:
        table = BED_OR_TABLE.read(preview)
    tagged = [name for name in table.columns[3:] if table[name].astype(str).str.lower().isin(_TAGS).all()]
    if not tagged:
        raise InputError(f"{describe(source)} has no column in which every row is tagged domain, gap or boundary.")
    if left_out := int((is_other := table[tagged[0]].astype(str).str.lower() != "domain").sum()):
        log.info("Left out of %s: %s rows that are tagged gap or boundary.", describe(source), f"{left_out:,}")
    return table[~is_other].reset_index(drop=True)


TOPDOM = Format("topdom", _fits, _read, special_case_of=("bed", "table"))
