"""Two bins and a count: by position or number on one chromosome, or by the ids of HiC-Pro's table of bins."""

from collections.abc import Iterator

from tadloom.io.maps.bin_table import read_bin_table
from tadloom.io.maps.contact_map import ContactMap, Pixels
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.layouts import ListShapes
from tadloom.io.maps.lists import parsed_blocks, read_counts
from tadloom.io.tables import refuse

_ROWS = ListShapes("triplets", {"nnv": "pos1 pos2 value"})


def _read_hic_pro(given: MapInput) -> ContactMap:
    bins, ids = read_bin_table(given)

    def cells() -> Iterator[Pixels]:
        for block in parsed_blocks(_ROWS.layout(given.preview), given)[1]:
            row, col = ids.get_indexer(block["pos1"]), ids.get_indexer(block["pos2"])
            if len(unknown := block["pos1"].where(row < 0, block["pos2"])[(row < 0) | (col < 0)]):
                why = f"the bin {unknown.iloc[0]} is not in --bins; give the table made with this matrix."
                refuse(given.preview.source, unknown.index, True, why)
            yield Pixels(row, col, block["value"].to_numpy())

    return bins.store(cells(), given, str)


TRIPLETS = MapFormat(
    "triplets",
    lambda given: given.options.get("bins") is None and _ROWS.fitted(given.preview),
    lambda given: read_counts(given, _ROWS.layout(given.preview)),
)
HIC_PRO = MapFormat(
    "hic-pro", lambda given: given.options.get("bins") is not None and _ROWS.fitted(given.preview), _read_hic_pro
)
