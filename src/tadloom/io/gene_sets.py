"""Lists of genes, and GMT files of gene sets."""

import logging
from collections.abc import Iterable
from pathlib import Path

from tadloom.errors import InputError
from tadloom.io.fields import Preview, Row
from tadloom.io.tables import find_column

log = logging.getLogger(__name__)


_TOP = 5
"""Rows within which a list begins."""
_HEADERS = ("symbol", "gene_symbol", "gene", "genes", "gene_name", "gene_id", "name", "id")


def read_gene_list(source: str | Path | Iterable[str]) -> list[str]:
    """The names in a file's first column, in the column that a header calls `gene` or so, or on its only line."""
    if not isinstance(source, str | Path):
        names = [str(name).strip() for name in source]
    else:
        rows = _below_titles([row for row in Preview.of(source).all_rows() if row.fields])
        if rows and (header := find_column(rows[0], *_HEADERS)):
            column = rows[0].index(header)
            names = [fields[column] for fields in rows[1:] if column < len(fields)]
        else:
            names = rows[0] if len(rows) == 1 else [fields[0] for fields in rows]
    if not any(names):
        where = source if isinstance(source, str | Path) else "the gene list"
        raise InputError(f"{where} names no genes; put one in each line.")
    return list(dict.fromkeys(filter(None, names)))


def _below_titles(rows: list[Row]) -> list[list[str]]:
    """A title stands above a header, or else above a blank line, where it is known by not being written as a gene."""

    def shape(row: Row) -> tuple[int, bool]:
        return len(row.fields), " " in row.fields[0]

    headers = (at for at, row in enumerate(rows[:_TOP]) if find_column(row.fields, *_HEADERS[:6]))
    first = next((at for at in headers if len(rows[at].fields) == len(rows[-1].fields)), None)
    if first is None:
        apart = next((at for at in range(1, len(rows[:_TOP])) if rows[at].line > rows[at - 1].line + 1), 0)
        shapes = set(map(shape, rows[apart:]))
        first = apart if len(shapes) == 1 < len(rows) - apart and shapes.isdisjoint(map(shape, rows[:apart])) else 0
    if first:
        log.info("The gene list starts in line %d; what is above that is taken for a title.", rows[first].line)
    return [row.fields for row in rows[first:]]


def read_gmt(path: str | Path) -> dict[str, list[str]]:
    """Each set's genes. A line holds a name, a description and the genes, separated by tabs."""
    sets: dict[str, list[str]] = {}
    for number, fields, width, _ in Preview.of(path, "\t").all_rows(comments=True):
        name, *rest = fields or [""]
        if name.startswith("#"):
            continue
        if width < 2 or not name:
            raise InputError(f"{path}, line {number}: expected a name, a description and genes, separated by tabs.")
        genes = [gene.partition(",")[0] for gene in rest[1:] if gene]  # Enrichr writes GENE,weight.
        if not genes and not sets:  # A title, which a spreadsheet has padded with tabs.
            continue
        if sets.setdefault(name, genes) != genes:
            raise InputError(f"{path}, line {number}: a second, different set is called {name!r}; rename one.")
    if not sets:
        raise InputError(f"{path} has no gene sets; each line needs a name, a description and genes.")
    return sets


def write_gene_list(names: Iterable[str], path: Path) -> None:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    lines = ("'" * name.startswith(("=", "+", "-", "@")) + name + "\n" for name in dict.fromkeys(names))
    path.write_text("".join(lines), encoding="utf-8")
