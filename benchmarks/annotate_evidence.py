"""Hold `tadloom annotate` against data that it has not seen: two mouse mutants at Epha4, and K562's CTCF loops."""

import logging
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import parser, print_table

import tadloom

GENES = pd.DataFrame(
    [
        ("chr1", 74_820_000, 74_830_000, "Wnt6"),
        ("chr1", 77_360_000, 77_510_000, "Epha4"),
        ("chr1", 78_100_000, 78_190_000, "Pax3"),
    ],
    columns=["chrom", "start", "end", "name"],
)
"""mm9, to the nearest bin."""
LOCUS = ("chr1", 73_000_000, 79_000_000)
BEYOND = 200_000
MOVES = 200


class Rearranged:
    """A map of the locus, with its bins in the order that they have after a deletion, an inversion or neither."""

    def __init__(self, path: Path, kind: str = "", start: int = 0, end: int = 0) -> None:
        handle = cooler.Cooler(str(path))
        self.starts = handle.bins().fetch(LOCUS)["start"].to_numpy()
        self.middles = self.starts + handle.binsize // 2
        inside = (self.middles > start) & (self.middles < end)
        broken = (abs(self.middles - start) < handle.binsize / 2) | (abs(self.middles - end) < handle.binsize / 2)
        places = self.middles.copy()
        if kind == "DEL":
            places[self.middles > start] -= end - start
        elif kind == "INV":
            places[inside] = start + end - places[inside]
        self.distances = np.rint(abs(places[:, None] - places) / handle.binsize).astype(int)
        counts = handle.matrix(balance=False).fetch(LOCUS) * (self.distances >= 2)
        usable = ~broken & ~(inside & (kind == "DEL")) & (counts.sum(axis=0) > 0.1 * np.median(counts.sum(axis=0)))
        self.valid = np.outer(usable, usable) & (self.distances >= 2)
        contacts = counts * self.valid.astype(float)
        for _ in range(50):
            sums = np.where(usable, contacts.sum(axis=0), np.nan)
            bias = np.sqrt(np.nan_to_num(sums / np.nanmean(sums), nan=1))
            contacts /= np.outer(bias, bias)
        contacts /= contacts.sum(axis=0)[usable].mean()
        at = self.distances[self.valid]
        means = np.bincount(at, contacts[self.valid], self.distances.max() + 1) / np.bincount(
            at, None, self.distances.max() + 1
        ).clip(1)
        self.contacts, self.expected = contacts, means[self.distances] * self.valid

    def enrichment(self, one: tuple[int, int], other: tuple[int, int], against: "Rearranged | None" = None) -> float:
        """The contact between two spans over the mean at the same distances, or over their contact in another map."""
        block = np.ix_(*((self.middles > start) & (self.middles < end) for start, end in (one, other)))
        if against is None:
            return self.contacts[block].sum() / self.expected[block].sum()
        both = (self.valid & against.valid)[block]
        return self.contacts[block][both].sum() / against.contacts[block][both].sum()


def epha4(studies: Path, calls: tadloom.Result, min_strength: float | None) -> list[dict[str, object]]:
    found = tadloom.annotate(calls, variants=studies / "epha4-breakpoints.bed", genes=GENES, min_strength=min_strength)
    outermost = tadloom.annotate(calls, regions=GENES.query("name == 'Epha4'")).regions["domains"][0].split(",")[0]
    first, last = map(int, outermost.partition(":")[2].split("-"))
    wild, rows = Rearranged(studies / "epha4-wildtype.cool"), []
    for row in found.variant_genes.query("effect == 'rewired'").merge(found.variants, on="variant").itertuples():
        mutant = Rearranged(studies / f"epha4-{row.variant}.cool", row.type, row.start, row.end)
        gene, new = (row.gene_start, row.gene_end), (row.new_start, row.new_end)
        beyond = (new[0] - BEYOND, new[0]) if new[1] in (row.start, row.end) else (new[1], new[1] + BEYOND)
        length, gap = new[1] - new[0], max(row.start - gene[1], gene[0] - row.end)
        far = gene[0] - gap - length if gene[1] <= row.start else gene[1] + gap
        rows.append(
            {
                "Variant": row.variant,
                "Gene": row.gene,
                "--min-strength": min_strength or "",
                "New sequence, Mb": f"{new[0] / 1e6:.2f}-{new[1] / 1e6:.2f}",
                f"In {outermost}": f"{max(min(new[1], last) - max(new[0], first), 0) / (new[1] - new[0]):.0%}",
                "New neighbours": mutant.enrichment(gene, new),
                "As far on the other side": mutant.enrichment(gene, (far, far + length)),
                "Past the next boundary": mutant.enrichment(gene, beyond),
                "Over the wild type": mutant.enrichment(gene, new, wild),
            }
        )
    return rows


def loops(panel: Path, rng: np.random.Generator) -> list[dict[str, object]]:
    """Each loop moves whole, by 100 kb to 1 Mb either way, so that it keeps its length and its neighbourhood."""
    calls = tadloom.call(panel / "maps/K562.chr22.5kb.cool", nproc=1)
    real = tadloom.annotate(calls, pairs=panel / "sites/K562.CTCF-ChIAPET.chr22.hg38.bedpe.gz").pairs
    real = real[real["reason"].isna()]
    moved = pd.concat([real.iloc[:, :6].assign(move=move, loop=real.index) for move in range(MOVES)], ignore_index=True)
    steps = rng.integers(100_000, 1_000_000, len(moved)) * rng.choice([-1, 1], len(moved))
    moved = moved.assign(**{name: moved[name] + steps for name in ("start1", "end1", "start2", "end2")})
    moved = tadloom.annotate(calls, pairs=moved).pairs.dropna(subset="same_domain")
    lengths, rows = real["end2"] - real["start1"], []
    for name, low, high in (
        ("all", 0, np.inf),
        ("under 100 kb", 0, 1e5),
        ("100 to 300 kb", 1e5, 3e5),
        ("300 kb or more", 3e5, np.inf),
    ):
        own = real[(lengths >= low) & (lengths < high)]
        others = moved[moved["loop"].isin(own.index)]
        share, shares = float(own["same_domain"].mean()), others.groupby("move")["same_domain"].mean()
        rows.append(
            {
                "Loops": name,
                "Number": len(own),
                "Share a domain": share,
                "Moved": float(shares.mean()),
                f"Best of {MOVES} moves": float(shares.max()),
            }
        )
    return rows


def main() -> None:
    data = parser(__doc__).parse_args().shared / "data"
    logging.disable(logging.WARNING)
    calls = tadloom.call(data / "studies/epha4-wildtype.cool", nproc=1)
    rows = [row for least in (None, 0.4) for row in epha4(data / "studies", calls, least)]
    print_table("Epha4 mutants: contact over that at equal distance", rows)
    print_table("CTCF ChIA-PET loops of K562, chr22 at 5 kb", loops(data / "panel", np.random.default_rng(0)))


if __name__ == "__main__":
    main()
