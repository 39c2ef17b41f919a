"""Dense matrices in text: full or one triangle, with or without labels. cworld and n x (n+3) differ only in those."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tadloom.errors import InputError
from tadloom.io.fields import HEAD_FIELDS, Preview, Row
from tadloom.io.maps.contact_map import ContactMap, Pixels
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.labels import (
    choose_labels,
    count_labels,
    label_of,
    mostly,
    place_bins,
    rises,
    states_assembly,
    written_alike,
)
from tadloom.io.numbers import is_value, to_numbers, why_unreadable
from tadloom.io.tables import locate, refuse, refuse_at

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
