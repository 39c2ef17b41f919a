"""One sample's estimates from salmon, or from kallisto, RSEM or StringTie. Of their columns, only TPM is expression."""

from pathlib import Path

import pandas as pd

from tadloom.io.annotations.formats.samples_table import expression_of
from tadloom.io.fields import Preview, Row
from tadloom.io.formats import Format
from tadloom.io.tables import find_column, find_header, read_named


def _header(preview: Preview) -> Row | None:
    return find_header(preview, ["TPM"], ["EffectiveLength", "eff_length", "Coverage"])


def _read(preview: Preview) -> pd.DataFrame:
    """The sample is named after the file or, where all samples' files have one name, after its folder."""
    table, name = read_named(preview, ["TPM"], lacks="a column TPM"), "TPM"
    if not isinstance(preview.source, pd.DataFrame):
        path = Path(preview.source).absolute()
        stem = path.name.partition(".")[0]
        name = path.parent.name if stem in ("quant", "abundance") else stem
    genes = table[find_column(table, "Name", "target_id", "gene_id") or table.columns[0]]
    return expression_of(table[[find_column(table, "TPM")]].set_axis([name], axis=1), genes, preview.source)


SALMON = Format("salmon", _header, _read, special_case_of=("table",))
