"""Sample sheets."""

from pathlib import Path
from unicodedata import normalize

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.tables import TableSource, describe, find_column, locate, read_table


def read_samples(sheet: TableSource, *, need_condition: bool = True) -> pd.DataFrame:
    """Read `sample`, `condition`, `path`, `time`, `batch` and `row`, in the sheet's order.

    Paths are resolved against the sheet's folder; those of a DataFrame may also be maps in memory. `time` and `batch`
    are text, and missing throughout where the sheet has none. `row` names the row for messages: `s.tsv, line 3`.
    """
    required = ["sample", "condition", "path"] if need_condition else ["sample", "path"]
    table = read_table(sheet, required=required, numbers=False)
    if table.empty:
        raise InputError(f"{describe(sheet)} lists no samples; add a row for each map.")
    rows = [locate(sheet, label) for label in table.index]
    samples = pd.DataFrame({name: _column(table, name, rows, name in required) for name in _COLUMNS})
    if len(again := samples.index[samples["sample"].duplicated()]):
        raise InputError(f"{rows[again[0]]}: the sample {samples['sample'][again[0]]!r} is listed twice; rename one.")
    spellings = samples["condition"].dropna().drop_duplicates()
    if len(alike := spellings[spellings.str.lower().duplicated()]):
        raise InputError(
            f"{rows[alike.index[0]]}: the condition {alike.iloc[0]!r} differs from another only in letter case; "
            "spell them the same, or give them different names."
        )
    folder = Path() if isinstance(sheet, pd.DataFrame) else Path(sheet).parent
    paths = [
        str(folder / Path(path).expanduser()) if isinstance(path, str | Path) else path for path in samples["path"]
    ]
    return samples.assign(path=pd.Series(paths, dtype=object), row=rows)


_COLUMNS = ("sample", "condition", "path", "time", "batch")


def _column(table: pd.DataFrame, name: str, rows: list[str], required: bool) -> pd.Series:
    """One column, which is either filled in every row or, if optional, in none."""
    found = find_column(table.columns, name)
    values = table[found].reset_index(drop=True) if found else pd.Series([None] * len(table))
    blank = values.isna() | values.map(lambda value: isinstance(value, str) and not value.strip())
    if blank.all() and not required:
        return pd.Series([None] * len(table), dtype=object)
    if blank.any():
        raise InputError(f"{rows[blank.argmax()]}: the {name} is empty; fill it in for every sample.")
    return values if name == "path" else values.map(lambda value: " ".join(normalize("NFC", str(value)).split()))
