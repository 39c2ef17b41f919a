"""Domains or boundaries from any caller, in base pairs, 0-based and half-open."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import chroms_in_name, format_size, parse_size
from tadloom.io.fields import Preview, Row, TableSource
from tadloom.io.formats import Format, read_as
from tadloom.io.intervals import (
    ANCHORS,
    ARROWHEAD,
    BED_OR_TABLE,
    EXPECTED,
    HICEXPLORER,
    INTERVAL_FORMATS,
    SPELLINGS,
    first_interval,
    interval_header,
    intervals_of,
    read_bed,
    read_headed,
)
from tadloom.io.limits import MAX_POSITION
from tadloom.io.tables import (
    describe,
    find_column,
    find_header,
    numbers,
    numbers_if_all,
    read_below,
    read_columns,
    refuse,
)
from tadloom.io.text import listing

log = logging.getLogger(__name__)


# The formats of other callers


def _is_armatus(preview: Preview) -> bool:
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


def _read_armatus(preview: Preview) -> pd.DataFrame:
    table = read_bed(preview)
    return table.assign(end=table["end"] + 1, chrom=table["chrom"].replace("N/A", ""))


ARMATUS = Format("armatus", _is_armatus, _read_armatus, special_case_of=("bed",))


_TRACK = re.compile(r"(is_boundary|boundary_strength|log2_insulation_score)(_\d+)?")


def _as_written(name: str) -> str:
    """A column's name as cooltools writes it."""
    plain = re.sub(r"[\s.-]+", "_", name.lower())
    return plain if _TRACK.fullmatch(plain) else name


def _read_insulation(preview: Preview) -> pd.DataFrame:
    table, name = read_headed(preview).rename(columns=_as_written), describe(preview.source)
    windows = [
        column.removeprefix("is_boundary").lstrip("_")
        for column in table
        if re.fullmatch(r"is_boundary(_\d+)?", column)
    ]
    if not windows and (table["start"] == table["end"].shift()).mean() < 0.5:
        return table  # Someone has picked the rows already.
    if not windows:
        raise InputError(
            f"{name} is a track with a row for every bin, and no column is_boundary; give only the rows of boundaries."
        )
    asked = str(parse_size(preview.part)) if preview.part[:1].isdigit() else None
    if (window := asked or windows[0]) not in windows or (asked is None and len(windows) > 1):
        raise InputError(
            f"{name} has boundaries for the windows {listing(windows)}; choose one, as in {name}::{windows[0]}."
        )
    suffix = f"_{window}" if window else ""
    marks = table[f"is_boundary{suffix}"].astype(str).str.lower()
    if len(odd := marks[~marks.isin(["true", "t", "1", "false", "f", "0"])]):
        raise InputError(f"{name} has {odd.iloc[0]!r} in is_boundary{suffix}; write True or False.")
    table = table[marks.isin(["true", "t", "1"])].reset_index(drop=True)
    return table.assign(score=table[f"boundary_strength{suffix}"]) if f"boundary_strength{suffix}" in table else table


INSULATION = Format(
    "cooltools",
    lambda preview: (
        (header := interval_header(preview)) and any(_TRACK.fullmatch(_as_written(name)) for name in header.fields)
    ),
    _read_insulation,
    special_case_of=("table",),
)


def _is_ontad(preview: Preview) -> bool:
    """As BED, every row would end, at its level, before it starts."""
    rows = [row for row in preview.rows if "n" in row.kinds]
    if not rows or not all(row.kinds.rstrip("e") == "nnnnn" for row in rows):
        return False
    ends, levels = (pd.to_numeric([row.fields[at] for row in rows], errors="coerce") for at in (1, 2))
    return bool(((levels < ends) & (levels < 20)).all())


def _read_ontad(preview: Preview) -> pd.DataFrame:
    first = next((row for row in preview.rows if "n" in row.kinds), None)
    table = read_columns(preview, first, ["start", "end", "level", "mean", "score"]).assign(chrom="?")
    levels = numbers(table.pop("level"), preview.source)
    refuse(preview.source, table.index, np.isnan(levels), "expected OnTAD's five columns.")
    table = intervals_of(table[levels > 0], preview.source).assign(chrom="")
    # Neighbours that share a bin are placed as in OnTAD's own BED file, so that they share one boundary.
    share_a_bin = table["start"].isin(table["end"]).sum() > table["start"].isin(table["end"] + 1).sum()
    return table if share_a_bin else table.assign(start=(table["start"] - 1).clip(0))


ONTAD = Format("ontad", _is_ontad, _read_ontad, special_case_of=("bed", "spans"))


def _tadbit_header(preview: Preview) -> Row | None:
    header = find_header(preview, ["start"], ["end"], ["score"])
    is_own = header and header.fields[0] in ("#", "") and not find_column(header.fields, *SPELLINGS["chrom"])
    return header if is_own else None


def _read_tadbit(preview: Preview) -> pd.DataFrame:
    table = _read_spans(preview).drop(columns="column_1", errors="ignore")
    return table.assign(start=(table["start"] - 1).clip(0))


TADBIT = Format("tadbit", _tadbit_header, _read_tadbit, special_case_of=("bed", "spans"))


_COLUMNS = ("chr", "from.id", "from.coord", "to.id", "to.coord", "tag", "size")
_TAGS = {"domain", "gap", "boundary"}


def _is_topdom(preview: Preview) -> bool:
    if find_header(preview, ["from.coord"], ["to.coord"]):
        return True
    rows = [row for row in preview.rows if "n" in row.kinds]
    tags = [set(map(str.lower, row.fields[3:6])) & _TAGS if len(row.fields) in (4, 5, 7) else set() for row in rows]
    # A few other tags are mistakes, which the reader names, if the seven columns or the gaps show TopDom's hand.
    is_typical = any(each - {"domain"} for each in tags) or all(len(row.fields) == len(_COLUMNS) for row in rows)
    return {"domain"} in tags and (all(tags) or (is_typical and 2 * sum(map(bool, tags)) > len(tags)))


def _read_topdom(preview: Preview) -> pd.DataFrame:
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


TOPDOM = Format("topdom", _is_topdom, _read_topdom, special_case_of=("bed", "table"))


_STARTS = (*SPELLINGS["start"], "start_bin", "bin_start", "from")
_ENDS = (*SPELLINGS["end"], "end_bin", "bin_end", "to")


def _lists_spans(preview: Preview) -> bool:
    """A start and an end, and no chromosome. A small number and a large one are a chromosome and a position."""
    rows = [row for row in preview.rows if "n" in row.kinds]
    if header := find_header(preview, _STARTS, _ENDS):
        return not find_column(header.fields, *SPELLINGS["chrom"]) and all(row.kinds[0] == "n" for row in rows)
    are_points = all(len(row.fields[0]) <= 2 for row in rows) and any(len(row.fields[-1]) > 4 for row in rows[1:])
    return bool(rows) and all(row.kinds.rstrip("e") == "nn" for row in rows) and not are_points


def _read_spans(preview: Preview) -> pd.DataFrame:
    if header := find_header(preview, _STARTS, _ENDS):
        table = read_below(preview, header)
    else:
        table = read_columns(preview, next((row for row in preview.rows if "n" in row.kinds), None), ["start", "end"])
    coordinates = ["chrom", find_column(table, *_STARTS), find_column(table, *_ENDS)]
    return intervals_of(table.assign(chrom="?"), preview.source, coordinates).assign(chrom="")


SPANS = Format("spans", _lists_spans, _read_spans, special_case_of=("bed",))


# From any of them to domains or boundaries in base pairs

FORMATS = (*INTERVAL_FORMATS, SPANS, ARMATUS, TOPDOM, ONTAD, TADBIT, INSULATION)
_HOLDS = dict.fromkeys(("armatus", "topdom", "ontad", "tadbit"), "domains") | dict.fromkeys(
    (INSULATION.name, HICEXPLORER.name), "boundaries"
)
_ALWAYS_IN_BINS = (ONTAD, TADBIT)
_CLOSEST_CALLS = 200
"""Base pairs. Calls that typically start closer together than this are in bin numbers."""
_PEAK_LENGTH, _LONGEST_BIN = 10_000, 250_000


class ListedCalls(NamedTuple):
    table: pd.DataFrame
    """`chrom`, `start` and `end`, then the file's other columns, with any warnings."""
    format: str
    holds: str | None
    """`domains` or `boundaries`, if the format or the file's address says which."""
    looks_like: str
    """The same, judged from the rows."""
    placed: bool = False
    """Whether it took options to place them."""


def read_calls(source: TableSource, options: Mapping[str, Any]) -> ListedCalls:
    """Read calls. The options `resolution`, `chrom` and `first_bin` place those that are in bin numbers.

    For one file among several, `FILE::25kb` stands for `resolution`, and `FILE::domains` says what its rows are.
    """
    holds = None
    if not isinstance(source, pd.DataFrame) and str(source).endswith(("::domains", "::boundaries")):
        source, _, holds = str(source).rpartition("::")
    table, found, part = read_as(FORMATS, source, EXPECTED)
    name = describe(source).removesuffix(f"::{part}")
    stated, chrom, first_bin = part[:1].isalpha(), options.get("chrom"), options.get("first_bin")
    resolution = part if part[:1].isdigit() else options.get("resolution")
    if table.empty:
        return ListedCalls(table, found.name, holds, "domains")
    taken_as_is = stated and found is not ARMATUS
    in_base_pairs = taken_as_is or (isinstance(source, pd.DataFrame) and resolution is None)
    in_bins = found in _ALWAYS_IN_BINS or (not in_base_pairs and _look_like_bins(table))
    if in_bins and resolution is None:
        needs = "-r" + " and --chrom" * bool((table["chrom"] == "").any() and not chrom) + f", or as in {name}::25kb"
        plain = "" if found in _ALWAYS_IN_BINS else f" If they are base pairs, give the file as {name}::bed."
        raise InputError(f"{name} holds bin numbers, not base pairs; give the size of its bins with {needs}.{plain}")
    if in_bins and resolution is not None:
        table = _in_base_pairs(table, parse_size(resolution), 0 if found in _ALWAYS_IN_BINS else first_bin or 0, name)
    elif not (taken_as_is or _look_like_bins(table)):
        table = _counted_from_zero(table, name)
    if unnamed := bool((table["chrom"] == "").any()):
        table = table.assign(chrom=table["chrom"].replace("", chrom or _implied_chrom(name, options.get("region"))))
    if found in (ANCHORS, ARROWHEAD):
        if "anchor" in table and holds == "domains":
            raise InputError(f"{name} lists pairs of loci, such as loops, not domains; leave out ::domains.")
        holds = holds or ("boundaries" if "anchor" in table else "domains")
    holds = holds or _HOLDS.get(found.name)
    return ListedCalls(table, found.name, holds, holds or _what_they_look_like(table), in_bins or unnamed)


def _implied_chrom(name: str, region: str | Sequence[str] | None) -> str:
    """The one chromosome of a file's name, or else of the regions to work on."""
    regions = [region] if isinstance(region, str) else region or ()
    for named in (chroms_in_name(Path(name).name), list({str(each).partition(":")[0] for each in regions})):
        if len(named) == 1:
            return named[0]
    raise InputError(
        f"{name} does not state its chromosome; put it in the file's name, or give --chrom or, with a map of several "
        "chromosomes, --region."
    )


def are_bins_of_a_track(table: pd.DataFrame) -> bool:
    """Whether many rows adjoin and are of one length, with a value for each."""
    lengths, has_values = (
        table["end"] - table["start"],
        any(numbers_if_all(table[name]).dtype == float for name in table.columns[3:4]),
    )
    return (
        has_values
        and len(table) >= 20
        and min((lengths == lengths.median()).mean(), _neighbours(table, 0) / len(table)) >= 0.9
    )


def _look_like_bins(table: pd.DataFrame) -> bool:
    starts = table[["chrom", "start"]].drop_duplicates().sort_values("start")
    steps = starts["start"] - starts.groupby("chrom")["start"].shift(fill_value=0)
    return bool(
        max(steps.median(), (table["end"] - table["start"]).median()) < _CLOSEST_CALLS and table["end"].max() < 10**6
    )


def _neighbours(table: pd.DataFrame, apart: int) -> int:
    """How many rows start so far after the end of another."""
    starts = pd.MultiIndex.from_arrays([table["chrom"], table["start"] - apart])
    return int(starts.isin(pd.MultiIndex.from_frame(table[["chrom", "end"]][table["end"] > table["start"]])).sum())


def _in_base_pairs(table: pd.DataFrame, size: int, first_bin: int, name: str) -> pd.DataFrame:
    """Where one domain ends a bin before the next starts, the last bin is part of the domain."""
    last_included = _neighbours(table, 1) > _neighbours(table, 0) or (table["end"] == table["start"]).all()
    if table["start"].min() < first_bin or not 0 < (int(table["end"].max()) + 1) * size <= MAX_POSITION:
        raise InputError(f"{name} has bins outside any chromosome; check -r and --first-bin.")
    log.info("%s holds bin numbers, which are taken to be of %s.", name, format_size(size))
    return table.assign(
        start=(table["start"] - first_bin) * size, end=(table["end"] + last_included - first_bin) * size
    )


def _counted_from_zero(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Mend starts that count from 1, as R writes them, and ends that are the last base, so that neighbours meet."""
    start, end = table["start"], table["end"]
    is_inner = end < end.groupby(table["chrom"]).transform("max")  # The last may be the chromosome's end.
    if ((start % 100 == 0) & ((end % 100 == 99) | ~is_inner)).all() and (end % 100 == 99).any():
        log.info("The ends in %s are each domain's last base, so 1 is added to them.", name)
        return table.assign(end=end + (end % 100 == 99))
    round_from_one = (
        ((start % 100 == 1) | (start == 0)).all() and (start > 0).any() and ((end % 100 <= 1) | ~is_inner).all()
    )
    if round_from_one or (not _neighbours(table, 0) and 2 * _neighbours(table, 1) >= len(table)):
        log.info("The starts in %s count from 1, so 1 is taken from them.", name)
        return table.assign(
            start=np.maximum(start - 1, 0), end=end - (round_from_one & (end % 100 == 1) & (end > start))
        )
    return table


def _what_they_look_like(table: pd.DataFrame) -> str:
    """Domains touch, nest or lie close, however small. Boundaries stand apart, and are short or of one length.

    Boundaries that are pooled from many samples may touch, but are one bin long and leave much of the genome free.
    """
    if "position" in table:
        return "boundaries"
    table = table.drop_duplicates(["chrom", "start", "end"]).sort_values(["start", "end"])
    lengths = table["end"] - table["start"]
    gaps = (table["start"] - table.groupby("chrom")["end"].cummax().groupby(table["chrom"]).shift()).dropna()
    alike = len(table) > 1 and (lengths == lengths.median()).mean() >= 0.9
    stand_apart = gaps.empty or gaps.quantile(0.4) > (0 if lengths.median() > _PEAK_LENGTH else lengths.median() / 2)
    are_pooled = alike and lengths.median() <= min(_LONGEST_BIN, 2 * gaps.clip(0).mean())
    return "boundaries" if are_pooled or (stand_apart and (alike or lengths.median() <= _PEAK_LENGTH)) else "domains"
