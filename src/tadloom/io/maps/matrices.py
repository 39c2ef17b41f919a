"""Whole matrices: dense text with or without labels, arrays and DataFrames in memory, and NumPy's files.

A DataFrame that is a list of contacts is read by the format of that list.

Nothing is unpickled, and an array's size is checked before it is unpacked.
"""

import math
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.fields import HEAD_FIELDS, Preview, Row
from tadloom.io.limits import MAX_ALL_BINS, MAX_BAND_CELLS, MAX_BINS, MAX_POSITION
from tadloom.io.maps.agreement import genome_of
from tadloom.io.maps.bins import BinGrid, BinTable, grid_of_positions, read_bin_table
from tadloom.io.maps.contact_map import ContactMap, Pixels, ReadOptions
from tadloom.io.maps.given import NPY_SIGNATURE, ZIP_SIGNATURE, MapFormat, MapInput
from tadloom.io.maps.lists import HIC_PRO, TRIPLETS
from tadloom.io.maps.spool import CELLS_AT_ONCE
from tadloom.io.numbers import chrom_name, is_value, plain_number, to_numbers, why_unreadable
from tadloom.io.tables import locate, refuse, refuse_at
from tadloom.io.text import corrupt_on, listing

_INTERVAL = re.compile(
    r"(?:[^|]*\|(?P<assembly>[^|]*)\|)?(?P<chrom>.+?)[:_.-](?P<start>\d[\d,]*)[:_.-](?P<end>\d[\d,]*)"
)
_START = re.compile(r"(?P<chrom>.+)[:_.-](?P<start>\d[\d,]*)")
_ENOUGH_TO_TELL = 5
"""So many numbers in a row that only rise are positions, not counts."""


def position_in(label: str) -> float | None:
    """R writes the columns 50000 and 1e+05 as X50000 and X1e.05."""
    text = label.removeprefix("X").replace("e.", "e+")
    return plain_number(text) if text[:1].isdigit() else None


def names_a_place(label: str) -> bool:
    """Whether a label holds coordinates, as opposed to a row's number or name."""
    match = _INTERVAL.fullmatch(label) or _START.fullmatch(label)
    return position_in(label) is not None or match is not None


def count_labels(rows: Sequence[Sequence[str]], *, corner: bool) -> int:
    """How many fields at the start of each row are labels. `corner` says that the header begins with an empty one."""
    for skipped in (0, 1):
        if mostly([_is_interval(row[skipped:], following[skipped:]) for row, following in pairwise(rows)]):
            return skipped + 3
    if words := next((n for n in (2, 1) if mostly([len(row) > n and not is_value(row[n - 1]) for row in rows])), 0):
        return words
    return int(corner or rises([row[0] for row in rows if row]))


def label_of(fields: Sequence[str]) -> str:
    """One label from a row's label fields, of which the last three may be chromosome, start and end."""
    if len(fields) >= 3 and fields[-3] and None not in (span := [position_in(text) for text in fields[-2:]]):
        return f"{chrom_name(fields[-3])}:{span[0]:.15g}-{span[1]:.15g}"
    return fields[-1] if fields else ""


def choose_labels(of_rows: Sequence[str], header: Sequence[str], owner: object) -> Sequence[str]:
    """The labels that tell more, those of the rows or of the columns. If both are positions, they must agree."""
    of_columns = list(header[-len(of_rows) :])
    if len(of_columns) < len(of_rows) or not _tell_positions(of_columns):
        return of_rows
    if not _tell_positions(of_rows):
        return of_columns
    for row, column in zip(of_rows, of_columns, strict=True):
        if (
            written_alike(row, column)
            and row != column
            and (position_in(row) is None or position_in(row) != position_in(column))
        ):
            raise InputError(
                f"{owner} has the row {row} where it has the column {column}; "
                "give a matrix with the same bins, in the same order, on both axes."
            )
    return of_rows


def written_alike(one: str, other: str) -> bool:
    return re.sub(r"[\d.,]+", "", one) == re.sub(r"[\d.,]+", "", other)


def _tell_positions(labels: Sequence[str]) -> bool:
    ends = [position_in(label) for label in (labels[0], labels[-1])]
    only_counted = ends[0] is not None and ends[1] is not None and ends[1] < len(labels) + 5
    return names_a_place(labels[-1]) and not only_counted


def mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def rises(texts: Sequence[str], at_least: int = _ENOUGH_TO_TELL) -> bool:
    """Whether these are whole numbers that rise, nearly all by the same step or by thousands of base pairs."""
    positions = np.array([position for text in texts[:50] if (position := position_in(text)) is not None])
    if len(positions) < max(at_least, 0.75 * len(texts[:50])) or not all(map(float.is_integer, positions)):
        return False
    steps = np.diff(positions)
    return bool((steps > 0).all() and 2 * (steps % np.median(steps) == 0).sum() > len(steps))


def _is_interval(row: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a row starts with a chromosome, a start and an end, and the next row with the bin after it."""
    if len(spans := [at for text in (*row[1:3], *following[1:3]) if (at := position_in(text)) is not None]) < 4:
        return False
    start, end, next_start, next_end = spans
    adjoins = row[0] == following[0] and start < end < next_end and 0 <= next_start - end <= 1
    return adjoins and (end - start >= 99 or not is_value(row[0]))


def place_bins(labels: Sequence[str], given: MapInput, where: Callable[[int], str]) -> BinTable:
    """Read `bin|hg19|chr1:1-50001`, `chr1:0-50000`, `chr1-50000` or `50000`. Other labels only count the bins."""
    positions = [position_in(label) for label in labels]
    if None not in positions:
        return by_position(None, _checked(positions, where), given, where)
    for pattern in (_INTERVAL, _START):
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        if len(matches) < len(labels):
            continue
        chroms = np.array([match["chrom"] for match in matches], dtype=object)
        starts = _checked([float(match["start"].replace(",", "")) for match in matches], where)
        if pattern is _START:
            return by_position(chroms, starts, given, where)
        ends = _checked([float(match["end"].replace(",", "")) for match in matches], where)
        bins = BinTable.of(chroms, starts, ends, given, where)
        return replace(bins, assembly=matches[0]["assembly"], sizes_known=False)
    if mostly(placed := [names_a_place(label) for label in labels]):
        odd = placed.index(False) if False in placed else 0
        raise InputError(f"{where(odd)}: the label {labels[odd]!r} is not written like the others; correct it.")
    return by_position(None, np.arange(len(labels)), given, where)


def states_assembly(label: str) -> bool:
    """Whether a label is written as cworld does."""
    return bool((match := _INTERVAL.fullmatch(label)) and match["assembly"])


def _checked(positions: Sequence[float | None], where: Callable[[int], str]) -> np.ndarray:
    values = np.array(positions, dtype=np.float64)
    bad = (values > MAX_POSITION) | (values != np.floor(values))
    refuse_at(where, bad, lambda at: f"{values[at]:.15g} is not a position from 0 to {MAX_POSITION:,}; correct it.")
    return values.astype(np.int64)


def by_position(
    chroms: np.ndarray | None, starts: np.ndarray, given: MapInput, where: Callable[[int], str]
) -> BinTable:
    """Place bins by their starts or their numbers. The options say what the labels leave open."""
    grid, locus, size = grid_of_positions(starts), given.locus, given.resolution
    counted = grid is None or grid.size == 1
    if counted and chroms is not None and len(set(chroms)) == 1 and not chroms[0].lower().startswith("chr"):
        chroms = None  # Names such as bin_1.
    has_table = counted and chroms is None and given.options.get("bins") is not None
    if has_table and len((bins := read_bin_table(given)[0]).chrom) == len(starts):
        return bins
    if size is None and locus and locus.end and (span := locus.end - locus.start + locus.start % 10) % len(starts) == 0:
        size = span // len(starts)
    given.need(chrom=chroms is None, resolution=counted and size is None)
    used: dict[str, Any] = {}
    if chroms is None and locus:
        chroms, used["chrom"] = np.full(len(starts), locus.chrom, dtype=object), given.options["chrom"]
    if grid is None or counted:
        first = given.options.get("first_bin")
        used |= {} if first is None else {"first_bin": first}
        grid = BinGrid(size or 1, 0)
        # R numbers rows from 1 and Python from 0. Higher numbers are those of a region's bins.
        starts = (starts - min(int(starts.min() == 1) if first is None else first, starts.min())) * grid.size
    why = f"is off the grid of {format_size(grid.size)}, or beyond its limit of {MAX_BINS:,} bins; correct the label."
    off = grid.misses(starts) | (starts // grid.size >= MAX_BINS)
    refuse_at(where, off, lambda at: f"the position {starts[at]} {why}")
    starts = starts - grid.offset
    bins = BinTable.of(chroms, starts, starts + grid.size, given, where)
    return replace(bins, used=used, sizes_known=bool(counted and starts[0] == 0))


_LEADING = 8
"""Fields at the start of a row that show what its labels are."""
_WIDER_THAN_LISTS = 20


class _MatrixHead(NamedTuple):
    header: list[str]
    rows: list[Row]
    n_labels: int


def _head(preview: Preview) -> _MatrixHead | None:
    """The column labels and the first rows of values, below any titles."""
    rows = preview.rows
    for at, row in enumerate(rows[:_LEADING]):
        fields, following = row.fields, rows[at + 1 : at + 2]
        is_title = "t" in row.kinds[:_LEADING] and any(
            abs(len(each.fields) - len(fields)) > 1 and not _is_masked(row, each) for each in following
        )
        has_values = is_value(fields[-1]) or mostly([kind in "ne" for kind in row.kinds[1:]])
        labels_columns = rises(fields[1:]) or (len(fields) > 2 and not fields[0] and rises(fields[1:], 2))
        if has_values and not is_title and not labels_columns:
            header = rows[at - 1].fields if at else []
            leading = [each.fields[:_LEADING] + [""] * (each.width > len(each.fields)) for each in rows[at:]]
            return _MatrixHead(header, rows[at:], count_labels(leading, corner=bool(header) and not header[0]))
    return None


def _is_masked(row: Row, following: Row) -> bool:
    """Whether a row that ends in empty fields is labelled as the next one is. A spreadsheet pads a title likewise."""
    return row.width == following.width and written_alike(row.fields[0], following.fields[0])


def _fits(name: str, given: MapInput) -> bool:
    """Only values follow the labels, and the rows are wider than any list's, or as wide as they are many."""
    if given.path is None or (head := _head(given.preview)) is None:
        return False
    header, rows, n_labels = head
    longest = range(max(len(row.fields) for row in rows) - n_labels, max(row.width for row in rows) - n_labels + 1)
    is_small_square = given.preview.complete and len(rows) in longest and len(rows) + n_labels != 3
    if not (longest.start >= _WIDER_THAN_LISTS or is_small_square) or any(
        set(row.kinds[n_labels:HEAD_FIELDS]) - {"n", "e"} for row in rows
    ):
        return False
    is_cworld = any(map(states_assembly, [label_of(rows[0].fields[:n_labels]), *header[-1:]]))
    return name == ("cworld" if is_cworld else "n x (n+3)" if n_labels >= 3 else "dense")


def _read(given: MapInput, least_labels: int = 0) -> ContactMap:
    """One pass finds the bins, and a second the cells."""
    path, preview = given.file, given.preview
    if (head := _head(preview)) is None:
        raise InputError(f"{given} has no rows of numbers, so it is not a dense matrix; check --format.")
    n_labels, first_line = max(head.n_labels, least_labels), head.rows[0].line
    lines, named = list[int](), list[tuple[str, ...]]()
    for fields in preview.pieces(first_line, most=max(n_labels, 1)):
        lines += fields.lines.tolist()
        columns = [fields.column(at).tolist() for at in range(n_labels)]
        named += zip(*columns, strict=True) if n_labels else [()] * len(fields.lines)

    def where(row: int) -> str:
        return locate(path, lines[row])

    _refuse_ambiguous([each[-1] for each in named if each], where)
    _refuse_ambiguous(head.header, lambda _: f"{path}, header")
    labels = list(map(label_of, named))
    firsts, lengths = _extents(head.rows, n_labels, len(labels), where(0))
    bins = place_bins(choose_labels(labels, head.header, path), given, where)

    def cells() -> Iterator[Pixels]:
        done = 0
        for fields in preview.pieces(first_line):
            rows = np.arange(done, done := done + len(fields.lines))
            expected, least, most = lengths[rows], fields.filled_widths() - n_labels, fields.widths - n_labels
            if len(odd := np.flatnonzero((expected < least) | (expected > most))[:1]):
                why = f"{max(least[odd[0]], 0):,} values where {expected[odd[0]]:,} are expected; mend the line"
                refuse(path, fields.lines[odd], True, f"{why}, or copy the file again if it was cut short.")
            spans = zip((fields.starts + n_labels).tolist(), expected.tolist(), strict=True)
            texts = pa.concat_arrays([fields.texts.slice(*span) for span in spans])
            values, unreadable = to_numbers(texts)
            row = np.repeat(rows.astype(np.int32), expected)
            if unreadable.any():
                raise InputError(f"{where(row[at := int(unreadable.argmax())])}: {why_unreadable(texts[at].as_py())}")
            shifts = (np.cumsum(expected) - expected - firsts[rows]).astype(np.int32)
            yield Pixels(row, np.arange(len(row), dtype=np.int32) - np.repeat(shifts, expected), values)

    return bins.store(bins.needed(cells()), given, where)


def _refuse_ambiguous(labels: list[str], where: Callable[[int], str]) -> None:
    """The label `50.000` could be the position 50 or 50,000."""
    if all(map(is_value, labels)):
        _, unreadable = to_numbers(pa.array(labels, pa.string()), whole=True)
        refuse_at(where, unreadable, lambda at: why_unreadable(labels[at]))


def _extents(rows: Sequence[Row], n_labels: int, n: int, where: str) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its first column and how many it gives: all, or those of one triangle."""
    zeros, each = np.zeros(n, dtype=np.int64), np.arange(n)
    for firsts, lengths in ((zeros, zeros + n), (zeros, each + 1), (each, n - each)):
        pairs = zip(rows, lengths.tolist(), strict=False)
        if mostly([len(row.fields) <= n_labels + length <= row.width for row, length in pairs]):
            return firsts, lengths
    raise InputError(
        f"{where}: {len(rows[0].fields) - n_labels:,} values in a row, but there are {n:,} rows. A dense matrix is "
        "square or one triangle; if the file was cut short, copy it again."
    )


DENSE = MapFormat("dense", partial(_fits, "dense"), _read)
CWORLD = MapFormat("cworld", partial(_fits, "cworld"), _read)
N_BY_N_PLUS_3 = MapFormat("n x (n+3)", partial(_fits, "n x (n+3)"), partial(_read, least_labels=3))


def read_array(matrix: Any, given: MapInput, labels: Sequence[str] | None = None) -> ContactMap:
    n, where = _side(matrix, given), lambda row: f"{given}, row {row}"
    bins = place_bins(labels, given, where) if labels else by_position(None, np.arange(n), given, where)

    def cells() -> Iterator[Pixels]:
        height = max(1, CELLS_AT_ONCE // n)
        for first in range(0, n, height):
            try:
                block = matrix[first : first + height].astype(
                    np.float64, casting="same_kind" if matrix.dtype.kind in "cV" else "unsafe"
                )
            except (TypeError, ValueError):
                raise InputError(f"{given} holds values that are not numbers; give counts.") from None
            row, col = np.indices(block.shape, dtype=np.int32).reshape(2, -1)
            yield Pixels(row + first, col, np.asarray(np.ma.filled(block, np.nan)).ravel())

    return bins.store(bins.needed(cells()), given, where)


def read_sparse(matrix: Any, given: MapInput) -> ContactMap:
    n, where = _side(matrix, given), lambda row: f"{given}, row {row}"
    cells = matrix.tocoo(copy=True)
    cells.sum_duplicates()
    spans = (slice(first, first + CELLS_AT_ONCE) for first in range(0, cells.nnz, CELLS_AT_ONCE))
    pieces = (Pixels(cells.row[span], cells.col[span], cells.data[span].astype(np.float64)) for span in spans)
    return by_position(None, np.arange(n), given, where).store(pieces, given, where)


def _side(matrix: Any, given: MapInput) -> int:
    if len(shape := np.shape(matrix)) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"{given} has the shape {shape}; give a square matrix, or triplets as text or a DataFrame.")
    if shape[0] > (limit := MAX_BINS if given.options.get("bins") is None else MAX_ALL_BINS):
        raise InputError(f"{given} has {shape[0]:,} rows, beyond the limit of {limit:,} bins; give a coarser matrix.")
    return shape[0]


def _is_square_frame(given: MapInput) -> bool:
    """A square with labels in its index, or n x (n+3)."""
    if not isinstance(frame := given.data, pd.DataFrame) or len(frame) <= 3:
        return False
    n_labels = len(frame.columns) - len(frame)
    return n_labels == 0 or (0 < n_labels <= 4 and n_labels == count_labels(_texts(frame.iloc[:50, :8]), corner=False))


def _read_frame(given: MapInput) -> ContactMap:
    if not isinstance(frame := given.data, pd.DataFrame):
        raise InputError(f"{given} is not a DataFrame; check --format.")
    n_labels = max(len(frame.columns) - len(frame), 0)
    named = frame.iloc[:, :n_labels] if n_labels else frame.index.to_frame()
    labels = choose_labels(list(map(label_of, _texts(named))), list(map(str, frame.columns)), given)
    return read_array(frame.iloc[:, n_labels:].to_numpy(na_value=np.nan), given, labels)


def _texts(frame: pd.DataFrame) -> list[list[str]]:
    return [[str(value) for value in row] for row in frame.itertuples(index=False)]


ARRAY = MapFormat(
    "array", lambda given: isinstance(given.data, np.ndarray), lambda given: read_array(given.data, given)
)
SPARSE = MapFormat(
    "sparse matrix", lambda given: hasattr(type(given.data), "tocoo"), lambda given: read_sparse(given.data, given)
)
DATAFRAME = MapFormat("DataFrame", _is_square_frame, _read_frame)


_CHROMOSOME = r"(?i)chr\w+|\d+[a-z]?|[xyzw]|mt|[ivx]+"


def _refusing_damage(given: MapInput) -> AbstractContextManager[None]:
    of_header = ValueError, KeyError, SyntaxError, TypeError, tokenize.TokenError
    return corrupt_on(given.file, *of_header, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error)


def _check_header(file: IO[bytes], given: MapInput, most_bytes: float) -> None:
    layout = np.lib.format
    read = layout.read_array_header_1_0 if layout.read_magic(file) == (1, 0) else layout.read_array_header_2_0
    shape, _, dtype = read(file)
    if dtype.hasobject:
        raise InputError(
            f"{given} holds pickled Python objects, which could run code and are never loaded; "
            "save the matrix itself with numpy.save or scipy.sparse.save_npz."
        )
    if math.prod(shape) * dtype.itemsize > most_bytes:
        raise InputError(f"{given} holds an array of the shape {shape}, beyond the limit of 4 GiB; save it as .npy.")


def _read_matrix(array: np.ndarray, given: MapInput) -> ContactMap:
    if array.ndim != 2 or array.shape[1] != 3 or len(array) <= 3:
        return read_array(array, given)
    try:
        triplets = TRIPLETS if given.options.get("bins") is None else HIC_PRO
        return triplets.read(replace(given, data=pd.DataFrame(array)))
    except InputError as error:
        raise InputError(str(error).replace("the table", str(given), 1)) from None


def _read_npy(given: MapInput) -> ContactMap:
    with _refusing_damage(given), given.file.open("rb") as file:
        _check_header(file, given, math.inf)
        array = np.load(given.file, mmap_mode="r", allow_pickle=False)
    return _read_matrix(array, given)


def _arrays_in(given: MapInput) -> list[str]:
    if not given.signature.startswith(ZIP_SIGNATURE):
        return []
    with _refusing_damage(given), zipfile.ZipFile(given.file) as archive:
        names = archive.namelist()
    return [name.removesuffix(".npy") for name in names] if all(name.endswith(".npy") for name in names) else []


def _read_npz(given: MapInput) -> ContactMap:
    names = _arrays_in(given)
    if given.inside and given.inside not in names:
        raise InputError(f"{given.file} has no {given.inside}. It has {listing(names)}.")
    names = [given.inside] if given.inside else names
    with _refusing_damage(given), zipfile.ZipFile(given.file) as archive:
        for name in names:
            with archive.open(f"{name}.npy") as file:
                _check_header(file, given, 4 * MAX_BAND_CELLS)
    if {"format", "shape", "data"} <= set(names):
        import scipy.sparse

        with _refusing_damage(given), given.file.open("rb") as file:
            matrix = scipy.sparse.load_npz(file)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
        return read_sparse(matrix, given)

    def read(name: str, options: ReadOptions) -> ContactMap:
        with _refusing_damage(given), np.load(given.file, allow_pickle=False) as arrays:
            array = arrays[name]
        return _read_matrix(array, replace(given, inside=name if len(names) > 1 else given.inside, options=options))

    if len(names) == 1 and (given.locus or not re.fullmatch(_CHROMOSOME, names[0])):
        return read(names[0], given.options)
    if not all(re.fullmatch(_CHROMOSOME, name) for name in names):
        raise InputError(f"{given} holds the arrays {listing(names)}; choose one, as in {given}::{names[0]}.")
    return genome_of([read(name, given.options | ReadOptions(chrom=name)) for name in names])


def _is_npy(given: MapInput) -> bool:
    return given.signature.startswith(NPY_SIGNATURE)


NPY = MapFormat("npy", _is_npy, _read_npy, could_be=_is_npy)
NPZ = MapFormat("npz", _arrays_in, _read_npz, has_parts=True, could_be=_arrays_in)
