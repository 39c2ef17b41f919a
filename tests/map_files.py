"""A small map with clear domains, written in each format that people bring. It uses none of tadloom's own code."""

import gzip

import numpy as np
import pandas as pd

BIN = 50_000
CHROM = "chr7"
EDGES = (0, 9, 21, 30, 44, 52, 60)
NAMED = {"chrom": CHROM}
UNLABELLED = {"chrom": CHROM, "resolution": BIN}


def counts(seed=0, depth=200, edges=EDGES):
    n = edges[-1]
    domain = np.searchsorted(edges, np.arange(n), side="right")
    distance = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    rate = depth / (1 + distance) * np.where(np.equal.outer(domain, domain), 1, 0.25)
    upper = np.triu(np.random.default_rng(seed).poisson(rate))
    return upper + np.triu(upper, 1).T


def cells(matrix):
    """Row, column and count of the upper triangle's non-zero cells."""
    return [(i, j, matrix[i, j].item()) for i, j in np.argwhere(np.triu(matrix)).tolist()]


def text(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def save(path, content):
    data = content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def labelled(matrix, labels, corner=("",)):
    return [[*corner, *labels], *([label, *row] for label, row in zip(labels, matrix.tolist(), strict=True))]


def starts(matrix):
    return [i * BIN for i in range(len(matrix))]


def interval(i):
    return [CHROM, i * BIN, (i + 1) * BIN]


def reads(matrix):
    """One pair of positions, counted from 1, for each contact: the first base of one bin and the last of the other."""
    return [(i * BIN + 1, (j + 1) * BIN) for i, j, count in cells(matrix) for _ in range(count)]


def pairs_header(matrix):
    lines = ["## pairs format v1.0", f"#chromsize: {CHROM} {len(matrix) * BIN}", "#columns: readID chr1 pos1 chr2 pos2"]
    return [[line] for line in lines]


# For each text format: its rows, given the matrix, and the options that it needs.
TEXT_FORMATS = {
    "dense": (lambda m: m.tolist(), UNLABELLED),
    "dense, upper filled": (lambda m: np.triu(m).tolist(), UNLABELLED),
    "dense, lower filled": (lambda m: np.tril(m).tolist(), UNLABELLED),
    "dense, upper only": (lambda m: [row[i:] for i, row in enumerate(m.tolist())], UNLABELLED),
    "dense, lower only": (lambda m: [row[: i + 1] for i, row in enumerate(m.tolist())], UNLABELLED),
    "dense, NA below": (lambda m: [["NA"] * i + row[i:] for i, row in enumerate(m.tolist())], UNLABELLED),
    "dense from pandas": (lambda m: labelled(m, range(len(m))), UNLABELLED),
    "dense from R": (
        lambda m: [[f"V{i + 1}" for i in range(len(m))], *([i + 1, *row] for i, row in enumerate(m.tolist()))],
        UNLABELLED,
    ),
    "position labels": (lambda m: labelled(m, starts(m)), NAMED),
    "position labels from R": (lambda m: labelled(m, [f"{start:g}" for start in starts(m)], corner=()), NAMED),
    "position labels, grouped": (
        lambda m: labelled(m, [f"{start:_}".replace("_", "\u202f") for start in starts(m)]),
        NAMED,
    ),
    "position header only": (lambda m: [[f"X{start}" for start in starts(m)], *m.tolist()], NAMED),
    "position index only": (lambda m: labelled(m, starts(m))[1:], NAMED),
    "region labels": (lambda m: labelled(m, [f"{CHROM}:{s}-{s + BIN}" for s in starts(m)], corner=("bins",)), {}),
    "start labels": (lambda m: labelled(m, [f"{CHROM}-{s}" for s in starts(m)]), {}),
    "cworld": (lambda m: labelled(m, [f"b{s}|hg19|{CHROM}:{s + 1}-{s + BIN + 1}" for s in starts(m)], ("60x60",)), {}),
    "n x (n+3)": (lambda m: [interval(i) + row for i, row in enumerate(m.tolist())], {}),
    "n x (n+3), bare names": (lambda m: [[7, *interval(i)[1:], *row] for i, row in enumerate(m.tolist())], {}),
    "n x (n+3) from R": (
        lambda m: [
            [f"V{i}" for i in range(len(m) + 3)],
            *([i + 1, *interval(i), *r] for i, r in enumerate(m.tolist())),
        ],
        {},
    ),
    "juicer dump": (lambda m: [(i * BIN, j * BIN, float(v)) for i, j, v in cells(m)], NAMED),
    "triplets, 8e+06": (lambda m: [(f"{i * BIN:g}", f"{j * BIN:e}", v) for i, j, v in cells(m)], NAMED),
    "triplets, lower": (lambda m: [(j * BIN, i * BIN, v) for i, j, v in cells(m)], NAMED),
    "triplets, both": (lambda m: [(i * BIN, j * BIN, v) for (i, j), v in np.ndenumerate(m)], NAMED),
    "triplets, mirrored": (lambda m: [(*ends[::way], v) for way in (1, -1) for *ends, v in cells(m)], UNLABELLED),
    "triplets, either order": (lambda m: [(*ends[:: v % 2 or -1], v) for *ends, v in cells(m)], UNLABELLED),
    "triplets, header": (lambda m: [("Bin1_ID", "Bin2_ID", "Count"), *cells(m)], UNLABELLED),
    "triplets from 1": (lambda m: [(i + 1, j + 1, v) for i, j, v in cells(m)], UNLABELLED | {"first_bin": 1}),
    "triplets from R": (
        lambda m: [
            ("region1", "region2", "IF"),
            *((k + 1, i * BIN, j * BIN, v) for k, (i, j, v) in enumerate(cells(m))),
        ],
        NAMED,
    ),
    "triplets from pandas": (lambda m: [("", 0, 1, 2), *((k, *cell) for k, cell in enumerate(cells(m)))], UNLABELLED),
    "bedgraph2": (lambda m: [(*interval(i), *interval(j), v) for i, j, v in cells(m)], {}),
    "named columns": (
        lambda m: (
            [("Count", "note", "Start2", "start1", "chr1", "chr2")]
            + [(v, "x", j * BIN, i * BIN, CHROM, CHROM) for i, j, v in cells(m)]
        ),
        {},
    ),
    "five columns": (lambda m: [(CHROM, i * BIN, CHROM, j * BIN, v) for i, j, v in cells(m)], {}),
    "five columns, midpoints": (
        lambda m: [(7, i * BIN + BIN // 2, 7, j * BIN + BIN // 2, v) for i, j, v in cells(m)],
        {},
    ),
    "pairs": (lambda m: pairs_header(m) + [(".", CHROM, a, CHROM, b) for a, b in reads(m)], {"resolution": BIN}),
    "pairs, no header": (lambda m: [("r1", 7, b, 7, a, "+", "-") for a, b in reads(m)], {"resolution": BIN}),
    "valid pairs": (lambda m: [("r1", CHROM, a, "+", CHROM, b, "-", 300) for a, b in reads(m)], {"resolution": BIN}),
    "bedgraph2, balanced": (
        lambda m: [(7, *interval(i)[1:], 7, *interval(j)[1:], v, v / 9 if i > 1 else "") for i, j, v in cells(m)],
        {},
    ),
    "pairs, marked": (
        lambda m: [
            row
            for a, b in reads(m)
            for row in (
                ("r", 7, a, 7, b, "+", "-", "UU"),
                ("d", 7, a, 7, b, "+", "-", "DD"),
                ("u", "!", 0, 7, b, "-", "-", "NU"),
            )
        ],
        {"resolution": BIN},
    ),
    "juicer, short": (lambda m: [(0, 7, a, 0, 16, 7, b, 1) for a, b in reads(m)], {"resolution": BIN}),
    "juicer, scored": (lambda m: [(0, CHROM, i * BIN, 0, 0, CHROM, j * BIN, 1, v) for i, j, v in cells(m)], {}),
    "juicer, medium": (
        lambda m: [("r1", 16, CHROM, b, 9, 0, CHROM, a, 3, 60, 0) for a, b in reads(m)],
        {"resolution": BIN},
    ),
    "juicer, long": (
        lambda m: [(0, 7, a, 3, 16, 7, b, 9, 60, "4M", "ACGT", 60, "4M", "GGCA", "r/1", "r/2") for a, b in reads(m)],
        {"resolution": BIN},
    ),
    "dip-c": (lambda m: [(f"7,{a},0", f"7,{b},.") for a, b in reads(m)], {"resolution": BIN}),
}


def bins_and_pixels(matrices, resolution=BIN):
    bins, pixels = [], []
    for chrom, matrix in matrices.items():
        pixels += [(i + len(bins), j + len(bins), count) for i, j, count in cells(matrix)]
        bins += [(chrom, i * resolution, (i + 1) * resolution) for i in range(len(matrix))]
    return pd.DataFrame(bins, columns=["chrom", "start", "end"]), pd.DataFrame(
        pixels, columns=["bin1_id", "bin2_id", "count"]
    )


def write_cool(uri, matrices, resolution=BIN, **options):
    """A cooler of matrices by chromosome."""
    import cooler

    bins, pixels = bins_and_pixels(matrices, resolution)
    cooler.create_cooler(
        str(uri), bins, pixels, dtypes={"count": pixels["count"].dtype if len(pixels) else int}, **options
    )
    return uri


def write_hicexplorer(path, bins, matrix):
    """HiCExplorer's .h5: the upper triangle by rows, compressed by blosc."""
    import h5py
    import hdf5plugin
    import scipy.sparse

    upper = scipy.sparse.csr_array(np.triu(matrix))
    lists = {f"matrix/{name}": getattr(upper, name) for name in ("data", "indices", "indptr", "shape")}
    lists |= {"intervals/start_list": bins.start, "intervals/end_list": bins.end}
    with h5py.File(path, "w") as file:
        for name, values in (lists | {"intervals/chr_list": np.array(bins.chrom.tolist(), dtype="S")}).items():
            file.create_dataset(name, data=np.asarray(values), **hdf5plugin.Blosc())
    return path


def write_scool(path, matrices_by_cell):
    import cooler

    tables = {cell: bins_and_pixels(matrices) for cell, matrices in matrices_by_cell.items()}
    bins = next(iter(tables.values()))[0]
    cooler.create_scool(str(path), bins, {cell: pixels for cell, (_, pixels) in tables.items()}, ordered=True)
    return path


def write_hic(path, matrices):
    import hictkpy

    sizes = {chrom: len(matrix) * BIN for chrom, matrix in matrices.items()}
    writer = hictkpy.hic.FileWriter(str(path), sizes, BIN, tmpdir=path.parent, compression_lvl=1, chunk_size=100_000)
    writer.add_pixels(bins_and_pixels(matrices)[1])
    writer.finalize()
    return path


def matrix_of(contact_map, chrom=CHROM):
    """The whole matrix of a chromosome, as tadloom reads it through a band."""
    from tadloom.band import to_square
    from tadloom.genome import parse_region

    region = parse_region(chrom, contact_map.chromsizes)
    n = -(-region.end // contact_map.resolution)
    return to_square(contact_map.band(region, n).counts, 0, n)


def tadloom_command(*arguments):
    """Run the command in this process."""
    from click.testing import CliRunner

    from tadloom.cli import tadloom

    return CliRunner().invoke(tadloom, list(map(str, arguments)), catch_exceptions=False)
