"""Dense matrices: full or one triangle, with or without labels, or as n x (n+3). Text is streamed a row at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tadloom.errors import InputError
from tadloom.io.limits import unusable_counts, why_unusable
from tadloom.io.maps.contact_map import NEAR, ContactMap
from tadloom.io.maps.labels import Placement, names_a_place, place_bins, position_in
from tadloom.io.maps.options import ReadOptions, asked_resolution, stored_resolution
from tadloom.io.maps.spool import SpoolWriter
from tadloom.io.text import MISSING, is_comment, is_number, numbered_lines, split_fields, to_number

CELLS_AT_ONCE = 2**21
_LEADING = 8
"""Fields at the start of a row that show what its labels are."""
_ENOUGH_TO_TELL = 5
"""So many numbers in a row that only rise are positions, not counts."""


def read_dense(path: Path, head: Sequence[tuple[int, str]], separator: str, options: ReadOptions) -> ContactMap:
    """Read a text matrix, given its first lines without comments. One pass finds its bins, and a second its cells."""
    rows = [split_fields(line, separator)[:_LEADING] for _, line in head]
    widths = [len(split_fields(line, separator)) for _, line in head[:_LEADING]]
    if (skip := _header_rows(head, rows, widths, separator)) == len(head):
        raise InputError(
            f"{path} is not a contact map in a format that tadloom reads: .hic, .cool, .mcool, .scool, "
            "a dense matrix, triplets, bedGraph2, HiC-Pro or pairs."
        )
    header = split_fields(head[skip - 1][1], separator) if skip else []
    n_labels = count_labels(rows[skip:], corner=bool(header) and not header[0])

    def body() -> Iterator[tuple[int, str]]:
        return islice((each for each in numbered_lines(path) if not is_comment(each[1])), skip, None)

    numbers, labels = [], []
    for number, line in body():
        numbers.append(number)
        labels.append(label_of(_split_labels(line, separator, n_labels)[0]))
    lengths = [_length(_split_labels(line, separator, n_labels)[1], separator) for _, line in head[skip:]]
    extent = _extent(lengths, len(labels), f"{path}, line {numbers[0]}")

    def locate(row: int) -> str:
        return f"{path}, line {numbers[row]}"

    placement = place_bins(choose_labels(labels, header, path), options, path, locate)
    stored_resolution([placement.bins.resolution], asked_resolution(options), path)
    values = (_split_labels(line, separator, n_labels)[1] for _, line in body())
    blocks = _blocks(values, len(labels), extent, separator, locate)
    name = "cworld" if placement.assembly else "n x (n+3)" if n_labels >= 3 else "dense"
    return store_dense(blocks, placement, name, path, locate)


def store_dense(
    blocks: Iterable[np.ndarray], placement: Placement, name: str, owner: object, locate: Callable[[int], str]
) -> ContactMap:
    """The map of a square matrix that arrives as blocks of whole rows."""
    bins, spool, first, upper_seen = placement.bins, SpoolWriter(owner), 0, False
    names = list(bins.chromsizes)
    in_order = len(names) == 1 and (np.diff(bins.number) > 0).all()
    for block in blocks:
        if (bad := unusable_counts(block)).any():
            row, col = np.argwhere(bad)[0]
            raise InputError(f"{locate(first + row)}: {why_unusable(block[row, col])}")
        # Once the upper triangle is known to be there, the lower is needed only to check the symmetry.
        left = max(0, first - NEAR) if upper_seen and in_order else 0
        row, col = np.nonzero(block[:, left:])
        value, row, col = block[row, col + left], row + first, col + left
        upper_seen = upper_seen or bool(((col > row) & (value > 0)).any())
        for code in np.unique(bins.chrom[first : first + len(block)]):
            within = slice(None) if len(names) == 1 else (bins.chrom[row] == code) & (bins.chrom[col] == code)
            spool.add(names[code], bins.number[row[within]], bins.number[col[within]], value[within])
        first += len(block)
    source, whole = spool.finish(bins.resolution), not placement.labelled and bins.number[0] == 0
    return ContactMap(
        "", None, name, bins.resolution, bins.chromsizes, placement.assembly, source, bool(whole), placement.used
    )


def count_labels(rows: Sequence[Sequence[str]], *, corner: bool) -> int:
    """How many fields at the start of each row are labels. `corner` says that the header begins with an empty one."""
    for skipped in (0, 1):
        if _mostly([_is_interval(row[skipped:], following[skipped:]) for row, following in pairwise(rows)]):
            return skipped + 3
    if words := next((n for n in (2, 1) if _mostly([len(row) > n and not _is_value(row[n - 1]) for row in rows])), 0):
        return words
    return int(corner or _rises([row[0] for row in rows if row]))


def label_of(fields: Sequence[str]) -> str:
    """One label from a row's label fields, of which the last three may be chromosome, start and end."""
    if len(fields) >= 3 and fields[-3] and None not in (span := [position_in(text) for text in fields[-2:]]):
        return f"{fields[-3]}:{span[0]:.15g}-{span[1]:.15g}"
    return fields[-1] if fields else ""


def choose_labels(of_rows: Sequence[str], header: Sequence[str], owner: object) -> Sequence[str]:
    """The labels that tell more, those of the rows or of the columns. If both are positions, they must agree."""
    of_columns = list(header[-len(of_rows) :])
    if len(of_columns) < len(of_rows) or not _tell_positions(of_columns):
        return of_rows
    if not _tell_positions(of_rows):
        return of_columns
    for row, column in zip(of_rows, of_columns, strict=True):
        written_alike = re.sub(r"[\d.]+", "", row) == re.sub(r"[\d.]+", "", column)
        if written_alike and row != column and (position_in(row) is None or position_in(row) != position_in(column)):
            raise InputError(
                f"{owner} has the row {row} where it has the column {column}; "
                "give a matrix with the same bins, in the same order, on both axes."
            )
    return of_rows


def _tell_positions(labels: Sequence[str]) -> bool:
    ends = [position_in(label) for label in (labels[0], labels[-1])]
    only_counted = ends[0] is not None and ends[1] is not None and ends[1] < len(labels) + 5
    return names_a_place(labels[-1]) and not only_counted


def _header_rows(head: Sequence[tuple[int, str]], rows: Sequence[list[str]], widths: list[int], separator: str) -> int:
    """How many titles and rows of column labels come before the first row of values."""
    for at, width in enumerate(widths):
        fields = split_fields(head[at][1], separator)
        is_title = not all(map(_is_value, rows[at])) and at + 1 < len(widths) and abs(widths[at + 1] - width) > 1
        has_values = _is_value(fields[-1]) or _mostly([_is_value(text) for text in fields[1:]]) if fields else False
        labels_columns = _rises(fields[1:]) or (len(fields) > 2 and not fields[0] and _rises(fields[1:], 2))
        if has_values and not is_title and not labels_columns:
            return at
    return len(head)


def _is_value(text: str) -> bool:
    return text in MISSING or is_number(text.replace(",", "."))


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _rises(texts: Sequence[str], at_least: int = _ENOUGH_TO_TELL) -> bool:
    """Whether these are whole numbers that rise, nearly all by the same step or by thousands of base pairs."""
    positions = np.array([position for text in texts[:50] if (position := position_in(text)) is not None])
    if len(positions) < max(at_least, 0.75 * len(texts[:50])) or not all(map(float.is_integer, positions)):
        return False
    steps = np.diff(positions)
    return bool((steps > 0).all() and 2 * (steps % np.median(steps) == 0).sum() > len(steps))


def _is_interval(row: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a row starts with a chromosome, a start and an end, and the next row with the bin after it."""
    if min(len(row), len(following)) < 3 or not all(map(is_number, (*row[1:3], *following[1:3]))):
        return False
    start, end, next_start, next_end = map(float, (*row[1:3], *following[1:3]))
    adjoins = row[0] == following[0] and start < end < next_end and 0 <= next_start - end <= 1
    return adjoins and (end - start >= 99 or not is_number(row[0]))


def _split_labels(line: str, separator: str, n_labels: int) -> tuple[list[str], str]:
    """A row's labels, and the text of its values."""
    if not n_labels:
        return [], line
    between = r"\s+" if separator == " " else re.escape(separator)
    field = r'\s*("[^"]*"|\S+)' if separator == " " else rf' *("[^"]*"|[^{between}]*) *'
    if match := re.match(f"{field}(?:{between}|$)" * n_labels, line):
        return [text.strip(' "') for text in match.groups()], line[match.end() :]
    return [], ""


def _length(values: str, separator: str) -> range:
    """How many values a row may be said to have, as empty fields at its end may or may not count."""
    least = len(split_fields(values, separator))
    return range(least, 1 + (least if separator == " " else values.count(separator) + 1))


def _extent(lengths: Sequence[range], n: int, where: str) -> Callable[[int], slice]:
    """For each row, the columns that it gives: all, or those of one triangle."""
    shapes: list[Callable[[int], slice]] = [lambda i: slice(0, n), lambda i: slice(0, i + 1), lambda i: slice(i, n)]
    for shape in shapes:
        if _mostly([shape(i).stop - shape(i).start in length for i, length in enumerate(lengths)]):
            return shape
    raise InputError(
        f"{where}: {lengths[0].start:,} values in a row, but there are {n:,} rows. A dense matrix is square or one "
        "triangle, and a list of contacts is triplets, bedGraph2 or pairs; if the file was cut short, copy it again."
    )


def _blocks(
    rows: Iterator[str], n: int, extent: Callable[[int], slice], separator: str, locate: Callable[[int], str]
) -> Iterator[np.ndarray]:
    height = max(1, CELLS_AT_ONCE // n)
    for first in range(0, n, height):
        block = np.zeros((min(height, n - first), n))
        for i, text in enumerate(islice(rows, height), first):
            cells = block[i - first, extent(i)]
            try:
                cells[:] = _values(text, separator, len(cells))
            except ValueError as error:
                raise InputError(f"{locate(i)}: {error}") from None
        yield block


def _values(text: str, separator: str, expected: int) -> np.ndarray | list[float]:
    """Arrow reads a plain row quickly. One with quotes or empty fields is read field by field."""
    plain = pa.array([text.strip(" ").rstrip().rstrip(separator).replace("NA", "nan")])
    fields = pc.ascii_split_whitespace(plain) if separator == " " else pc.split_pattern(plain, separator)
    if len(fields.values) == expected:
        with suppress(pa.ArrowInvalid):
            fields.values[:20].cast(pa.float64())  # Arrow is slow to fail on a long row.
            return fields.values.cast(pa.float64()).to_numpy()
    if expected not in (length := _length(text, separator)):
        raise ValueError(
            f"{length.start:,} values where {expected:,} are expected; mend the line, "
            "or copy the file again if it was cut short."
        )
    return [to_number(field) for field in split_fields(text, separator)] + [np.nan] * (expected - length.start)
