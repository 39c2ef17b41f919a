"""HiCExplorer's .h5: a sparse matrix by rows, and its bins. Its values are used as stored, corrected or not."""

import numpy as np

from tadloom.io.maps.bin_table import BinTable
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.given import MapFormat, MapInput
from tadloom.io.maps.hdf5 import column, open_hdf5, row_index, sparse_cells
from tadloom.io.text import corrupt, corrupt_on


def _read(given: MapInput) -> ContactMap:
    import hdf5plugin  # noqa: F401 (it lets h5py unpack the blosc compression that HiCExplorer uses)

    def where(row: int) -> str:
        return f"{given}, bin {row}"

    with open_hdf5(given.file) as file:
        with corrupt_on(given, UnicodeDecodeError):
            chroms = np.char.decode(column(file, "intervals/chr_list", "SO")[:].astype("S"), "utf-8")
        starts, ends = (column(file, f"intervals/{name}_list")[:].astype(np.int64) for name in ("start", "end"))
        columns, values = column(file, "matrix/indices", "iu", np.inf), column(file, "matrix/data", most=np.inf)
        if not 0 < len(chroms) == len(starts) == len(ends) or len(columns) != len(values):
            raise corrupt(given, "its lists differ in length")
        cells = sparse_cells(row_index(file, "matrix/indptr", len(chroms), len(values)), columns, values)
        return BinTable.of(chroms, starts, ends, given, where).store(cells, given, where)


def _fits(given: MapInput) -> bool:
    return {"matrix", "intervals"} <= (given.hdf5 or set())


HICEXPLORER = MapFormat("hicexplorer", _fits, _read, could_be=_fits)
