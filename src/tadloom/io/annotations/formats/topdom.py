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
    # A few other tags are mistakes, which the reader names, if the seven columns or the gaps show TopDom's hand.
    is_typical = any(each - {"domain"} for each in tags) or all(len(row.fields) == len(_COLUMNS) for row in rows)
    return {"domain"} in tags and (all(tags) or (is_typical and 2 * sum(map(bool, tags)) > len(tags)))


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
    columns = [table[name].astype(str).str.lower() for name in table.columns[3:]]
    if (tags := max(columns, key=lambda column: column.isin(_TAGS).sum(), default=None)) is None:
        raise InputError(f"{describe(source)} has no column in which every row is tagged domain, gap or boundary.")
    if len(odd := table[~tags.isin(_TAGS)]):
        chrom, start, end, tag = odd[["chrom", "start", "end", tags.name]].iloc[0]
        raise InputError(
            f"{describe(source)} tags {chrom}:{start}-{end} as {str(tag)!r}, but TopDom's tags are domain, gap and "
            "boundary; correct it, or add ::bed or ::table to the path to read every row."
        )
    if left_out := int((is_other := tags != "domain").sum()):
        log.info("Left out of %s: %s rows that are tagged gap or boundary.", describe(source), f"{left_out:,}")
    return table[~is_other].reset_index(drop=True)


TOPDOM = Format("topdom", _fits, _read, special_case_of=("bed", "table"))
