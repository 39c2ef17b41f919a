"""Sample sheets."""

import re
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from tadloom.errors import InputError
from tadloom.io.fields import Preview, TableSource
from tadloom.io.tables import (
    describe,
    find_column,
    find_header,
    first_full_row,
    locate,
    read_below,
    warned,
    warnings_of,
)

_COLUMNS = ("sample", "condition", "path", "time", "batch")
_UNIT = r"(s|sec(ond)?s?|m|min(ute)?s?|h|hrs?|hours?|hp[fi]|d|days?|dp[fi]|w|wks?|weeks?|months?|years?)"
_TIME = rf"time[\W_]*(points?)?([\W_]*(in[\W_]+)?{_UNIT}|\s*[(\[].*)?\W*"


def read_samples(sheet: TableSource, *, need_condition: bool = True) -> pd.DataFrame:
    """Read `sample`, `condition`, `path`, `time`, `batch` and `row`, then the sheet's other columns, in its order.

    Paths are resolved against the sheet's folder; those of a DataFrame may also be maps in memory. `time` and `batch`
    are text, and missing throughout where the sheet has none. `row` names the row for messages: `s.tsv, line 3`.
    The other columns keep their names and are not checked; those of a file are text, and empty where it is.
    """
    required = ["sample", "condition", "path"] if need_condition else ["sample", "path"]
    preview = Preview.of(sheet, expected="a sample sheet in text, with the columns sample, condition and path")
    header = find_header(preview, *([name] for name in required)) or first_full_row(preview)
    table = read_below(preview, header, comments=True)
    found = {name: find_column(table, name) for name in _COLUMNS}
    if lacking := next((name for name in required if found[name] is None), None):
        raise InputError(
            f"{describe(sheet)} has no column {lacking!r}; its header has {', '.join(table.columns[:12])}."
        )
    if table.empty:
        raise InputError(f"{describe(sheet)} lists no samples; add a row for each map.")
    if not need_condition:
        found["time"] = found["time"] or _time_column(table, sheet, has_condition=bool(found["condition"]))
    rows = [locate(sheet, label) for label in table.index]
    table = table.reset_index(drop=True)
    samples = pd.DataFrame({name: _column(table, name, found[name], rows, name in required) for name in _COLUMNS})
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
    others = table.drop(columns=[name for name in found.values() if name]).rename(columns={"row": "row_"})
    samples = samples.assign(path=pd.Series(paths, dtype=object), row=rows)
    return warned(pd.concat([samples, others], axis=1), *warnings_of(table))


def _time_column(table: pd.DataFrame, sheet: TableSource, *, has_condition: bool) -> str | None:
    """`Time (min)`, `time_h` or `timepoint`. `day` could be a batch, so it counts only if nothing else orders them."""
    pattern = _TIME if has_condition else rf"{_TIME}|(?=..){_UNIT}"
    names = [name for name in table if re.fullmatch(pattern, name, re.IGNORECASE)]
    if len(names) > 1:
        raise InputError(f"{describe(sheet)} has the columns {' and '.join(names)}; call the one to use `time`.")
    return names[0] if names else None


def _column(table: pd.DataFrame, name: str, found: str | None, rows: list[str], required: bool) -> pd.Series:
    """One column, which is either filled in every row or, if optional, in none."""
    values = table[found] if found else pd.Series([None] * len(table))
    blank = values.isna() | values.map(lambda value: isinstance(value, str) and not value.strip())
    if blank.all() and not required:
        return pd.Series([None] * len(table), dtype=object)
    if blank.any():
        raise InputError(f"{rows[blank.argmax()]}: the {name} is empty; fill it in for every sample.")
    return values if name == "path" else values.map(lambda value: " ".join(normalize("NFC", str(value)).split()))
