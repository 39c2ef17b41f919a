"""Tables of expression: a row for each gene and a column for each sample."""

import numpy as np
import pandas as pd

from tadloom.errors import InputError
from tadloom.io.tables import TableSource, describe, find_column, locate, numbers_if_all, read_table
from tadloom.io.text import MISSING, is_number


def read_expression(source: TableSource) -> pd.DataFrame:
    """The numeric columns, indexed by the first column of text. Other text, such as descriptions, is left out."""
    if isinstance(source, pd.DataFrame) and not pd.api.types.is_numeric_dtype(source.index):
        source = source.reset_index()
    table = _genes_first(read_table(source))
    values = table.iloc[:, 1:].select_dtypes("number").dropna(axis="columns", how="all").astype(float)
    for column in table.columns[1:].difference(values.columns):
        _refuse_stray_text(table[column], source)
    if values.empty:
        raise InputError(
            f"{describe(source)} has no expression values; it needs a header, genes in the first column, "
            "and a column of numbers for each sample."
        )
    if len(bad := np.argwhere(((values < 0) | np.isinf(values)).to_numpy())):
        row, column = bad[0]
        raise InputError(
            f"{locate(source, values.index[row])}: {values.columns[column]} is {values.iat[row, column]:g}; "
            "give expression such as TPM or RPKM, not its logarithm."
        )
    return values.set_axis(pd.Index(table.iloc[:, 0].astype(str).str.strip(), name="gene"))


def _genes_first(table: pd.DataFrame) -> pd.DataFrame:
    """If the first column holds numbers, a later one of text names the genes; the numbers are a sample or an index."""
    first, texts = table.columns[0], table.columns[1:].difference(table.select_dtypes("number").columns, sort=False)
    numbers = numbers_if_all(table[first].astype(str))
    if texts.empty or not pd.api.types.is_numeric_dtype(numbers):
        return table
    table = table[[texts[0], *table.columns.drop(texts[0])]].assign(**{first: numbers})
    is_index = find_column([first], "column_1", "id", "gene_id", "entrez", "entrez_id")
    return table.drop(columns=first) if is_index else table


def _refuse_stray_text(column: pd.Series, source: TableSource) -> None:
    """A column of mostly numbers is a sample, and must not be dropped for the sake of one bad cell."""
    cells = column.dropna().astype(str)
    cells = cells[~cells.isin(MISSING)]
    numeric = cells.str.replace(",", ".").map(is_number).astype(bool)
    if numeric.mean() > 0.5:
        label = numeric.idxmin()
        raise InputError(
            f"{locate(source, label)}: {cells[label]!r} in column {column.name} is not a plain number; "
            "write it like 1234.5, or NA if it is missing."
        )
