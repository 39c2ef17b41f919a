"""Whole matrices: dense text with or without labels, arrays and DataFrames in memory, and NumPy's files."""

import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tadloom.errors import InputError
from tadloom.genome import format_size
from tadloom.io.fields import Preview, Row, is_comment, refuse_totals, split_line, split_values
from tadloom.io.limits import MAX_ALL_BINS, MAX_BAND_CELLS, MAX_BINS, MAX_POSITION
from tadloom.io.maps.agreement import genome_of
from tadloom.io.maps.bins import BinGrid, BinTable, Where, read_bin_table
from tadloom.io.maps.contact_map import NEAR, ContactMap, Pixels, ReadOptions
from tadloom.io.maps.given import MapInput
from tadloom.io.maps.lists import read_list
from tadloom.io.maps.spool import CELLS_AT_ONCE
from tadloom.io.numbers import chrom_name, is_value, plain_number, to_numbers, why_unreadable
from tadloom.io.tables import locate, refuse_at
from tadloom.io.text import corrupt, listing, numbered_lines

_INTERVAL = re.compile(
    r"(?:[^|]*\|(?P<assembly>[^|]*)\|)?(?P<chrom>.+?)[:_.-](?P<start>\d[\d,]*)[:_.-](?P<end>\d[\d,]*)"
)
_START = re.compile(r"(?P<chrom>.+)[:_.-](?P<start>\d[\d,]*)")
_CHROMOSOME = re.compile(r"(?i)chr\w+|\d+[a-z]?|[xyzw]|mt|[ivx]+")
_LEADING, _LEADING_CHARACTERS = 8, 1000
"""The start of a row, which holds its labels."""
_WIDER_THAN_LISTS = 20


class _MatrixHead(NamedTuple):
    header: list[str]
    rows: list[Row]
    n_labels: int


def dense_format(preview: Preview) -> str | None:
    """Text is dense if values follow the labels, in rows that are wider than any list's or as wide as they are many."""
    if (head := _head(preview)) is None:
        return None
    header, rows, n_labels = head
    longest = range(max(len(row.fields) for row in rows) - n_labels, max(row.width for row in rows) - n_labels + 1)
    is_small_square = preview.complete and len(rows) in longest and len(rows) + n_labels != 3
    has_values = _mostly([set(row.kinds[n_labels:]) <= {"n", "e"} for row in rows])
    if not (has_values and (longest.start >= _WIDER_THAN_LISTS or is_small_square)):
        return None
    labels = map(_INTERVAL.fullmatch, [_label_of(rows[0].fields[:n_labels]), *header[-1:]])
    return "cworld" if any(each and each["assembly"] for each in labels) else "n x (n+3)" if n_labels >= 3 else "dense"


def read_dense(given: MapInput, name: str) -> ContactMap:
    """One pass finds the bins, and a second the cells."""
    if given.data is not None or (head := _head(given.preview)) is None:
        raise InputError(f"{given} is not text with rows of numbers, so it is not a dense matrix; check --format.")
    path, separator, n_labels = given.file, given.preview.separator, max(head.n_labels, 3 * (name == "n x (n+3)"))

    def lines() -> Iterator[tuple[int, str]]:
        return ((at, line) for at, line in numbered_lines(path) if at >= head.rows[0].line and not is_comment(line))

    def where(row: int) -> str:
        return locate(path, list(named)[row])

    named = {}
    for number, line in lines():
        refuse_totals(path, number, (leading := split_line(line[:_LEADING_CHARACTERS], separator))[:_LEADING])
        named[number] = leading[:n_labels]
    _refuse_ambiguous([each[-1] for each in named.values() if each], where)
    _refuse_ambiguous(head.header, lambda _: f"{path}, header")
    firsts, lengths = _extents(head.rows, n_labels, n := len(named), where(0))
    bins = _place_bins(_choose_labels(list(map(_label_of, named.values())), head.header, path), given, where)

    def values_of(row: int, line: str) -> pa.Array:
        texts = split_values(line, separator, n_labels)
        if len(texts) < lengths[row] or any(map(str.strip, texts[lengths[row] :].to_pylist())):
            why = f"{len(texts):,} values where {lengths[row]:,} are expected"
            raise InputError(f"{where(row)}: {why}; mend the line, or copy the file again if it was cut short.")
        return texts[: lengths[row]]

    def blocks() -> Iterator[np.ndarray]:
        rows = ((row, values_of(row, line)) for row, (_, line) in enumerate(lines()))
        while batch := dict(islice(rows, max(1, CELLS_AT_ONCE // n))):
            values, unreadable = to_numbers(texts := pa.concat_arrays(list(batch.values())))
            if unreadable.any():
                row = np.repeat(list(batch), lengths[list(batch)])[at := int(unreadable.argmax())]
                raise InputError(f"{where(row)}: {why_unreadable(texts[at].as_py())}")
            block, starts = np.zeros((len(batch), n)), firsts[list(batch), None]
            block[(np.arange(n) >= starts) & (np.arange(n) < starts + lengths[list(batch), None])] = values
            yield block

    return bins.store(_cells_of(blocks(), bins), given, where)


def _head(preview: Preview) -> _MatrixHead | None:
    """The column labels and the first rows of values, below any titles."""
    rows = preview.rows
    for at, row in enumerate(rows[:_LEADING]):
        fields, below = row.fields, rows[min(at + 1, len(rows) - 1)]
        # A spreadsheet pads a title as a masked row is padded, but only the row is labelled as the next one is.
        is_masked = row.width == below.width and _written_alike(fields[0], below.fields[0])
        is_title = "t" in row.kinds[:_LEADING] and abs(len(below.fields) - len(fields)) > 1 and not is_masked
        has_values = is_value(fields[-1]) or _mostly([kind in "ne" for kind in row.kinds[1:]])
        labels_columns = _rises(fields[1:]) or (len(fields) > 2 and not fields[0] and _rises(fields[1:], 2))
        if has_values and not is_title and not labels_columns:
            header = rows[at - 1].fields if at else []
            leading = [each.fields[:_LEADING] + [""] * (each.width > len(each.fields)) for each in rows[at:]]
            return _MatrixHead(header, rows[at:], _count_labels(leading, corner=bool(header) and not header[0]))
    return None


def _count_labels(rows: Sequence[Sequence[str]], *, corner: bool) -> int:
    """How many fields at the start of each row are labels. `corner` says that the header begins with an empty one."""
    for skipped in (0, 1):
        if _mostly([_is_interval(row[skipped:], following[skipped:]) for row, following in pairwise(rows)]):
            return skipped + 3
    words = next((n for n in (2, 1) if _mostly([len(row) > n and not is_value(row[n - 1]) for row in rows])), 0)
    return words or int(corner or _rises([row[0] for row in rows if row]))


def _is_interval(row: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a row starts with a chromosome, a start and an end, and the next row with the bin after it."""
    if len(spans := [at for text in (*row[1:3], *following[1:3]) if (at := _position_in(text)) is not None]) < 4:
        return False
    start, end, next_start, next_end = spans
    adjoins = row[0] == following[0] and start < end < next_end and 0 <= next_start - end <= 1
    return adjoins and (end - start >= 99 or not is_value(row[0]))


def _rises(texts: Sequence[str], at_least: int = 5) -> bool:
    """Whether these are positions and not counts: enough whole numbers that rise, mostly by the same step."""
    positions = np.array([position for text in texts[:50] if (position := _position_in(text)) is not None])
    if len(positions) < max(at_least, 0.75 * len(texts[:50])) or not all(map(float.is_integer, positions)):
        return False
    return bool(((steps := np.diff(positions)) > 0).all()) and _mostly(list(steps % np.median(steps) == 0))


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _refuse_ambiguous(labels: list[str], where: Where) -> None:
    """The label `50.000` could be the position 50 or 50,000."""
    if all(map(is_value, labels)):
        _, unreadable = to_numbers(pa.array(labels, pa.string()), whole=True)
        refuse_at(where, unreadable, lambda at: why_unreadable(labels[at]))


def _extents(rows: Sequence[Row], n_labels: int, n: int, where: str) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its first column and how many it gives: all, or those of one triangle."""
    zeros, each = np.zeros(n, dtype=np.int64), np.arange(n)
    for firsts, lengths in ((zeros, zeros + n), (zeros, each + 1), (each, n - each)):
        pairs = zip(rows, lengths.tolist(), strict=False)
        if _mostly([len(row.fields) <= n_labels + length <= row.width for row, length in pairs]):
            return firsts, lengths
    raise InputError(
        f"{where}: {len(rows[0].fields) - n_labels:,} values in a row, but there are {n:,} rows. A dense matrix is "
        "square or one triangle; if the file was cut short, copy it again."
    )


def _cells_of(blocks: Iterable[np.ndarray], bins: BinTable) -> Iterator[Pixels]:
    """The non-zero cells. Beside an upper triangle, the lower is needed only near the diagonal, to check symmetry."""
    in_order, upper_seen, first = len(bins.chromsizes) == 1 and (np.diff(bins.number) > 0).all(), False, 0
    for block in blocks:
        left = max(first - NEAR, 0) if upper_seen and not (block < 0).any() else 0
        row, col = np.nonzero(kept := block[:, left:] != 0)
        yield (cells := Pixels(row + first, col + left, block[:, left:][kept]))
        upper_seen = upper_seen or bool(in_order and ((cells.col > cells.row) & (cells.value > 0)).any())
        first += len(block)


def _position_in(label: str) -> float | None:
    """R writes the columns 50000 and 1e+05 as X50000 and X1e.05."""
    text = label.removeprefix("X").replace("e.", "e+")
    return plain_number(text) if text[:1].isdigit() else None


def _names_a_place(label: str) -> bool:
    """Whether a label holds coordinates, as opposed to a row's name."""
    return _position_in(label) is not None or _START.fullmatch(label) is not None


def _written_alike(one: str, other: str) -> bool:
    return re.sub(r"[\d.,]+", "", one) == re.sub(r"[\d.,]+", "", other)


def _label_of(fields: Sequence[str]) -> str:
    """One label from a row's label fields, of which the last three may be chromosome, start and end."""
    if len(fields) >= 3 and fields[-3] and None not in (span := [_position_in(text) for text in fields[-2:]]):
        return f"{chrom_name(fields[-3])}:{span[0]:.15g}-{span[1]:.15g}"
    return fields[-1] if fields else ""


def _choose_labels(of_rows: Sequence[str], header: Sequence[str], owner: object) -> Sequence[str]:
    """The labels that tell more, those of the rows or of the columns. If both are positions, they must agree."""

    def tell_positions(labels: Sequence[str]) -> bool:
        only_count = (last := _position_in(labels[-1])) is not None and last < len(labels) + 5
        return _names_a_place(labels[-1]) and not only_count

    if len(of_columns := header[-len(of_rows) :]) < len(of_rows) or not tell_positions(of_columns):
        return of_rows
    if not tell_positions(of_rows):
        return of_columns
    for row, column in zip(of_rows, of_columns, strict=True):
        same_number = _position_in(row) is not None and _position_in(row) == _position_in(column)
        if row != column and _written_alike(row, column) and not same_number:
            raise InputError(
                f"{owner} has the row {row} where it has the column {column}; "
                "give a matrix with the same bins, in the same order, on both axes."
            )
    return of_rows


def _place_bins(labels: Sequence[str], given: MapInput, where: Where) -> BinTable:
    """Read `bin|hg19|chr1:1-50001`, `chr1:0-50000`, `chr1-50000` or `50000`. Other labels only count the bins."""

    def checked(positions: Iterable[float | None]) -> np.ndarray:
        values = np.array(list(positions), dtype=np.float64)
        bad = (values > MAX_POSITION) | (values != np.floor(values))
        refuse_at(where, bad, lambda at: f"{values[at]:.15g} is not a position from 0 to {MAX_POSITION:,}; correct it.")
        return values.astype(np.int64)

    if None not in (positions := list(map(_position_in, labels))):
        return _by_position(None, checked(positions), given, where)
    for pattern in (_INTERVAL, _START):
        if len(matches := list(filter(None, map(pattern.fullmatch, labels)))) == len(labels):
            chroms = np.array([match["chrom"] for match in matches], dtype=object)
            starts = checked(float(match["start"].replace(",", "")) for match in matches)
            if pattern is _START:
                return _by_position(chroms, starts, given, where)
            ends = checked(float(match["end"].replace(",", "")) for match in matches)
            bins = BinTable.of(chroms, starts, ends, given, where)
            return replace(bins, assembly=matches[0]["assembly"], sizes_known=False)
    if _mostly(placed := list(map(_names_a_place, labels))):
        odd = int(np.argmin(placed))
        raise InputError(f"{where(odd)}: the label {labels[odd]!r} is not written like the others; correct it.")
    return _by_position(None, np.arange(len(labels)), given, where)


def _by_position(chroms: np.ndarray | None, starts: np.ndarray, given: MapInput, where: Where) -> BinTable:
    """Place bins by their starts or their numbers. The options say what the labels leave open."""
    grid, locus, size, used = BinGrid.of_positions(starts), given.locus, given.resolution, dict[str, Any]()
    counted = grid is None or grid.size == 1
    if counted and chroms is not None and len(set(chroms)) == 1 and not chroms[0].lower().startswith("chr"):
        chroms = None  # These are names such as bin_1.
    if counted and chroms is None and given.used("bins"):
        if (n_bins := len((bins := read_bin_table(given)[0]).chrom)) == len(starts):
            return bins
        if not (locus and size):  # With these, the table may be meant for another map of the run.
            raise InputError(f"{given} has {len(starts):,} rows, but --bins has {n_bins:,}; give its own table.")
    if size is None and locus and locus.end and (span := locus.end - locus.start + locus.start % 10) % len(starts) == 0:
        size = span // len(starts)
    given.need(chrom=chroms is None, resolution=counted and size is None)
    if chroms is None and locus:
        chroms, used = np.full(len(starts), locus.chrom, dtype=object), given.used("chrom")
    if grid is None or counted:  # R numbers rows from 1 and Python from 0. Higher numbers are those of a region's bins.
        grid, used = BinGrid(size or 1, 0), used | given.first_bin_used(starts.min() <= 1)
        starts = (starts - min(used.get("first_bin", 1), starts.min())) * grid.size
    why = f"is off the grid of {format_size(grid.size)}, or beyond its limit of {MAX_BINS:,} bins; correct the label."
    off = grid.misses(starts) | (starts // grid.size >= MAX_BINS)
    refuse_at(where, off, lambda at: f"the position {starts[at]} {why}")
    bins = BinTable.of(chroms, starts - grid.offset, starts - grid.offset + grid.size, given, where)
    return replace(bins, used=used, sizes_known=bool(counted and starts[0] == 0))


def is_square_frame(frame: pd.DataFrame) -> bool:
    """Whether a DataFrame is a square with labels in its index, or n x (n+3), and not a list of contacts."""
    n_labels, corner = len(frame.columns) - len(frame), _texts(frame.iloc[:50, :_LEADING])
    return len(frame) > 3 and (n_labels == 0 or n_labels == _count_labels(corner, corner=False))


def _texts(frame: pd.DataFrame) -> list[list[str]]:
    return [list(map(str, row)) for row in frame.itertuples(index=False)]


def read_matrix(given: MapInput) -> ContactMap:
    """An array, a sparse matrix or a square DataFrame."""
    matrix, labels, where = given.data, list[str](), given.row
    if isinstance(matrix, pd.DataFrame):
        n_labels = max(len(matrix.columns) - len(matrix), 0)
        named = matrix.iloc[:, :n_labels] if n_labels else matrix.index.to_frame()
        labels += _choose_labels(list(map(_label_of, _texts(named))), list(map(str, matrix.columns)), given)
        matrix = matrix.iloc[:, n_labels:].to_numpy(na_value=np.nan)
    if len(shape := np.shape(matrix)) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"{given} has the shape {shape}; give a square matrix, or triplets as text or a DataFrame.")
    if (n := shape[0]) > (limit := MAX_ALL_BINS if given.used("bins") else MAX_BINS):
        raise InputError(f"{given} has {n:,} rows, beyond the limit of {limit:,} bins; give a coarser matrix.")
    bins = _place_bins(labels, given, where) if labels else _by_position(None, np.arange(n), given, where)

    def as_numbers(values: np.ndarray) -> np.ndarray:
        try:
            casting: Any = "same_kind" if values.dtype.kind in "cV" else "unsafe"
            return np.asarray(np.ma.filled(values.astype(np.float64, casting=casting), np.nan))
        except (TypeError, ValueError):
            raise InputError(f"{given} holds values that are not numbers; give counts.") from None

    if isinstance(matrix, np.ndarray):
        height = max(1, CELLS_AT_ONCE // n)
        return bins.store(
            _cells_of((as_numbers(matrix[at : at + height]) for at in range(0, n, height)), bins), given, where
        )
    (cells := matrix.tocoo(copy=True)).sum_duplicates()
    spans = (slice(at, at + CELLS_AT_ONCE) for at in range(0, cells.nnz, CELLS_AT_ONCE))
    return bins.store((Pixels(cells.row[at], cells.col[at], as_numbers(cells.data[at])) for at in spans), given, where)


def read_npy(given: MapInput) -> ContactMap:
    with _numpy_errors(given):
        array = np.load(given.file, mmap_mode="r", allow_pickle=False)
    return _read_saved(array, given)


def arrays_in(given: MapInput) -> dict[str, int]:
    """The bytes of each array in a zip archive, if it holds nothing else."""
    with _numpy_errors(given), zipfile.ZipFile(given.file) as archive:
        sizes = {each.filename: each.file_size for each in archive.infolist()}
    return {name[:-4]: size for name, size in sizes.items()} if all(name.endswith(".npy") for name in sizes) else {}


def read_npz(given: MapInput) -> ContactMap:
    """One array, a sparse matrix, or an array for each chromosome."""
    if given.inside not in ("", *(sizes := arrays_in(given))):
        raise InputError(f"{given.file} has no {given.inside}. It has {listing(sizes)}.")
    if max(map(sizes.__getitem__, names := [given.inside] if given.inside else list(sizes))) > 4 * MAX_BAND_CELLS:
        raise InputError(f"{given} holds an array beyond the limit of 4 GiB; save it as .npy.")

    def read(name: str, options: ReadOptions) -> ContactMap:
        with _numpy_errors(given), np.load(given.file, allow_pickle=False) as arrays:
            array = np.asarray(arrays[name])
        return _read_saved(array, replace(given, inside=name if len(names) > 1 else given.inside, options=options))

    if {"format", "shape", "data"} <= set(names):
        import scipy.sparse

        with _numpy_errors(given):
            if hasattr(matrix := scipy.sparse.load_npz(given.file), "check_format"):
                matrix.check_format(full_check=True)
        return read_matrix(replace(given, data=matrix))
    if len(names) == 1 and (given.locus or not _CHROMOSOME.fullmatch(names[0])):
        return read(names[0], given.options)
    if not all(map(_CHROMOSOME.fullmatch, names)):
        raise InputError(f"{given} holds the arrays {listing(names)}; choose one, as in {given}::{names[0]}.")
    return genome_of([read(name, given.options | ReadOptions(chrom=name)) for name in names])


def _read_saved(array: np.ndarray, given: MapInput) -> ContactMap:
    if array.ndim == 2 and array.shape[1] == 3 < len(array):
        return read_list(replace(given, data=pd.DataFrame(array)), "hic-pro" if given.used("bins") else "triplets")
    return read_matrix(replace(given, data=array))


@contextmanager
def _numpy_errors(given: MapInput) -> Iterator[None]:
    of_header = ValueError, KeyError, SyntaxError, TypeError, MemoryError, tokenize.TokenError
    try:
        yield
    except (*of_header, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        if not re.search("Object arrays|Python objects", str(error)):
            raise corrupt(given.file, error) from None
        raise InputError(
            f"{given} holds pickled Python objects, which could run code and are never loaded; "
            "save the matrix itself with numpy.save or scipy.sparse.save_npz."
        ) from None
