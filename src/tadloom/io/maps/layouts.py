"""Which field of a list of contacts holds what. The formats that are lists describe their rows in these terms."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import HEAD_FIELDS, Preview, Row
from tadloom.io.maps.spool import CELLS_AT_ONCE
from tadloom.io.tables import find_column, numbers_in, refuse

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
