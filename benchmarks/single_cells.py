"""Calls at a single cell's depth against the bulk map's and against chance: on thinned maps, and on real cells."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from common import parser, print_table

import tadloom
from tadloom.calling.cells import agreement_with, call_cell
from tadloom.calling.methods import make_caller
from tadloom.domains import DomainChoice
from tadloom.genome import Region
from tadloom.io.maps.agreement import pool, select_regions
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import open_map

CELLS = 20


def against_bulk(cells: list[ContactMap], bulk: ContactMap, method: str = "tadloom") -> pd.DataFrame:
    regions, caller = select_regions([bulk, *cells]).regions, make_caller(method)
    reference = call_cell(bulk, regions, caller, DomainChoice()).tables["edges"]
    calls = [call_cell(cell, regions, caller, DomainChoice()).tables["edges"] for cell in cells]
    return pd.DataFrame([{"boundaries": edges["called"].sum(), **agreement_with(edges, reference)} for edges in calls])


def thinned_cells(bulk: ContactMap, contacts: int, rng: np.random.Generator, shifted: bool) -> list[ContactMap]:
    """Cells drawn from the bulk map. Shifted along the chromosome, they should agree with it only by chance."""
    ((chrom, size),) = bulk.chromsizes.items()
    row, col, value = map(np.concatenate, zip(*bulk.pixels(Region(chrom, 0, size), None), strict=True))
    n, cells = -(-size // bulk.resolution), []
    for _ in range(CELLS):
        kept, shift = rng.binomial(value.astype(int), contacts / value.sum()), shifted * rng.integers(20, n - 20)
        ends = np.sort([(row + shift) % n, (col + shift) % n], axis=0)
        matrix = scipy.sparse.coo_array((kept[kept > 0], tuple(ends[:, kept > 0])), shape=(n, n))
        cells.append(open_map(matrix, resolution=bulk.resolution, chrom=chrom))
    return cells


def thinned_row(bulk: ContactMap, contacts: int, rng: np.random.Generator, shifted: bool = False) -> dict:
    cells = thinned_cells(bulk, contacts, rng, shifted)
    scores = against_bulk(cells, bulk)
    together = tadloom.call(samples=pd.DataFrame({"sample": range(CELLS), "path": cells}), nproc=1)
    pooled = against_bulk([pool(cells, "sum", None, "cells")], bulk).iloc[0]
    return {
        "bin": f"{bulk.resolution // 1000} kb",
        "contacts": f"{contacts:,}" + ", shifted" * shifted,
        "boundaries": scores.boundaries.mean(),
        "agreement": scores.agreement.mean(),
        "chance": scores.chance.mean(),
        "cells with p < 0.05": int((scores.pvalue < 0.05).sum()),
        "cells warned of": int((~(together.cells.qvalue <= 0.05)).sum()),
        "pseudo-bulk boundaries": int(pooled.boundaries),
        "pseudo-bulk agreement": pooled.agreement,
    }


def real_rows(data: Path) -> list[dict]:
    bulk = open_map(data / "maps/GM12878.100kb.cool")
    chr3 = open_map(data / "formats/single-cell.chr3.bin-indices.txt", resolution="50kb", chrom="chr3", first_bin=0)
    cells = {
        "GM12878, Dip-C cell 11": open_map(data / "formats/dipc-cell11.con.txt.gz", resolution="100kb"),
        "GM12878, chr3 of one cell": open_map(chr3, resolution="100kb"),
    }
    rows = [
        {"cell": name, "method": method, "against": "bulk", **against_bulk([cell], bulk, method).to_dict("records")[0]}
        for name, cell in cells.items()
        for method in ("tadloom", "binder")
    ]
    mouse = tadloom.call(data / "formats/cooler_test_file.scool", nproc=1).cells
    for cell in mouse.to_dict("records"):
        scores = {name: cell[name] for name in ("boundaries", "agreement", "chance", "pvalue")}
        rows.append({"cell": f"mouse, {cell['cell'][:10]}", "method": "tadloom", "against": "other cells", **scores})
    return rows


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    data, rng = parser(__doc__).parse_args().shared / "data", np.random.default_rng(0)
    rows = []
    for resolution in ("50kb", "100kb"):
        bulk = open_map(data / "maps/GM12878.chr20.25kb.cool", resolution=resolution)
        rows += [thinned_row(bulk, contacts, rng) for contacts in (1_000, 5_000, 20_000, 100_000)]
    rows.append(thinned_row(bulk, 100_000, rng, shifted=True))
    print_table(f"{CELLS} cells thinned from GM12878 chr20, against the full map's calls", rows)
    print_table("Real cells at 100 kb", real_rows(data))
