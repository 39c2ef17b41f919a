"""Reading a genome and scanning it for motifs, against pyfaidx and memelite's FIMO, in CPU seconds on one thread.

Both scanners get the same probabilities and p-value, and are compiled before they are timed.
"""

import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import memelite
import numba
import numpy as np
import pyfaidx
from common import parser, print_table

from tadloom.biology.scanning import PSEUDOCOUNT, UNKNOWN, Scanner, encode
from tadloom.io.sequences import Motif, read_fasta, read_motifs

PVALUE, WINDOW, COPIES = 1e-5, 25_000, 10
SHORT = 8
"""Up to this many bases, even a perfect match is more likely than `PVALUE`. We count those as matches."""


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    value = function(*arguments)
    return time.process_time() - start, value


def our_matches(motifs: list[Motif], windows: np.ndarray) -> set[tuple[int, int, int]]:
    scanner = Scanner.of(motifs, PVALUE)
    return {(row, *match) for row, codes in enumerate(windows) for match in scanner.matches(codes).tolist()}


def their_matches(motifs: list[Motif], one_hot: np.ndarray) -> set[tuple[int, int, int]]:
    counts = [motif.counts + PSEUDOCOUNT for motif in motifs]
    shares = {str(number): each.T / each.sum(axis=1) for number, each in enumerate(counts)}
    tables = memelite.fimo(shares, one_hot, threshold=PVALUE, eps=0, bin_size=0.01)
    return {
        match
        for number, table in enumerate(tables)
        for match in zip(table.sequence_name, table.start, 2 * number + (table.strand == "-"), strict=True)
    }


def scanning(name: str, motifs: list[Motif], windows: np.ndarray) -> dict[str, object]:
    one_hot = (windows[:, None, :] == np.arange(4)[:, None]).astype(np.int8)
    our_matches(motifs[:1], windows[:1]), their_matches(motifs[:1], one_hot[:1])
    (ours, found), (theirs, others) = timed(our_matches, motifs, windows), timed(their_matches, motifs, one_hot)
    short = {match for match in found | others if len(motifs[match[2] // 2].counts) <= SHORT}
    return {
        "scan": name,
        "tadloom": ours,
        "memelite": theirs,
        "long motifs: found by both": len((found & others) - short) / len((found | others) - short),
        "short motifs: found by memelite": len(short & others) / len(short) if short else "",
    }


def with_pyfaidx(path: Path) -> object:
    try:
        with pyfaidx.Fasta(path, as_raw=True) as genome:
            return sum(len(record[:]) for record in genome)
    except (ImportError, pyfaidx.FastaIndexingError, pyfaidx.UnsupportedCompressionFormat):
        return None


def reading(name: str, path: Path) -> dict[str, object]:
    ours, _ = timed(lambda: sum(len(bases) for _, bases in read_fasta(path)))
    theirs, length = timed(with_pyfaidx, path)
    return {"file": name, "tadloom": ours, "pyfaidx": theirs if length else "refused"}


def main() -> None:
    folder = parser(__doc__).parse_args().shared / "data/annotations/motifs"
    numba.set_num_threads(1)
    genome, motifs = folder / "hg19.chr22-0-22Mb.fa.gz", read_motifs(folder / "JASPAR2024_CORE_vertebrates.jaspar")
    lines = gzip.decompress(genome.read_bytes()).partition(b"\n")[2]
    with tempfile.TemporaryDirectory() as scratch:
        plain, zipped = Path(scratch, "genome.fa"), Path(scratch, "genome.fa.gz")
        plain.write_bytes(b"".join(b">chr%d\n%s" % (number, lines) for number in range(COPIES)))
        zipped.write_bytes(gzip.compress(plain.read_bytes(), 1))
        files = {"plain": plain, "plain, with pyfaidx's index": plain, "gzipped": zipped}
        print_table(f"Reading {22 * COPIES} Mb", [reading(name, path) for name, path in files.items()])
    codes = encode(next(read_fasta(genome))[1])[17_000_000:]
    known = codes[codes != UNKNOWN]  # memelite also matches inside runs of N, which would swamp the comparison.
    ctcf = [next(motif for motif in motifs if motif.name == "CTCF")]
    rows = [
        scanning(f"{len(motifs)} motifs, 20 Mb in windows", motifs, np.resize(known, (20_000_000 // WINDOW, WINDOW))),
        scanning("CTCF, 100 Mb", ctcf, np.resize(known, (1, 100_000_000))),
    ]
    print_table("Scanning", rows)


if __name__ == "__main__":
    main()
