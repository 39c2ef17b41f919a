"""Fuzz the readers: damage small valid files at random, and expect a result or an InputError, quickly.

Where the damage is only to the way the file is saved, the counts must also be the same.
"""

import argparse
import logging
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.sparse

from tadloom.errors import InputError
from tadloom.genome import Region
from tadloom.io.calls import read_calls
from tadloom.io.expression import read_expression
from tadloom.io.gene_sets import read_gene_list, read_gmt
from tadloom.io.intervals import read_genes, read_intervals, read_pairs
from tadloom.io.maps.opener import open_map, read_renaming
from tadloom.io.samples import read_samples
from tadloom.io.sequences import read_motifs
from tadloom.io.tracks import read_eigenvector
from tadloom.io.variants import read_variants

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import map_files

TOKENS = [
    *"\t\n\r ,;\"'#%-+.:|!0\0é²٣\ufeff\x0b\x1c\u2028", "", "NA", "nan", "inf", "-inf", "1e999", "1e30", "-1", "0.5",
    "1,5", "1_0", "9" * 25, "9" * 5000, "4999999", "9999999999", "chr1", "track ", "X1e.05", "start", "\n\n",
    "#columns: chr1 pos1 chr2 pos2\n", "\n#chromsize: chr7 0\n", "\n#chromsize: chr7 " + "9" * 30 + "\n",
]  # fmt: skip
SPANS = [(10 * i + 3, 10 * i + 13) for i in range(6)]
CALLS = [
    [
        ("#chr1", "x1", "x2", "chr2", "y1", "y2", "score", "score"),
        *((1, s * 5000, e * 5000, 1, s * 5000, e * 5000, ".", 0.5) for s, e in SPANS),
    ],
    [
        ("chr", "from.id", "from.coord", "to.id", "to.coord", "tag"),
        *((1, s, s * 5000, e, e * 5000, "domain") for s, e in SPANS),
    ],
    [(1, 99, 0, 1.5, 2.5), *((s + 1, e, 1, 1.5, 0.5) for s, e in SPANS)],
    [("#", "start", "end", "score"), *((1, s + 1, e, 7) for s, e in SPANS)],
    [(1, s, e - 1) for s, e in SPANS],
    [(1, s * 5000 + 1, e * 5000) for s, e in SPANS],
    [("chrom", "start", "end", "is_boundary_5000"), *((1, s * 5000, e * 5000, s > 20) for s, e in SPANS)],
    [(1, "HiCExplorer", "boundary", s * 5000, e * 5000, 0.5, ".", ".", "ID=B") for s, e in SPANS],
]
EXPRESSION = [
    [("Geneid", "Chr", "Start", "End", "Strand", "Length", "a"), *((f"G{s}", 1, s, e, "+", e, s) for s, e in SPANS)],
    [("Name", "Length", "EffectiveLength", "TPM", "NumReads"), *((f"G{s}", e, e, s / 7, s) for s, e in SPANS)],
    [("N_unmapped", 9, 9, 9), *((f"G{s}", e, s, 1) for s, e in SPANS)],
]
TABLES = [
    *((partial(read_calls, options={"resolution": 5000, "chrom": "1"}), rows) for rows in CALLS),
    *((read_expression, rows) for rows in EXPRESSION),
    (
        read_genes,
        [("1", "x", kind, 5, 90, ".", "+", ".", keys) for kind, keys in (("mRNA", "ID=t"), ("exon", "Parent=t"))],
    ),
    (read_gene_list, [("gene", "fold"), ("A", 1), ("B", 2)]),
    (read_gmt, [("one", "", "A", "B"), ("two", "url", "C")]),
    (read_motifs, [("MOTIF m",), ("letter-probability matrix: w= 2",), (0, 0.5, 0.5, 0), (1, 0, 0, 0)]),
    (read_renaming, [("I", "chr1"), ("*_mat", "*")]),
    (read_pairs, [("1", i, i + 5, "2", 9, 12, f"p{i}", i, "+", "-") for i in range(5)]),
    (read_variants, [("1", i, i + 5, "1", 90, 92, f"v{i}", i, "+", "-") for i in range(5)]),
    (read_variants, [("1", i, i + 50, f"v{i}", "DEL") for i in range(5)]),
    (
        read_variants,
        [
            ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"),
            *(("1", 5, ".", "N", alt, ".", ".", "END=90;SVLEN=-85") for alt in ("<DEL>", "N[2:7[", "<INV>")),
        ],
    ),
    (lambda path: read_eigenvector(path, {"1": 5000}), [("1", i, i + 1, i - 2.5) for i in range(5)]),
    (lambda path: read_eigenvector(path, {"1": 5000}), [(i - 2.5,) for i in range(5)]),
    (read_intervals, [("chr1", 10 * i, 10 * i + 7, f"n{i}", i, "+") for i in range(6)]),
    (read_intervals, [("chr1", "x1", "x2", "chr2", "y1", "y2"), *((1, i, i + 5, 1, i, i + 5) for i in range(5))]),
    (read_genes, [("#chr", "start", "end", "name", "strand"), *(("1", i, i + 5, f"G{i}", "-") for i in range(5))]),
    (read_genes, [("1", "x", kind, 5, 90, ".", "+", ".", 'gene_id "G";') for kind in ("exon", "gene", "exon")]),
    (read_samples, [("sample", "condition", "path", "time"), *((f"s{i}", "wt", f"{i}.cool", i) for i in range(3))]),
    (read_expression, [("gene", "a", "b"), *((f"G{i}", i / 3, i) for i in range(5))]),
]


def damage(content: str, rng: random.Random) -> str:
    lines = content.splitlines(keepends=True) or [""]
    at = min(int(rng.expovariate(1 / 3)), len(lines) - 1) if rng.random() < 0.6 else rng.randrange(len(lines))
    place = rng.randrange(len(lines[at]) + 1)
    fields = lines[at].rstrip("\n").split("\t")
    fields[min(int(rng.expovariate(1 / 2)), len(fields) - 1)] = rng.choice(TOKENS)
    choices = [
        [*lines[:at], lines[at][:place] + rng.choice(TOKENS) + lines[at][place + rng.randrange(3) :], *lines[at + 1 :]],
        [*lines[:at], "\t".join(fields) + "\n", *lines[at + 1 :]],
        [*lines[:at], lines[at][:place]],
        lines[:at] + lines[at + 1 :],
        lines[: at + 1] + lines[at:],
        rng.sample(lines, len(lines)),
        [content.replace(rng.choice("\t0\n:-,"), rng.choice(TOKENS)[:30])],
    ]
    return "".join(rng.choices(choices, [4, 6, 2, 1, 1, 0.5, 1])[0])


def restyle(rows: list, rng: random.Random) -> str:
    separator, quote = rng.choice(["\t", " ", "   ", ",", ", ", ";"]), rng.choice(["", "", '"'])
    lines = [
        row[0] if str(row[0]).startswith("#") else separator.join(f"{quote}{field}{quote}" for field in row)
        for row in rows
    ]
    ending = rng.choice(["", "", separator, " "]) + rng.choice(["\n", "\r\n", "\r", "\n\n"])
    top = rng.choice(["", "\ufeff"]) + rng.choice(
        ["", "", "Hi-C map\n", "Exported 2024-05-01, sample 2\n\n", "# a, b; c\n"]
    )
    return top + ending.join(lines) + rng.choice(["", ending])


def read_map(path: Path, options: dict) -> None:
    contact_map = open_map(path, **options)
    for chrom, size in contact_map.chromsizes.items():
        contact_map.band(Region(chrom, 0, min(size, 200 * contact_map.resolution)), 20)


@cache
def binary_maps() -> list[tuple[bytes, dict]]:
    """A small file of each binary format, and the options that it needs."""
    genome = {map_files.CHROM: (matrix := map_files.counts(depth=8, edges=(0, 20)))}
    with tempfile.TemporaryDirectory() as scratch:
        map_files.write_cool(Path(scratch, "m.cool"), genome)
        map_files.write_hic(Path(scratch, "m.hic"), genome)
        map_files.write_hicexplorer(Path(scratch, "m.h5"), map_files.bins_and_pixels(genome)[0], matrix)
        np.save(Path(scratch, "m.npy"), matrix)
        np.savez(Path(scratch, "dense.npz"), matrix)
        scipy.sparse.save_npz(Path(scratch, "sparse.npz"), scipy.sparse.csr_array(matrix))
        files = sorted(Path(scratch).glob("*.*"))
        return [(file.read_bytes(), map_files.UNLABELLED if "np" in file.suffix else {}) for file in files]


def binary_case(rng: random.Random, path: Path) -> str:
    content, options = rng.choice(binary_maps())
    at, length = rng.randrange(len(content)), rng.choice([1, 4, 60])
    patch = rng.choice([bytes(length), b"\xff" * length, rng.randbytes(length)])
    path.write_bytes(content[:at] if rng.random() < 0.1 else content[:at] + patch + content[at + length :])
    try:
        read_map(path, options)
    except InputError:
        return "binary, refused"
    return "binary, read"


def one_case(seed: int, path: Path) -> str:
    rng = random.Random(seed)
    if rng.random() < 0.2:
        return binary_case(rng, path)
    matrix = map_files.counts(seed, rng.choice([1, 8]), (0, n := rng.randint(10, 16))) + np.eye(n, dtype=int)
    make_rows, options = map_files.TEXT_FORMATS[rng.choice(list(map_files.TEXT_FORMATS))]
    if rng.random() < 0.25:
        path.write_bytes(restyle(make_rows(matrix), rng).encode())
        np.testing.assert_array_equal(map_files.matrix_of(open_map(path, **options)), matrix)
        return "restyled, same counts"
    reader, rows = rng.choice(TABLES) if rng.random() < 0.5 else (lambda p: read_map(p, options), make_rows(matrix))
    content = map_files.text(rows)
    for _ in range(rng.randint(1, 4)):
        content = damage(content, rng)
    path.write_bytes(content.encode())
    try:
        reader(path)
    except InputError:
        return "damaged, refused"
    return "damaged, read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    outcomes, faults, seed = Counter(), {}, arguments.first_seed
    messages = {}
    binary_maps()
    deadline = time.monotonic() + arguments.seconds
    with tempfile.TemporaryDirectory() as scratch:
        while time.monotonic() < deadline:
            start = time.process_time()
            try:
                outcomes[one_case(seed, Path(scratch, "case.txt"))] += 1
            except Exception as error:
                frames = [
                    frame
                    for frame in traceback.extract_tb(error.__traceback__)
                    if "site-packages" not in frame.filename
                ]
                place = f"{type(error).__name__} at {Path(frames[-1].filename).name}:{frames[-1].lineno}"
                faults.setdefault(place, []).append(seed)
                messages.setdefault(place, str(error)[:200])
            if time.process_time() - start > 2:
                faults.setdefault("over 2 s", []).append(seed)
            seed += 1
    print(f"{seed - arguments.first_seed:,} cases: {dict(outcomes)}")
    for place, seeds in faults.items():
        print(f"{place}: {len(seeds)} cases, such as seeds {seeds[:8]}. {messages.get(place, '')}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
