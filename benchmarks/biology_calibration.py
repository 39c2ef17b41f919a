"""Calibration and power of every test of `enrich` and `genes`, on real calls moved along the genome.

Each repeat rotates the GM12878 calls along each chromosome's measurable edges, so that nothing real is left of their
relation to the real annotations, and tests. It then plants an effect on the moved calls, and tests again.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table

import tadloom
from tadloom.biology import genesets, hierarchy
from tadloom.biology.annotations import Intervals
from tadloom.biology.convergence import convergence_tests, default_reach
from tadloom.biology.coregulation import Rules, coregulation
from tadloom.biology.expression import expression_by_domain
from tadloom.biology.genes import distinct_genes, measurable_genes
from tadloom.biology.groups import make_groups
from tadloom.biology.motifs import motif_enrichment, scan_genome
from tadloom.biology.peaks import colocalize
from tadloom.biology.samples import Sample, expression_of_genes
from tadloom.fdr import qvalues
from tadloom.intervals import by_chrom, in_genome_order
from tadloom.io.expression import read_expression
from tadloom.io.gene_sets import read_gmt
from tadloom.io.intervals import read_genes, read_intervals
from tadloom.io.sequences import read_motifs
from tadloom.results.call_set import CallSet, load_calls
from tadloom.runs.record import Record

PERMUTATIONS = 999
MARKS = ("CTCF", "RAD21", "SMC3", "POLR2A", "DNase", "H3K4me3", "H3K9me3", "H3K27me3")

Outcomes = Iterator[tuple[str, str, pd.Series]]
"""The test's name, `null` or `planted`, and p-values."""


def moved(calls: CallSet, turns: dict[str, float]) -> CallSet:
    """Rotate boundaries and domains by a share of each chromosome. Domains cut by the seam or a gap are dropped."""
    boundaries, domains = [], []
    for chrom, edges in by_chrom(calls.edges).items():
        positions = edges["position"].to_numpy()
        goes_to = pd.Series(np.roll(positions, int(turns[chrom] * len(positions))), positions)
        rows = calls.boundaries[calls.boundaries["chrom"] == chrom]
        boundaries.append(rows.assign(position=rows["position"].map(goes_to)))
        rows = calls.domains[calls.domains["chrom"] == chrom]
        new = rows.assign(start=rows["start"].map(goes_to), end=rows["end"].map(goes_to))
        domains.append(new[(new["end"] - new["start"]).between(1, 1.5 * (rows["end"] - rows["start"]))])
    boundaries = in_genome_order(pd.concat(boundaries), "position")
    return replace(calls, boundaries=boundaries, domains=pd.concat(domains, ignore_index=True))


def both_pvalues(name: str, kind: str, table: pd.DataFrame) -> Outcomes:
    """The reported p-value, and for comparison the classical test's alone."""
    classical = "ranksum_pvalue" if "ranksum_pvalue" in table else "hypergeometric_pvalue"
    yield name, kind, table["pvalue"]
    yield f"({name}: `{classical}` alone)", kind, table[classical]


class Trials:
    """The real calls and annotations, read once, and each test on a moved copy of the calls."""

    def __init__(self, shared: Path) -> None:
        maps, self.folder = shared / "data/maps", shared / "data/annotations"
        self.calls, self.other = (
            load_calls(tadloom.call(maps / f"{name}.100kb.cool", nproc=1)) for name in ("GM12878", "IMR90")
        )
        self.chr22 = load_calls(
            tadloom.call(maps / "GM12878-primary.chr22.50kb.cool", region="chr22:17Mb-22Mb", nproc=1)
        )
        self.peaks = {mark: read_intervals(next(self.folder.glob(f"peaks/GM12878.{mark}.*"))) for mark in MARKS}
        self.sites = read_intervals(self.folder / "motifs/CTCF-sites.bed.gz")
        self.matrices = read_motifs(self.folder / "motifs/JASPAR2024_CORE_vertebrates.jaspar")[::10]
        known = distinct_genes(read_genes(self.folder / "genes/genes.bed.gz"))
        self.genes = known[known["chrom"].isin(self.calls.chroms)].drop_duplicates("symbol")
        table = read_expression(self.folder / "genes/roadmap-RPKM.tsv.gz")
        self.values = expression_of_genes(table.values, known, "RPKM", print).reindex(self.genes.index)
        self.reached = genesets.edges_reached(genesets.regulatory_domains(self.genes, 1_000_000), self.calls)
        sets = read_gmt(self.folder / "genes/GO-BP-2021.gmt.gz")
        self.go = genesets.Collection.of("GO", sets, known, self.reached.index, 5, print)

    def sample(self, calls: CallSet, column: str) -> Sample:
        genes = self.genes.assign(measurable=measurable_genes(self.genes, calls))
        return Sample(column, calls, genes, "gene", self.values[column])

    def peak_tests(self, calls: CallSet, rng: np.random.Generator) -> Outcomes:
        """Planted: one more CTCF peak at a quarter of the boundaries; for contrasts, at all of level 2."""
        marks = [Intervals.of(table, mark, "count") for mark, table in self.peaks.items()]
        extra = {
            "all": calls.boundaries.sample(frac=0.25, random_state=rng),
            "level 2": calls.boundaries.query("boundary_level == 2"),
        }
        for name, rows in extra.items():
            added = rows.assign(start=rows["position"], end=rows["position"] + 200)
            marks.append(Intervals.of(pd.concat([self.peaks["CTCF"], added]), name, "count"))
        groups, options = make_groups(calls, ["level"]), {"flank": 50_000, "permutations": PERMUTATIONS}
        for null in ("independent", "shift"):
            tables = colocalize(calls, groups, marks, null=null, seed=int(rng.integers(2**31)), **options)
            overall = tables["enrichment"].query("group == 'all'")
            yield f"peaks, `--null {null}`", "null", overall.query("annotation in @MARKS")["pvalue"]
            yield f"peaks, `--null {null}`", "planted", overall.query("annotation == 'all'")["pvalue"]
        contrasts = tables["contrasts"]
        yield from both_pvalues("peaks between groups", "null", contrasts.query("annotation in @MARKS"))
        yield from both_pvalues("peaks between groups", "planted", contrasts.query("annotation == group"))

    def convergence_tests(self, calls: CallSet, rng: np.random.Generator) -> Outcomes:
        """Planted: an inward site at both ends of a tenth of the domains."""
        reach, chosen = default_reach(calls.resolution), calls.domains.sample(frac=0.1, random_state=rng)
        left = chosen.assign(start=chosen["start"] + reach - 30, end=chosen["start"] + reach - 10, strand="+")
        right = chosen.assign(start=chosen["end"] - reach + 10, end=chosen["end"] - reach + 30, strand="-")
        for kind, sites in (("null", self.sites), ("planted", pd.concat([self.sites, left, right]))):
            table = convergence_tests(calls, sites, reach, permutations=199, seed=int(rng.integers(2**31)))
            yield "convergence", kind, table["pvalue"].iloc[:1]

    def motif_tests(self, _: CallSet, rng: np.random.Generator) -> Outcomes:
        """On the 5 Mb of chr22 with sequence. Planted: three more matches of one motif at every boundary."""
        calls = moved(self.chr22, {"chr22": rng.random()})
        fasta = self.folder / "motifs/hg19.chr22-0-22Mb.fa.gz"
        scan = scan_genome(fasta, calls, self.matrices, None, Record(), flank=25_000, pvalue=1e-5, seed=0)
        groups, planted = make_groups(calls)[:1], rng.integers(len(self.matrices))
        yield "known motifs", "null", motif_enrichment(scan, self.matrices, groups)["pvalue"]
        for counts in scan.counts["boundaries"]:
            counts[planted] += 3
        table = motif_enrichment(scan, self.matrices, groups)
        yield "known motifs", "planted", table.loc[table["motif"] == self.matrices[planted].id, "pvalue"]

    def gene_set_tests(self, calls: CallSet, rng: np.random.Generator) -> Outcomes:
        """Planted: a set of 30 genes at boundaries and 20 drawn at random."""
        selection = next(genesets.boundary_gene_groups(self.reached, calls, make_groups(calls), int(rng.integers(99))))
        universe = self.genes.loc[self.reached.index]
        symbols = universe["symbol"].to_numpy(object)
        sets = {"planted": [*rng.choice(symbols[selection.chosen], 30), *rng.choice(symbols, 20)], "rest": [*symbols]}
        planted = genesets.Collection.of("planted", sets, universe, universe.index, 5, print)
        table = genesets.over_representation([selection], [self.go, planted], symbols)["enrichment"]
        yield from both_pvalues("gene sets", "null", table.query("collection == 'GO'"))
        yield from both_pvalues("gene sets", "planted", table.query("annotation == 'planted'"))

    def expression_tests(self, calls: CallSet, rng: np.random.Generator) -> Outcomes:
        """Planted: the genes of level 2 are expressed twice as much."""
        sample, seed = self.sample(calls, "E116"), int(rng.integers(2**31))
        tests = expression_by_domain([sample], calls.resolution, PERMUTATIONS, seed)["tests"]
        yield from both_pvalues("expression by level and size", "null", tests)
        sample = replace(sample, expression=sample.expression * np.where(sample.placed["depth"] == 2, 2, 1))
        tests = expression_by_domain([sample], calls.resolution, PERMUTATIONS, seed)["tests"]
        yield from both_pvalues("expression by level and size", "planted", tests.iloc[:1])

    def hierarchy_tests(self, calls: CallSet, rng: np.random.Generator) -> Outcomes:
        """Against IMR-90's calls, moved too. Planted: the up genes are expressed twice as much afterwards."""
        other = moved(self.other, defaultdict(rng.random))
        earlier, later, seed = self.sample(calls, "E116"), self.sample(other, "E123"), int(rng.integers(2**31))
        genes = hierarchy.gene_changes(earlier, later, None)
        yield from both_pvalues("hierarchy change", "null", hierarchy.expression_tests([genes], PERMUTATIONS, seed))
        up = (genes["thc_class"] == "up").reindex(self.genes.index, fill_value=False)
        genes = hierarchy.gene_changes(earlier, replace(later, expression=later.expression * (1 + up)), None)
        tests = hierarchy.expression_tests([genes], PERMUTATIONS, seed)
        yield from both_pvalues("hierarchy change", "planted", tests.query("group == 'up' and reference == 'normal'"))

    def coregulation_tests(self, calls: CallSet, rng: np.random.Generator) -> Outcomes:
        """Planted: the genes of 15 domains rise fourfold."""
        earlier, later = self.sample(calls, "E116"), self.sample(calls, "E123")
        rules = Rules(2, 1, 3, 200, int(rng.integers(2**31)))
        tests = coregulation([earlier, later], rules)["coregulation"]
        yield "coregulation", "null", tests.query("kind in ('up', 'down')")["pvalue"]
        yield "coactivity", "null", tests.query("kind not in ('up', 'down')")["pvalue"]
        sizes = later.members["domain"].value_counts()
        chosen = later.members["domain"].isin(rng.choice(sizes.index[sizes.between(3, 12)], 15, replace=False))
        rising = self.genes.index.isin(later.members.loc[chosen, "gene"])
        later = replace(later, expression=later.expression.mask(rising, 4 * earlier.expression + 3))
        yield (
            "coregulation",
            "planted",
            coregulation([earlier, later], rules)["coregulation"].query("kind == 'up'")["pvalue"],
        )


def summary(name: str, null: list[pd.Series], planted: list[pd.Series]) -> dict[str, object]:
    pvalues = pd.concat(null).dropna()
    return {
        "Test": name,
        "Null tests": f"{len(pvalues):,}",
        "p <= 0.05": (pvalues <= 0.05).mean(),
        "p <= 0.01": (pvalues <= 0.01).mean(),
        "Runs with any q <= 0.05": np.mean([(qvalues(run) <= 0.05).any() for run in null]),
        "Planted found (p <= 0.05)": (pd.concat(planted) <= 0.05).mean() if planted else "",
    }


def main() -> None:
    tests = [name for name in vars(Trials) if name.endswith("_tests")]
    arguments = parser(__doc__)
    arguments.add_argument("--repeats", type=int, default=100)
    arguments.add_argument("--only", nargs="+", choices=tests, default=tests)
    options = arguments.parse_args()
    logging.disable(logging.WARNING)
    study, found = Trials(options.shared), defaultdict(lambda: defaultdict(list))
    for test in options.only:
        for repeat in range(options.repeats):
            rng = np.random.default_rng(repeat)
            for name, kind, pvalues in getattr(study, test)(moved(study.calls, defaultdict(rng.random)), rng):
                found[name][kind].append(pvalues)
    rows = [summary(name, runs["null"], runs["planted"]) for name, runs in found.items()]
    print_table(f"{options.repeats} rotations of the calls", rows)


if __name__ == "__main__":
    main()
