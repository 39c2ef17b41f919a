"""Lists of genes, and GMT files of gene sets."""

from collections.abc import Iterable
from pathlib import Path

from tadloom.errors import InputError
from tadloom.io.fields import Preview
from tadloom.io.tables import find_column

_HEADERS = ("symbol", "gene_symbol", "gene", "genes", "gene_name", "gene_id", "name", "id")


def read_gene_list(source: str | Path | Iterable[str]) -> list[str]:
    """The names in a file's first column, in the column that a header calls `gene` or so, or on its only line."""
    if not isinstance(source, str | Path):
        names = [str(name).strip() for name in source]
    else:
        rows = [row.fields for piece in Preview.of(source).pieces() for row in piece.rows() if row.fields]
        above = [fields for fields in rows[:4] if len(fields) == len(rows[-1]) and find_column(fields, *_HEADERS[:5])]
        rows = rows[rows.index(above[0]) :] if above and len(rows[-1]) > 1 else rows  # A table's header, below titles.
        if rows and (header := find_column(rows[0], *_HEADERS)):
            column = rows[0].index(header)
            names = [fields[column] for fields in rows[1:] if column < len(fields)]
        else:
            names = rows[0] if len(rows) == 1 else [fields[0] for fields in rows]
    if not any(names):
        where = source if isinstance(source, str | Path) else "the gene list"
        raise InputError(f"{where} names no genes; put one in each line.")
    return list(dict.fromkeys(filter(None, names)))


def read_gmt(path: str | Path) -> dict[str, list[str]]:
    """Each set's genes. A line holds a name, a description and the genes, separated by tabs."""
    sets: dict[str, list[str]] = {}
    for number, fields, width, _ in (
        row for piece in Preview.of(path, "\t").pieces(comments=True) for row in piece.rows()
    ):
        name, *rest = fields or [""]
        if name.startswith("#"):
            continue
        if width < 2 or not name:
            raise InputError(f"{path}, line {number}: expected a name, a description and genes, separated by tabs.")
        genes = [gene.partition(",")[0] for gene in rest[1:] if gene]  # Enrichr writes GENE,weight.
        if sets.setdefault(name, genes) != genes:
            raise InputError(f"{path}, line {number}: a second, different set is called {name!r}; rename one.")
    if not any(sets.values()):
        raise InputError(f"{path} has no gene sets; each line needs a name, a description and genes.")
    return sets


def write_gene_list(names: Iterable[str], path: Path) -> None:
    path.write_text("".join(f"{name}\n" for name in dict.fromkeys(names)), encoding="utf-8")
