"""Fit the model of insulation that grades variants on the training maps, and hold it against other data.

Those are random deletions in other maps, two mouse mutants at Epha4, and K562's CRISPRi pairs and CTCF loops.
"""

import logging
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
from common import parser, print_table
from scipy import optimize

import tadloom
from tadloom.annotating.contact import HORIZON, let_through
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.signal.background import balanced, fit_background

TRAINING = ["panel/training/IMR90.chr16-19.25kb", "panel/training/K562.chr16-19.25kb"]
OTHERS = [
    "maps/GM12878.chr20.25kb",
    "maps/GM12878-replicate.chr22.50kb",
    "panel/maps/K562.chr20.25kb",
    "panel/maps/K562.chr22.5kb",
    "panel/maps/IMR90.chr22.25kb",
    "panel/maps/mouse-ES.chr18.25kb",
    "panel/maps/fly-S2.chr2L.10kb",
    "studies/epha4-wildtype",
]
COLUMNS = ["chrom", "start", "end", "name"]
GENES = pd.DataFrame(
    [
        ("chr1", 74_820_000, 74_830_000, "Wnt6"),
        ("chr1", 77_360_000, 77_510_000, "Epha4"),
        ("chr1", 78_100_000, 78_190_000, "Pax3"),
    ],
    columns=COLUMNS,
)
"""mm9, to the nearest bin."""
VARIANTS = pd.DataFrame(
    [
        ("chr1", 76_388_978, 78_060_839, "deletion", "DEL"),
        ("chr1", 74_832_836, 75_898_707, "inversion", "INV"),
        ("chr1", 76_388_978, 77_858_974, "shorter deletion", "DEL"),
    ],
    columns=[*COLUMNS, "type"],
)
LOCUS = ("chr1", 73_000_000, 79_000_000)
TILE = 100_000
MOVES = 200
Row = dict[str, object]


def summed_strength(calls: tadloom.Result, chrom: str, places: np.ndarray) -> np.ndarray:
    """From the start of the chromosome to each place."""
    own = calls.boundaries[calls.boundaries["chrom"] == chrom]
    return np.append(0, own["strength"].clip(0).fillna(0).cumsum())[np.searchsorted(own["position"], places, "right")]


def fit(calls: tadloom.Result, path: Path) -> list[Row]:
    """Gamma regression of balanced contacts on the strength between two bins, with a free mean for each distance."""
    contact_map, contacts, strengths = open_map(path), [], []
    step = contact_map.resolution
    diagonals = np.arange(2, HORIZON // step + 1)
    for region in (Region(*each) for each in calls.run["regions"]):
        cells = balanced(fit_background(contact_map.band(region, 120)))[:, diagonals]
        starts = region.start + step * np.arange(len(cells))[:, None]
        sums = [summed_strength(calls, region.chrom, each) for each in (starts, starts + step * diagonals)]
        contacts.append(cells / np.nanmean(cells))
        strengths.append(sums[1] - sums[0])
    seen, between = np.vstack(contacts), np.vstack(strengths)
    models = {
        "1 / (1 + kS)": lambda k: 1 / (1 + k * between),
        "2 ^ -kS": lambda k: 2 ** (-k * between),
        "1 / (1 + k) past any boundary": lambda k: 1 / (1 + k * (between > 0)),
    }

    def decay(shares: np.ndarray) -> np.ndarray:
        return np.nansum(seen, axis=0) / (shares * np.isfinite(seen)).sum(axis=0)

    def loss(shares: np.ndarray) -> float:
        means = shares * decay(shares)
        return float(np.nanmean(seen / means + np.log(means)))

    rows = []
    for name, model in models.items():
        best = optimize.minimize_scalar(lambda k, model=model: loss(model(k)), bounds=(0, 3), options={"xatol": 0.01})
        row = {"Map": path.stem, "Contact let through": name, "k": float(best.x)}
        row["Log likelihood gained per cell"] = loss(model(0)) - best.fun
        rows.append(
            row | {"Mean distance, kb": round(np.average(diagonals, weights=decay(model(best.x))) * step / 1e3)}
        )
    return rows


def random_deletions(calls: tadloom.Result, rng: np.random.Generator) -> Row:
    places = calls.scores.sample(2000, replace=True, random_state=rng, ignore_index=True)
    starts = places["position"] + rng.integers(calls.run["resolution"], size=len(places))
    spans = places[["chrom"]].assign(start=starts, end=starts + rng.integers(50_000, 500_000, len(places)), type="DEL")
    table = tadloom.annotate(calls, variants=spans).variants.dropna(subset="grade")
    row = {grade: float((table["grade"] == grade).mean()) for grade in ("strong", "moderate", "weak", "none")}
    return {"Map": calls.run["inputs"][0]["name"]} | row | {"90th percentile of gain": table["gain"].quantile(0.9)}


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

    def enrichment(self, one: tuple[float, float], other: tuple[float, float]) -> float:
        """The contact between two spans over the mean at the same distances."""
        block = np.ix_(*((self.middles > start) & (self.middles < end) for start, end in (one, other)))
        return self.contacts[block].sum() / (self.expected[block].sum() or np.nan)


def epha4_genes(studies: Path, calls: tadloom.Result) -> list[Row]:
    """For each rewired gene, its contact with the new sequence over that at equal distance."""
    found, wild, rows = (
        tadloom.annotate(calls, variants=VARIANTS, genes=GENES),
        Rearranged(studies / "epha4-wildtype.cool"),
        [],
    )
    print_table("Epha4 variants", found.variants[["variant", "grade", "gain", "percentile"]].to_dict("records"))
    rewired = found.variant_genes.query("effect == 'rewired'")
    for row in rewired.merge(VARIANTS, left_on="variant", right_on="name").itertuples():
        mutant = Rearranged(studies / f"epha4-{row.variant}.cool", row.type, row.start, row.end)
        gene, new = (row.gene_start, row.gene_end), (row.new_start, row.new_end)
        beyond = (new[0] - 2 * TILE, new[0]) if new[1] in (row.start, row.end) else (new[1], new[1] + 2 * TILE)
        rows.append(
            {
                "Variant": row.variant,
                "Gene": row.gene,
                "Gain": row.gain,
                "New sequence, Mb": f"{new[0] / 1e6:.2f}-{new[1] / 1e6:.2f}",
                "In the mutant": mutant.enrichment(gene, new),
                "In the wild type": wild.enrichment(gene, new),
                "Mutant, the next 200 kb": mutant.enrichment(gene, beyond),
            }
        )
    return rows


def epha4_pairs(studies: Path, calls: tadloom.Result) -> list[Row]:
    """Over all pairs of tiles across a junction: how the predicted rise ranks the rise in observed over expected."""
    wild, rows = Rearranged(studies / "epha4-wildtype.cool"), []
    for variant in VARIANTS[:2].itertuples():
        mutant = Rearranged(studies / f"epha4-{variant.name}.cool", variant.type, variant.start, variant.end)
        offsets, pairs = TILE * (np.arange(HORIZON // TILE) + 0.5), []
        for first, second in [(-1, 1)] if variant.type == "DEL" else [(-1, -1), (1, 1)]:
            for a, b in np.stack(np.meshgrid(offsets, offsets), axis=-1).reshape(-1, 2):
                x, y = variant.start + first * a, variant.end + second * b
                is_across = variant.type == "DEL" or (b if first < 0 else a) < variant.end - variant.start
                if is_across and a + b <= HORIZON and LOCUS[1] < min(x, y) and max(x, y) < LOCUS[2]:
                    sums = summed_strength(calls, "chr1", np.array([x, y, variant.start, variant.end]))
                    before, after = abs(sums[0] - sums[1]), abs(sums[:2] - sums[2:]).sum()
                    tiles = [(at - TILE / 2, at + TILE / 2) for at in (x, y)]
                    rise = mutant.enrichment(*tiles) - wild.enrichment(*tiles)
                    pairs.append((rise, max(let_through(after) - let_through(before), 0), after == 0, -(a + b)))
        table = pd.DataFrame(pairs, columns=["observed", "Predicted rise", "No boundary between", "Nearness"]).dropna()
        ranks = table.astype(float).corr("spearman")["observed"].drop("observed")
        rows.append({"Variant": variant.name, "Pairs": len(table)} | ranks.to_dict())
    return rows


def crispri(source: Path, calls: list[tadloom.Result], rng: np.random.Generator) -> list[Row]:
    """Regulated pairs against tested pairs whose distance is within a factor of 1.25. The calls are on hg19."""
    tested = pd.read_table(source).dropna(subset=["mid_hg19", "tss_hg19"])
    ends = [tested[name].astype(int) + step for name in ("mid_hg19", "tss_hg19") for step in (0, 1)]
    pairs = pd.concat([tested["chrom"], *ends[:2], tested["chrom"], *ends[2:], tested["regulated"]], axis=1)
    pairs.columns = ["chrom1", "start1", "end1", "chrom2", "start2", "end2", "regulated"]
    table = pd.concat([tadloom.annotate(each, pairs=pairs).pairs for each in calls], ignore_index=True)
    table = table[table["reason"].isna()].assign(distance=lambda rows: (rows["start1"] - rows["start2"]).abs())
    measures = {
        "Share a domain": table["same_domain"],
        "No boundary between": table["boundaries"] == 0,
        "Contact let through": let_through(table["boundary_strength"].fillna(0)),
    }
    strata, rows = np.log(table["distance"].clip(1000)) // np.log(1.25), []
    regulated = table["regulated"].astype(str) == "True"
    for name, values in measures.items():
        groups = values.astype(float).groupby(strata)
        counts = regulated.groupby(strata).sum()
        draws = sum(
            rng.permuted(np.tile(each, (5000, 1)), axis=1)[:, : counts[stratum]].sum(axis=1) for stratum, each in groups
        )
        observed = values[regulated].astype(float).sum()
        row = {"Measure": name, "Tested": len(table), "Regulated": int(regulated.sum())}
        row |= {"In regulated pairs": observed / regulated.sum(), "At equal distance": draws.mean() / regulated.sum()}
        rows.append(row | {"p": (1 + (draws >= observed - 1e-9).sum()) / 5001})
    return rows


def loops(panel: Path, calls: tadloom.Result, rng: np.random.Generator) -> list[Row]:
    """Each loop moves whole, by 100 kb to 1 Mb either way, so that it keeps its length and its neighbourhood."""
    real = tadloom.annotate(calls, pairs=panel / "sites/K562.CTCF-ChIAPET.chr22.hg38.bedpe.gz").pairs
    real = real[real["reason"].isna()]
    moved = pd.concat([real.iloc[:, :6].assign(move=move, loop=real.index) for move in range(MOVES)], ignore_index=True)
    steps = rng.integers(100_000, 1_000_000, len(moved)) * rng.choice([-1, 1], len(moved))
    moved = moved.assign(**{name: moved[name] + steps for name in ("start1", "end1", "start2", "end2")})
    moved = moved[moved["end2"] <= calls.run["chromsizes"]["chr22"]]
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
    data, rng = parser(__doc__).parse_args().shared / "data", np.random.default_rng(0)
    logging.disable(logging.WARNING)
    calls = {name: tadloom.call(data / f"{name}.cool", nproc=1) for name in TRAINING + OTHERS}
    print_table("The fit", [row for name in TRAINING for row in fit(calls[name], data / f"{name}.cool")])
    print_table("2,000 random deletions of 50 to 500 kb", [random_deletions(each, rng) for each in calls.values()])
    wild = calls["studies/epha4-wildtype"]
    print_table("Rewired genes: contact over that at equal distance", epha4_genes(data / "studies", wild))
    print_table("Spearman's correlation with the mutants' rise in contact", epha4_pairs(data / "studies", wild))
    k562 = [calls[TRAINING[1]], calls["panel/maps/K562.chr20.25kb"]]
    pairs = data / "annotations/genes/K562.CRISPRi-enhancer-gene.tsv.gz"
    print_table("CRISPRi pairs of K562, chr16 to 20 at 25 kb", crispri(pairs, k562, rng))
    print_table(
        "CTCF ChIA-PET loops of K562, chr22 at 5 kb", loops(data / "panel", calls["panel/maps/K562.chr22.5kb"], rng)
    )


if __name__ == "__main__":
    main()
