"""Lists of contacts in text: pairs, Juicer's, Dip-C's, five columns, triplets and bedGraph2."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.fields import ANY_SEPARATOR, HEAD_FIELDS, Preview, Row
from tadloom.io.limits import MAX_BINS, MAX_POSITION, unusable_counts, why_unusable
from tadloom.io.maps.bins import (
    BinGrid,
    grid_of_intervals,
    grid_of_positions,
    in_natural_order,
    read_bin_table,
    size_for_uneven,
    uneven_bins,
)
from tadloom.io.maps.contact_map import ContactMap, Pixels, stored_resolution
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.spool import CELLS_AT_ONCE, SpoolWriter
from tadloom.io.numbers import chrom_name, is_value, plain_number
from tadloom.io.tables import find_column, locate, numbers, numbers_in, positions, refuse

log = logging.getLogger(__name__)


_COLUMN_NAMES = {
    "chrom1": ("chrom1", "chr1"),
    "chrom2": ("chrom2", "chr2"),
    "pos1": ("pos1", "start1", "bin1_id", "bin1", "region1"),
    "pos2": ("pos2", "start2", "bin2_id", "bin2", "region2"),
    "end1": ("end1",),
    "end2": ("end2",),
    "value": ("count", "counts", "IF", "value", "contacts", "balanced"),
    "type": ("pair_type",),
}
_ENDS = {"chrom1", "pos1", "chrom2", "pos2"}
_NAMED = {
    "bedgraph2": {*_ENDS, "end1", "end2", "value"},
    "contacts": {*_ENDS, "value"},
    "triplets": {"pos1", "pos2", "value"},
}


class ListLayout(NamedTuple):
    preview: Preview
    columns: dict[str, int]
    """The field that holds each of chrom1, pos1, end1, chrom2, pos2, end2, value and so on, where present."""
    width: int
    rows: list[Row]
    """The preview's contacts, without titles and column names."""

    def texts(self, role: str) -> list[str]:
        return [row.fields[at] if (at := self.columns[role]) < len(row.fields) else "" for row in self.rows]

    def numbers(self, role: str) -> np.ndarray:
        return numbers_in(pd.Series(self.texts(role), dtype=str), whole=True)[0]

    def blocks(self) -> Iterator[pd.DataFrame]:
        """All contacts, as a column for each role, indexed by line."""
        if isinstance(source := self.preview.source, pd.DataFrame):
            table = source.iloc[:, list(self.columns.values())].set_axis(list(self.columns), axis=1)
            yield from (table.iloc[at : at + CELLS_AT_ONCE] for at in range(0, len(table), CELLS_AT_ONCE))
            return
        for fields in self.preview.pieces(self.rows[0].line):
            widths = fields.widths
            if widths.max() > self.width:  # Empty fields at a row's end do not count.
                widths = np.maximum(fields.filled_widths(), np.minimum(widths, self.width))
            if (odd := (widths <= max(self.columns.values())) | (widths > self.width)).any():
                why = f"{widths[odd][0]} fields where the other rows have {self.width}; mend the line"
                refuse(source, fields.lines, odd, f"{why}, or copy the file again if it was cut short.")
            yield pd.DataFrame({role: fields.column(at) for role, at in self.columns.items()})


class ListShapes(NamedTuple):
    """The rows of one format."""

    name: str
    shapes: Mapping[str, str]
    """The roles of a row's fields, by a pattern of their `Row.kinds`, in which c is a chromosome and v a value."""

    def fitted(self, preview: Preview) -> ListLayout | None:
        """The layout that a header declares, or that every row has."""
        if declared := _declared(preview):
            return declared[1] if declared[0] == self.name else None
        candidates = () if _is_square(preview) else self._candidates(preview)
        return next((layout for fits, layout in candidates if fits == len(layout.rows)), None)

    def layout(self, preview: Preview) -> ListLayout:
        """That, or else the layout of the most rows, by which the others are then refused."""
        best = max(self._candidates(preview), key=lambda candidate: candidate[0], default=(0, None))[1]
        if (layout := self.fitted(preview) or best) is None:
            raise InputError(f"{preview.source} has no rows of contacts in the format {self.name}; check --format.")
        return layout

    def _candidates(self, preview: Preview) -> Iterator[tuple[int, ListLayout]]:
        shift = _has_row_names(preview.rows)
        for pattern, roles in self.shapes.items():
            regex = re.compile("." * shift + pattern.replace("c", "[tn]").replace("v", "[ne]") + "e*")
            columns = {role: at + shift for at, role in enumerate(roles.split()) if role != "-"}
            if rows := _below_heading(preview.rows, columns):
                fitting = [row for row in rows if regex.fullmatch(row.kinds)]
                width = max(shift + len(roles.split()), *(len(row.fields) for row in fitting or rows))
                yield len(fitting), ListLayout(preview, columns, width, rows)


def _declared(preview: Preview) -> tuple[str, ListLayout] | None:
    """The format and layout of a pairs file's `#columns:`, or of a header with the usual names, in any order."""
    for words in header_values(preview, "columns"):
        if (roles := _roles(words)).keys() >= _ENDS and (rows := _below_heading(preview.rows, roles)):
            width = max(len(row.fields) for row in rows)
            columns = {role: at for role, at in roles.items() if at < width and not role.startswith("end")}
            if columns.keys() >= _ENDS:
                return "pairs", ListLayout(preview, columns, width, rows)
    for at, header in enumerate(preview.rows[:-1][:5]):
        roles, rows = _roles(header.fields) if header.width <= HEAD_FIELDS else {}, preview.rows[at + 1 :]
        name = next((name for name, needed in _NAMED.items() if needed == roles.keys()), None)
        if roles.keys() - {"type"} == _ENDS and find_column(header.fields, "readID", "strand1", "pair_type"):
            name = "pairs"
        if name and not (name == "triplets" and find_column(header.fields, "chrom", "chr", "chromosome")):
            shift = int(all(len(row.fields) > len(header.fields) for row in rows[:3]))  # R's row names
            columns = {role: place + shift for role, place in roles.items()}
            return name, ListLayout(preview, columns, len(header.fields) + shift, rows)
    return None


def header_values(preview: Preview, key: str) -> Iterator[list[str]]:
    """The words of each `#key: ...` line."""
    matches = (re.match(rf'(?i)[ "]*# *{key} *:(.*)', row.text) for row in preview.comments)
    return (re.findall(r'[^\s,;"]+', match[1]) for match in matches if match)


def _roles(names: Sequence[str]) -> dict[str, int]:
    found = {role: find_column(names, *spellings) for role, spellings in _COLUMN_NAMES.items()}
    return {role: names.index(name) for role, name in found.items() if name is not None}


def _is_square(preview: Preview) -> bool:
    """A small dense matrix: as many rows as a square needs, and only numbers beyond the first field."""
    kinds = [row.kinds.rstrip("e") for row in preview.rows if row.kinds.count("n") > 1 and not _numbers_columns(row)]
    is_square = all(len(each) > 3 and len(each) - len(kinds) in (0, 1) and set(each[1:]) == {"n"} for each in kinds)
    return preview.complete and is_square


def _numbers_columns(row: Row) -> bool:
    """The header that pandas writes for unnamed columns. Over triplets, `0 1 2` is a contact."""
    names = [text for text in row.fields if text]
    return len(row.fields) > 3 and names == list(map(str, range(len(names))))


def _has_row_names(rows: Sequence[Row]) -> bool:
    """Whether R or pandas has put an unnamed column first: the header is one name short, and that column counts up."""
    for at, header in enumerate(rows[:-1]):
        if "n" not in header.kinds or _numbers_columns(header) or header.fields == ["0", "1", "2"]:
            firsts = [row.fields[0] for row in rows[at + 1 :]]
            counts_up = all(text.isdecimal() for text in firsts) and len(set(firsts)) == len(firsts)
            if counts_up and sum(map(bool, header.fields)) == len(rows[-1].fields) - 1 >= 3:
                return True
    return False


def _below_heading(rows: list[Row], columns: Mapping[str, int]) -> list[Row]:
    """Leave out titles and column names. A row that could be a faulty contact stays, and is then refused."""
    for at, row in enumerate(rows):
        kinds, is_wide = row.kinds, len(row.fields) > max(columns.values())
        has_position = any(kinds[columns[role] :].startswith("n") for role in ("pos1", "pos2"))
        is_contact = kinds.count("n") >= max(kinds.count("t"), 2) or (
            has_position and len(row.fields) == len(rows[-1].fields) and (kinds.count("n") > 1 or "s" in kinds)
        )
        numbers_them = _numbers_columns(row) or (row.fields == ["0", "1", "2"] and not is_wide)
        if is_contact and not numbers_them:
            return rows[at:]
    return []


_SMALLEST_BIN = 10
"""Positions on a finer grid than this are bin numbers."""


def parsed_blocks(layout: ListLayout, given: MapInput) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """The first block, from which the grid is learnt, and all blocks. Positions and values are checked numbers."""
    source = layout.preview.source

    def parsed(block: pd.DataFrame) -> pd.DataFrame:
        block = block.assign(**{role: positions(block[role], source) for role in block if role[:3] in ("pos", "end")})
        if "value" in block:
            block["value"] = values = numbers(block["value"], source)
            refuse(source, block.index, unusable_counts(values), lambda row: why_unusable(values[row]))
        return block

    blocks = map(parsed, layout.blocks())
    if (first := next(blocks, None)) is None:
        raise InputError(f"{given} holds no contacts; check the step that wrote it.")
    return first, chain([first], blocks)


class ListCollector:
    """Gathers the binned rows of a list into a map."""

    def __init__(self, given: MapInput, layout: ListLayout, resolution: int, *, repeats_add_up: bool = False) -> None:
        stored_resolution([resolution], given.resolution, given)
        self.source, self.resolution = layout.preview.source, resolution
        stated = (words for words in header_values(layout.preview, "chromsize") if len(words) == 2)
        self._stated = {name: int(size) for name, size in stated if re.fullmatch("[0-9]{1,10}", size) and int(size)}
        self._assembly = " ".join(next(header_values(layout.preview, "genome_assembly"), []))
        self._codes = {name: code for code, name in enumerate(self._stated)}
        self._last_bins = np.zeros(0, dtype=np.int64)
        self._spool = SpoolWriter(given, repeats_add_up=repeats_add_up)

    def add(self, block: pd.DataFrame, bins1: np.ndarray, bins2: np.ndarray) -> None:
        """A row without a value is one contact."""
        chrom1, chrom2 = self._number(block["chrom1"], bins1), self._number(block["chrom2"], bins2)
        values = block["value"].to_numpy() if "value" in block else np.ones(len(block), dtype=np.int32)
        self._spool.add(chrom1, chrom2, Pixels(bins1, bins2, values))

    def finish(self, used: Mapping[str, Any] = {}) -> ContactMap:
        source = self._spool.finish(list(self._codes), self.resolution)
        reached = zip(self._codes, ((self._last_bins + 1) * self.resolution).tolist(), strict=False)
        unstated = in_natural_order({name: size for name, size in reached if name not in self._stated})
        sizes = self._stated | unstated
        return ContactMap(source, self.resolution, sizes, self._assembly, not unstated, dict(used))

    def _number(self, chroms: pd.Series, bins: np.ndarray) -> np.ndarray:
        """The chromosomes' numbers, once the bins are known to lie on them."""
        local, found = pd.factorize(chroms)
        names = [chrom_name(str(name)) for name in found.tolist()]
        is_missing = np.array([*(not name for name in names), True])[local]
        refuse(self.source, chroms.index, is_missing, "a chromosome is missing.")
        ends = np.array([self._stated.get(name, MAX_POSITION) for name in names], dtype=np.int64)
        beyond = bins >= np.minimum(-(-ends // self.resolution), MAX_BINS)[local]
        refuse(self.source, chroms.index, beyond, lambda row: self._beyond(names[local[row]], int(bins[row])))
        codes = np.array([self._codes.setdefault(name, len(self._codes)) for name in names], dtype=np.int32)[local]
        self._last_bins = np.pad(self._last_bins, (0, len(self._codes) - len(self._last_bins)))
        np.maximum.at(self._last_bins, codes, bins)
        return codes

    def _beyond(self, chrom: str, number: int) -> str:
        where = f"bin {number:,} of {format_size(self.resolution)} lies beyond"
        if number * self.resolution >= self._stated.get(chrom, np.inf):
            return f"{where} the end of {chrom}, at {self._stated[chrom]:,}; check the position and the assembly."
        return f"{where} the limit of {MAX_BINS:,} bins and {MAX_POSITION:,} bp; check the position and the bin size."


def read_counts(given: MapInput, layout: ListLayout) -> ContactMap:
    """Counts at the positions or the numbers of bins."""
    first, blocks = parsed_blocks(layout, given)
    ends = first[["pos1", "pos2"]].to_numpy()
    grid, unnamed = grid_of_positions(ends), "chrom1" not in first
    numbered = ends.max() <= MAX_BINS if grid is None else grid.size < _SMALLEST_BIN
    hint = ", or for a HiC-Pro matrix its table of bins with --bins" if numbered and unnamed else ""
    given.need(chrom=unnamed, resolution=numbered or grid is None, hint=hint)
    used: dict[str, Any] = {"chrom": given.options["chrom"]} if unnamed else {}
    if numbered and given.options.get("first_bin") is not None:
        used["first_bin"] = given.options["first_bin"]
    if numbered or grid is None:
        grid = BinGrid(given.resolution or 1, 0)
    collector, lowest = ListCollector(given, layout, grid.size), MAX_POSITION
    for block in blocks:
        if unnamed and given.locus:
            chrom = pd.Categorical.from_codes(np.zeros(len(block), dtype=np.int8), [given.locus.chrom])
            block = block.assign(chrom1=chrom, chrom2=chrom)
        ends = block[["pos1", "pos2"]].to_numpy()
        lowest = min(lowest, ends.min())
        if numbered:
            bins = ends - used.get("first_bin", 0)
            refuse(
                collector.source, block.index, (bins < 0).any(axis=1), "there is a bin 0, so leave out --first-bin 1."
            )
        else:
            bins, why = ends // grid.size, f"a position is off the file's grid of {format_size(grid.size)}"
            refuse(collector.source, block.index, grid.misses(ends).any(axis=1), f"{why}; correct or remove the line.")
        collector.add(block, *bins.T)
    if numbered and lowest > 0 and "first_bin" not in used:
        used["first_bin"] = 0
        doubt = "has bin numbers but no bin 0. They are taken to count from 0; say which with --first-bin 0 or 1."
        return collector.finish(used).warned(f"{given} {doubt}")
    return collector.finish(used)


def read_pairs(given: MapInput, layout: ListLayout) -> ContactMap:
    """Single contacts, perhaps with a weight, at positions that count from 1. Those that are marked are left out."""
    first, blocks = parsed_blocks(layout, given)
    distinct = np.unique(first[["pos1", "pos2"]].to_numpy())
    # Some pipelines write pairs that are already binned, at the starts of their bins.
    step = int(np.gcd.reduce(distinct)) if len(distinct) >= 10 else 1
    binned = step % 100 == 0 and 2 * np.median(np.diff(distinct)) <= 3 * step
    if (size := given.resolution or (step if binned else None)) is None:
        raise InputError(f"{given} lists single contacts; give the size to bin them at with -r/--resolution.")
    if binned and step >= 1000:
        stored_resolution([step], size, given)
    collector, unmapped, duplicates = ListCollector(given, layout, size, repeats_add_up=True), 0, 0
    for block in blocks:
        lost = ((block["chrom1"] == "!") | (block["chrom2"] == "!")).to_numpy()
        again = (block["type"] == "DD").to_numpy() & ~lost if "type" in block else np.zeros(len(block), dtype=bool)
        unmapped, duplicates = unmapped + int(lost.sum()), duplicates + int(again.sum())
        block = block[~(lost | again)] if lost.any() or again.any() else block
        collector.add(block, *(np.maximum(block[end].to_numpy() - (not binned), 0) // size for end in ("pos1", "pos2")))
    if unmapped or duplicates:
        log.info("Left out of %s: %s unmapped pairs and %s duplicates.", given, f"{unmapped:,}", f"{duplicates:,}")
    return collector.finish()


_PAIRS_ROWS = ListShapes(
    "pairs",
    {
        ".cncnsst.*": "- chrom1 pos1 chrom2 pos2 - - type",
        ".cncnss.*": "- chrom1 pos1 chrom2 pos2",
        ".cnscns.*": "- chrom1 pos1 - chrom2 pos2",
        "[ts]cncn": "- chrom1 pos1 chrom2 pos2",
        "cncn": "chrom1 pos1 chrom2 pos2",
    },
)


def _is_pairs(given: MapInput) -> bool:
    """Without strands or a header, only a chromosome's name tells pairs from other columns of numbers."""
    if (layout := _PAIRS_ROWS.fitted(given.preview)) is None:
        return False
    return (
        layout.width > 5
        or any(header_values(given.preview, "columns"))
        or not all(map(is_value, layout.texts("chrom1")))
    )


PAIRS = MapFormat("pairs", _is_pairs, lambda given: read_pairs(given, _PAIRS_ROWS.layout(given.preview)))


_KINDS, _ROLES = 2 * "[ns]cnn", "strand1 chrom1 pos1 - strand2 chrom2 pos2 -"
_JUICER_ROWS = ListShapes(
    "juicer",
    {
        _KINDS: _ROLES,
        _KINDS + "n": _ROLES + " value",
        "." + _KINDS + "nn": "- " + _ROLES,
        _KINDS + "n[ts][ts]n.*": _ROLES,
    },
)
_STRANDS = range(-1, 4096)
"""Juicer writes SAM's flags, and takes any but 0 for the reverse strand."""


def _is_juicer(given: MapInput) -> bool:
    if (layout := _JUICER_ROWS.fitted(given.preview)) is None:
        return False
    strands = {*layout.texts("strand1"), *layout.texts("strand2")} - {"+", "-"}
    return all(plain_number(text) in _STRANDS for text in strands)


JUICER = MapFormat("juicer", _is_juicer, lambda given: read_pairs(given, _JUICER_ROWS.layout(given.preview)))


_DIPC_ROWS = ListShapes("dip-c", {"cn[ns]cn[ns]": "chrom1 pos1 - chrom2 pos2 -"})
_LEG = r'[^\s,;"]{1,200},\d+,[01.]'


def _is_dipc(given: MapInput) -> bool:
    has_legs = any(re.match(rf'[\s"]*{_LEG}[\s,;"]+{_LEG}[\s,;"]*$', row.text) for row in given.preview.rows)
    return has_legs and _DIPC_ROWS.fitted(Preview.of(given.file, ANY_SEPARATOR)) is not None


DIP_C = MapFormat(
    "dip-c",
    _is_dipc,
    lambda given: read_pairs(given, _DIPC_ROWS.layout(Preview.of(given.file, ANY_SEPARATOR))),
    special_case_of=("contacts",),  # Its rows have five fields if only their commas divide them.
)


_CONTACTS_ROWS = ListShapes("contacts", {"cncnv": "chrom1 pos1 chrom2 pos2 value"})

CONTACTS = MapFormat(
    "contacts",
    lambda given: (layout := _CONTACTS_ROWS.fitted(given.preview)) and any(layout.texts("value")),
    lambda given: read_counts(given, _CONTACTS_ROWS.layout(given.preview)),
)


_TRIPLETS_ROWS = ListShapes("triplets", {"nnv": "pos1 pos2 value"})


def _read_hic_pro(given: MapInput) -> ContactMap:
    bins, ids = read_bin_table(given)

    def cells() -> Iterator[Pixels]:
        for block in parsed_blocks(_TRIPLETS_ROWS.layout(given.preview), given)[1]:
            row, col = ids.get_indexer(block["pos1"]), ids.get_indexer(block["pos2"])
            if len(unknown := block["pos1"].where(row < 0, block["pos2"])[(row < 0) | (col < 0)]):
                why = f"the bin {unknown.iloc[0]} is not in --bins; give the table made with this matrix."
                refuse(given.preview.source, unknown.index, True, why)
            yield Pixels(row, col, block["value"].to_numpy())

    return bins.store(cells(), given, str)


TRIPLETS = MapFormat(
    "triplets",
    lambda given: given.options.get("bins") is None and _TRIPLETS_ROWS.fitted(given.preview),
    lambda given: read_counts(given, _TRIPLETS_ROWS.layout(given.preview)),
)
HIC_PRO = MapFormat(
    "hic-pro",
    lambda given: given.options.get("bins") is not None and _TRIPLETS_ROWS.fitted(given.preview),
    _read_hic_pro,
)


_BEDGRAPH2_ROWS = ListShapes("bedgraph2", {"cnncnnvv?": "chrom1 pos1 end1 chrom2 pos2 end2 value -"})


def _is_bedgraph2(given: MapInput) -> bool:
    layout = _BEDGRAPH2_ROWS.fitted(given.preview)
    return layout is not None and all(
        np.median(layout.numbers(f"end{n}") - layout.numbers(f"pos{n}")) > 30 for n in "12"
    )


def _read(given: MapInput) -> ContactMap:
    layout = _BEDGRAPH2_ROWS.layout(given.preview)
    try:
        return _read_even(given, layout)
    except _UnevenBins as found:
        size, warnings = size_for_uneven(given, *found.args)
    return _read_fragments(given, layout, size).warned(*warnings)


class _UnevenBins(Exception):
    """Holds the lengths of some bins, and the place of the first that is off the grid."""


def _read_even(given: MapInput, layout: ListLayout) -> ContactMap:
    first, blocks = parsed_blocks(layout, given)
    grid = grid_of_intervals(first[["pos1", "pos2"]].to_numpy(), first[["end1", "end2"]].to_numpy())
    collector, short_ends = None, dict[str, int]()
    for block in blocks:
        starts, ends = block[["pos1", "pos2"]].to_numpy(), block[["end1", "end2"]].to_numpy()
        refuse(layout.preview.source, block.index, (ends < starts).any(axis=1), "a bin ends before it starts.")
        if (uneven := uneven_bins(grid, starts, ends, np.array(True)).any(axis=1)).any():
            raise _UnevenBins(ends - starts, locate(layout.preview.source, block.index[uneven.argmax()]))
        for side, short in enumerate((ends - starts < grid.size - 1).T):
            for chrom, end in set(zip(block[f"chrom{side + 1}"][short], ends[short, side].tolist(), strict=True)):
                short_ends[str(chrom)] = min(end, short_ends.get(str(chrom), end))
        collector = collector or ListCollector(given, layout, grid.size)
        collector.add(block, *(starts // grid.size).T)
    assert collector
    opened = collector.finish()
    if any(end <= opened.chromsizes[chrom] - grid.size for chrom, end in short_ends.items()):
        raise _UnevenBins(ends - starts, str(given))  # Only a chromosome's last bin may be short.
    return replace(opened, chromsizes=opened.chromsizes | short_ends)


def _read_fragments(given: MapInput, layout: ListLayout, size: int) -> ContactMap:
    collector, sides = ListCollector(given, layout, size, repeats_add_up=True), set()
    for block in parsed_blocks(layout, given)[1]:
        within = block[block["chrom1"] == block["chrom2"]]
        sides |= set(np.unique(np.sign(within["pos2"] - within["pos1"])))
        collector.add(block, *((block[f"pos{n}"] + block[f"end{n}"]).to_numpy() // 2 // size for n in "12"))
    if sides >= {-1, 1}:
        raise InputError(f"{given} has bins of unequal size in both triangles; keep only the upper triangle.")
    return collector.finish()


BEDGRAPH2 = MapFormat("bedgraph2", _is_bedgraph2, _read)
