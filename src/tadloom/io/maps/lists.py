"""Lists of contacts in text or a DataFrame: pairs, Juicer's, Dip-C's, five columns, triplets and bedGraph2.

A header's names, or else the kinds of the first rows' fields, give each column its role. Every row is then checked,
put in its pair of bins and spooled.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.genome import format_size, in_natural_order
from tadloom.io.fields import ANY_SEPARATOR, HEAD_FIELDS, Preview, Row
from tadloom.io.limits import MAX_BINS, MAX_POSITION, unusable_counts, why_unusable
from tadloom.io.maps.bins import BinGrid, check_fit, read_bin_table, size_for_uneven
from tadloom.io.maps.contact_map import ContactMap, Pixels, stored_resolution
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.spool import CELLS_AT_ONCE, SpoolWriter
from tadloom.io.numbers import chrom_name
from tadloom.io.tables import find_column, locate, numbers, numbers_in, positions, refuse

log = logging.getLogger(__name__)

_JUICER = "strand1 chrom1 pos1 - strand2 chrom2 pos2 -"
_SHAPES = (
    ("triplets hic-pro", "nnv", "pos1 pos2 value"),
    ("bedgraph2", "cnncnnvv?", "chrom1 pos1 end1 chrom2 pos2 end2 value -"),
    ("contacts pairs juicer", "cncnv", "chrom1 pos1 chrom2 pos2 value"),
    ("pairs", ".cncnsst.*", "- chrom1 pos1 chrom2 pos2 - - type"),
    ("pairs", ".cncnss.*", "- chrom1 pos1 chrom2 pos2"),
    ("pairs", ".cnscns.*", "- chrom1 pos1 - chrom2 pos2"),
    ("pairs", "[ts]cncn", "- chrom1 pos1 chrom2 pos2"),
    ("pairs juicer", "cncn", "chrom1 pos1 chrom2 pos2"),
    ("juicer", "[ns]cnn[ns]cnn", _JUICER),
    ("juicer", "[ns]cnn[ns]cnnn", f"{_JUICER} value"),
    ("juicer", ".[ns]cnn[ns]cnnnn", f"- {_JUICER} - -"),
    ("juicer", "[ns]cnn[ns]cnnn[ts][ts]n.*", _JUICER),
    ("dip-c", "cn[ns]cn[ns]", "chrom1 pos1 - chrom2 pos2 -"),
)
"""The formats that have such rows, the likeliest first; a pattern of the `Row.kinds`, in which c is a chromosome and v
a value; and the role of each field."""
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
    "triplets hic-pro": {"pos1", "pos2", "value"},
}
_DIP_C_ROW = re.compile(r'[\s"]*([^\s,;"]{1,200},\d+,[01.]([\s,;"]+|$)){2}$')
_SMALLEST_BIN = 10
"""Positions on a finer grid than this are bin numbers, or are not binned."""


class ListLayout(NamedTuple):
    formats: list[str]
    preview: Preview
    columns: dict[str, int]
    """The field that holds each role."""
    width: int | None
    """The most fields that a row may have. Pairs may go on with any tags."""
    rows: list[Row]
    """The preview's contacts, without titles and column names."""
    misfits: float = 0
    """The share of them that have other kinds of fields."""

    def numbers(self, role: str) -> np.ndarray:
        texts = ["".join(row.fields[self.columns[role] :][:1]) for row in self.rows]
        return numbers_in(pd.Series(texts, dtype=str), whole=True)[0]


def declared_layout(preview: Preview) -> ListLayout | None:
    """That of a pairs file's `#columns:`, or of a header with the usual names, in any order."""
    for words in _header_values(preview, "columns"):
        width = max((len(row.fields) for row in preview.rows), default=0)
        columns = {role: at for role, at in _roles(words).items() if at < width and not role.startswith("end")}
        if columns.keys() >= _ENDS and (rows := _below_heading(preview.rows, columns)):
            return ListLayout(["pairs"], preview, columns, None, rows)
    for at, header in enumerate(preview.rows[:-1][:5]):
        roles, rows = _roles(header.fields) if header.width <= HEAD_FIELDS else {}, preview.rows[at + 1 :]
        names = next((names for names, needed in _NAMED.items() if needed == roles.keys()), None)
        if roles.keys() - {"type"} == _ENDS and find_column(header.fields, "readID", "strand1", "pair_type"):
            names = "pairs"
        if names and ("chrom1" in roles or not find_column(header.fields, "chrom", "chr", "chromosome")):
            shift = int(all(len(row.fields) > len(header.fields) for row in rows[:3]))  # R writes row names first.
            columns = {role: place + shift for role, place in roles.items()}
            return ListLayout(names.split(), preview, columns, len(header.fields) + shift, rows)
    return None


def likely_layouts(preview: Preview) -> list[ListLayout]:
    """The plausible layouts that the most rows have. The reader names the line of any other row."""
    is_dip_c = any(_DIP_C_ROW.match(row.text) for row in preview.rows)
    found = [each for each in _layouts(preview, is_dip_c) if each.misfits < 0.5 and _is_plausible(each)]
    return [each for each in found if each.misfits == min(other.misfits for other in found)]


def _layouts(preview: Preview, is_dip_c: bool) -> Iterator[ListLayout]:
    if is_dip_c and preview.separator:
        preview = Preview.of(preview.source, ANY_SEPARATOR)
    shift = _has_row_names(preview.rows)
    for formats, kinds, roles in _SHAPES:
        columns = {role: at + shift for at, role in enumerate(roles.split()) if role != "-"}
        if (formats == "dip-c") == is_dip_c and (rows := _below_heading(preview.rows, columns)):
            pattern = re.compile("." * shift + kinds.replace("c", "[tn]").replace("v", "[ne]") + "e*")
            misfits = sum(not pattern.fullmatch(row.kinds) for row in rows) / len(rows)
            width = None if kinds.endswith("*") else shift + len(roles.split())
            yield ListLayout(formats.split(), preview, columns, width, rows, misfits)


def _is_plausible(layout: ListLayout) -> bool:
    """Columns of numbers alone are told apart by their sizes."""
    roles, sizes = layout.columns, layout.numbers
    if "value" in roles and not any(len(row.fields) > roles["value"] for row in layout.rows):
        return False
    if "end1" in roles:
        return all(np.median(np.nan_to_num(sizes(f"end{n}") - sizes(f"pos{n}"))) > 30 for n in "12")
    if "strand1" in roles:  # Juicer writes SAM's flags.
        return all(np.isin(np.nan_to_num(sizes(f"strand{n}")), range(-1, 4096)).all() for n in "12")
    if layout.formats[0] == "contacts":  # A read's name and a numbered chromosome are not a chromosome and a position.
        return not np.isnan(sizes("chrom1")).all() or np.isnan(sizes("chrom2")).any()
    if layout.formats[0] == "pairs" and layout.width and not np.isnan(sizes("chrom1")).all():
        largest = {role: np.fmax(sizes(f"{role}1"), sizes(f"{role}2")) for role in ("chrom", "pos")}
        is_cis = np.mean(sizes("chrom1") == sizes("chrom2")) > 0.1
        return bool(is_cis and not (largest["chrom"] >= 1000).any() and (largest["pos"] >= 1000).any())
    return True


def _header_values(preview: Preview, key: str) -> Iterator[list[str]]:
    """The words of each `#key: ...` line."""
    matches = (re.match(rf'(?i)[ "]*# *{key} *:(.*)', row.text) for row in preview.comments)
    return (re.findall(r'[^\s,;"]+', match[1]) for match in matches if match)


def _roles(names: Sequence[str]) -> dict[str, int]:
    found = {role: find_column(names, *spellings) for role, spellings in _COLUMN_NAMES.items()}
    return {role: names.index(name) for role, name in found.items() if name is not None}


def _numbers_columns(row: Row) -> bool:
    """Whether this is the header that pandas writes for unnamed columns: 0, 1, 2 and so on."""
    names = list(filter(None, row.fields))
    return len(names) > 2 and names == list(map(str, range(len(names))))


def _has_row_names(rows: Sequence[Row]) -> bool:
    """Whether R or pandas has put an unnamed column first: the header is one name short, and that column counts up."""
    for at, header in enumerate(rows[:-1]):
        is_header = "n" not in header.kinds or _numbers_columns(header)
        if is_header and sum(map(bool, header.fields)) == len(rows[-1].fields) - 1 >= 3:
            firsts = [row.fields[0] for row in rows[at + 1 :]]
            return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
    return False


def _below_heading(rows: list[Row], columns: Mapping[str, int]) -> list[Row]:
    """Leave out titles and column names. A row that could be a faulty contact stays, and is then refused."""
    for at, row in enumerate(rows):
        kinds = row.kinds
        has_position = any(kinds[columns[role] :].startswith("n") for role in ("pos1", "pos2"))
        is_contact = kinds.count("n") >= max(kinds.count("t"), 2) or (
            has_position and len(row.fields) == len(rows[-1].fields) and (kinds.count("n") > 1 or "s" in kinds)
        )
        if is_contact and (not _numbers_columns(row) or len(row.fields) == 3 > max(columns.values())):
            return rows[at:]  # Over triplets, `0 1 2` is a contact.
    return []


def read_list(given: MapInput, name: str) -> ContactMap:
    """The map of a list in the format of this name. Its grid is learnt from the first block of rows."""
    if (layout := declared_layout(given.preview)) is None or name not in layout.formats:
        if not (layouts := [each for each in _layouts(given.preview, name == "dip-c") if name in each.formats]):
            raise InputError(f"{given} has no rows of contacts in the format {name}; check --format.")
        layout = min(layouts, key=lambda each: (each.misfits, not _is_plausible(each)))
    blocks = _blocks(layout, given)
    if (first := next(blocks, None)) is None:
        raise InputError(f"{given} holds no contacts; check the step that wrote it.")
    read = {"hic-pro": _read_bin_ids, "bedgraph2": _read_intervals, "triplets": _read_counts, "contacts": _read_counts}
    return read.get(name, _read_pairs)(given, first, chain([first], blocks))


def _blocks(layout: ListLayout, given: MapInput) -> Iterator[pd.DataFrame]:
    """All contacts, with a column for each role, indexed by line. Positions and values are checked numbers."""
    source, places, step = given.preview.source, list(layout.columns.values()), CELLS_AT_ONCE
    if isinstance(source, pd.DataFrame):
        pieces: Iterable[pd.DataFrame] = (source.iloc[at : at + step] for at in range(0, len(source), step))
    else:
        pieces = (_of_right_width(each, layout) for each in layout.preview.pieces(layout.rows[0].line, absent=None))
    for piece in pieces:
        if piece.shape[1] <= max(places):
            raise InputError(f"{given} has too few columns for the format {layout.formats[0]}; check --format.")
        block = piece.iloc[:, places].set_axis(list(layout.columns), axis=1)
        block = block.assign(
            **{role: positions(block[role], given.owner) for role in block if role[:3] in ("pos", "end")}
        )
        if "value" in block:
            block["value"] = values = numbers(block["value"], given.owner)
            if (unusable := unusable_counts(values)).any():
                refuse(given.owner, block.index, unusable, why_unusable(values[unusable][0]))
        yield block


def _of_right_width(piece: pd.DataFrame, layout: ListLayout) -> pd.DataFrame:
    """Empty fields at a row's end do not count."""
    last = max(layout.columns.values())
    odd = piece[last].isna().to_numpy() if last in piece else np.ones(len(piece), dtype=bool)
    for further in piece.columns[layout.width or piece.shape[1] :]:
        odd = odd | (piece[further].fillna("") != "").to_numpy()
    if odd.any():
        why = f"{piece[odd].iloc[0].count()} fields where {layout.width or last + 1} are expected; mend the line"
        refuse(layout.preview.source, piece.index, odd, f"{why}, or copy the file again if it was cut short.")
    return piece


class _Collector:
    """Gathers the binned rows of a list into a map."""

    def __init__(self, given: MapInput, size: int, *, repeats_add_up: bool = False) -> None:
        stored_resolution([size], given.resolution, given)
        self.given, self.size, self.spool = given, size, SpoolWriter(given, repeats_add_up=repeats_add_up)
        stated = (words for words in _header_values(given.preview, "chromsize") if len(words) == 2)
        self.stated = {name: int(size) for name, size in stated if re.fullmatch("[0-9]{1,10}", size) and int(size)}
        self.codes = {name: code for code, name in enumerate(self.stated)}
        self.reached = np.zeros(0, dtype=np.int64)

    def add(self, block: pd.DataFrame, bins: np.ndarray, ends: np.ndarray | None = None) -> None:
        """`bins` has a column for each side, and `ends` says where short bins end. A row without a value counts 1."""
        ends = (bins + 1) * self.size if ends is None else ends
        chrom1, chrom2 = (self._codes_of(block[f"chrom{n + 1}"], bins[:, n], ends[:, n]) for n in range(2))
        values = block["value"].to_numpy() if "value" in block else np.ones(len(block), dtype=np.int32)
        self.spool.add(chrom1, chrom2, Pixels(bins[:, 0], bins[:, 1], values))

    def finish(self) -> ContactMap:
        reached = zip(self.codes, self.reached.tolist(), strict=False)
        unstated = in_natural_order({name: size for name, size in reached if name not in self.stated})
        assembly = " ".join(next(_header_values(self.given.preview, "genome_assembly"), []))
        source = self.spool.finish(list(self.codes), self.size)
        return ContactMap(source, self.size, self.stated | unstated, assembly, not unstated)

    def _codes_of(self, chroms: pd.Series, bins: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The chromosomes' numbers, once the bins are known to lie on them."""
        local, found = pd.factorize(chroms)
        names = [chrom_name(str(name)) for name in found.tolist()]
        refuse(self.given.owner, chroms.index, np.array([*(not name for name in names), True])[local], "no chromosome.")
        lengths = np.array([self.stated.get(name, MAX_POSITION) for name in names], dtype=np.int64)
        if (beyond := bins >= np.minimum(-(-lengths // self.size), MAX_BINS)[local]).any():
            name, number = names[local[beyond][0]], int(bins[beyond][0])
            limit = f"the limit of {MAX_BINS:,} bins and {MAX_POSITION:,} bp; check the position and the bin size."
            if number * self.size >= self.stated.get(name, np.inf):
                limit = f"the end of {name}, at {self.stated[name]:,}; check the position and the assembly."
            refuse(
                self.given.owner,
                chroms.index,
                beyond,
                f"bin {number:,} of {format_size(self.size)} lies beyond {limit}",
            )
        codes = np.array([self.codes.setdefault(name, len(self.codes)) for name in names], dtype=np.int32)[local]
        self.reached = np.pad(self.reached, (0, len(self.codes) - len(self.reached)))
        np.maximum.at(self.reached, codes, ends)
        return codes


def _sides(block: pd.DataFrame, role: str = "pos") -> np.ndarray:
    return block[[f"{role}1", f"{role}2"]].to_numpy()


def _read_pairs(given: MapInput, first: pd.DataFrame, blocks: Iterable[pd.DataFrame]) -> ContactMap:
    """Single contacts, perhaps with a weight, at positions that count from 1. Those that are marked are left out."""
    distinct = np.unique(_sides(first))
    # Some pipelines write pairs that are already binned, at the starts of their bins.
    step = int(np.gcd.reduce(distinct)) if len(distinct) >= 10 else 1
    binned = step % 100 == 0 and 2 * np.median(np.diff(distinct)) <= 3 * step
    if (size := given.resolution or (step if binned else None)) is None:
        raise InputError(f"{given} lists single contacts; give the size to bin them at with -r/--resolution.")
    if binned and step >= 1000:
        stored_resolution([step], size, given)
    collector, unmapped, duplicates = _Collector(given, size, repeats_add_up=True), 0, 0
    for block in blocks:
        lost = ((block["chrom1"] == "!") | (block["chrom2"] == "!")).to_numpy()
        marked = lost | (block["type"] == "DD").to_numpy() if "type" in block else lost
        unmapped, duplicates = unmapped + int(lost.sum()), duplicates + int((marked & ~lost).sum())
        block = block[~marked] if marked.any() else block
        collector.add(block, np.maximum(_sides(block) - (not binned), 0) // size)
    if unmapped or duplicates:
        log.info("Left out of %s: %s unmapped pairs and %s duplicates.", given, f"{unmapped:,}", f"{duplicates:,}")
    return collector.finish()


def _read_counts(given: MapInput, first: pd.DataFrame, blocks: Iterable[pd.DataFrame]) -> ContactMap:
    """Counts at the positions or the numbers of bins."""
    ends, unnamed = _sides(first), "chrom1" not in first
    grid = BinGrid.of_positions(ends)
    numbered = ends.max() <= MAX_BINS if grid is None else grid.size < _SMALLEST_BIN
    # Most bins are in contact with their neighbours, but hardly any read lies within a few bases of its mate.
    if numbered and not unnamed and (np.ptp(ends, axis=1) <= 5).sum() < 0.05 * first[["pos1", "pos2"]].nunique().min():
        return _read_pairs(given, first, blocks)
    hint = ", or for a HiC-Pro matrix its table of bins with --bins" if numbered and unnamed else ""
    given.need(chrom=unnamed, resolution=numbered or grid is None, hint=hint)
    grid = BinGrid(given.resolution or 1, 0) if numbered or grid is None else grid
    collector, lowest = _Collector(given, grid.size), MAX_POSITION
    for block in blocks:
        if unnamed and given.locus:
            chrom = pd.Categorical.from_codes(np.zeros(len(block), dtype=np.int8), [given.locus.chrom])
            block = block.assign(chrom1=chrom, chrom2=chrom)
        lowest = min(lowest, (ends := _sides(block)).min())
        if numbered:
            collector.add(block, given.from_first_bin(ends))
        else:
            why = f"a position is off the file's grid of {format_size(grid.size)}; correct or remove the line."
            refuse(given.owner, block.index, grid.misses(ends).any(axis=1), why)
            collector.add(block, ends // grid.size)
    used = given.used("chrom" if unnamed else None) | (_first_bin_used(given, lowest) if numbered else {})
    return replace(collector.finish(), options=used)


def _first_bin_used(given: MapInput, lowest: int) -> dict[str, int]:
    """A column that has cooler's name for it counts from 0."""
    return given.first_bin_used(
        lowest == 0 or any(find_column(row.fields, "bin1_id") for row in given.preview.rows[:5])
    )


def _read_bin_ids(given: MapInput, first: pd.DataFrame, blocks: Iterable[pd.DataFrame]) -> ContactMap:
    """HiC-Pro's triplets, which name the bins of a table by their ids or, if it has none, by their numbers."""
    bins, ids = read_bin_table(given)
    index, seen = pd.RangeIndex(len(bins.chrom)) if ids is None else ids, np.zeros(len(bins.chrom), dtype=bool)
    with_next = np.zeros(len(index), dtype=np.float32)

    def cells() -> Iterator[Pixels]:
        for block in blocks:
            named = given.from_first_bin(_sides(block)) if ids is None else _sides(block)
            rows = index.get_indexer(named.ravel()).reshape(-1, 2)
            if (unknown := rows < 0).any():
                why = f"the bin {_sides(block)[unknown][0]} is not in --bins; give the table made with this matrix."
                refuse(given.owner, block.index, unknown.any(axis=1), why)
            row, col, value = rows[:, 0], rows[:, 1], block["value"].to_numpy()
            seen[rows], adjacent = True, np.abs(row - col) == 1
            with_next[np.minimum(row, col)[adjacent]] = np.nan_to_num(value[adjacent], posinf=0)
            yield Pixels(row, col, value)

    stored = bins.store(cells(), given, str)
    check_fit(bins, seen, with_next, given)
    return replace(stored, options=stored.options | (_first_bin_used(given, int(seen.argmax())) if ids is None else {}))


def _read_intervals(given: MapInput, first: pd.DataFrame, blocks: Iterable[pd.DataFrame]) -> ContactMap:
    """Counts between intervals. Those of unequal size, such as restriction fragments, go where their midpoints lie."""
    starts, ends = _sides(first), _sides(first, "end")
    grid = BinGrid.of_intervals(starts, ends)
    size, warnings = grid.size, tuple[str, ...]()
    if are_uneven := (uneven := grid.uneven(starts, ends).any(axis=1)).any():
        size, warnings = size_for_uneven(given, ends - starts, locate(given.owner, first.index[uneven.argmax()]))
    collector, triangles = _Collector(given, size, repeats_add_up=bool(are_uneven)), set()
    for block in blocks:
        starts, ends = _sides(block), _sides(block, "end")
        refuse(given.owner, block.index, (ends < starts).any(axis=1), "a bin ends before it starts.")
        if are_uneven:
            triangles |= set(np.unique(np.sign(np.diff(starts[block["chrom1"] == block["chrom2"]]))))
            collector.add(block, (starts + ends) // 2 // size)
        else:
            why = f"a bin is off the file's grid of {format_size(size)}; correct or remove the line."
            refuse(given.owner, block.index, grid.uneven(starts, ends).any(axis=1), why)
            collector.add(block, bins := starts // size, np.where(ends - starts < size - 1, ends, (bins + 1) * size))
    if triangles >= {-1, 1}:
        raise InputError(f"{given} has bins of unequal size in both triangles; keep only the upper triangle.")
    return collector.finish().warned(*warnings)
