"""Variants, against a genome that is really cut up and joined again."""

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.annotating.contact import REACH, RESISTANCE
from tadloom.annotating.variants import LEAST_RISE
from tadloom.plots.scene import annotated_calls

UNIT = 5000
VCF = "#CHROM POS ID REF ALT QUAL FILTER INFO"


@pytest.fixture(scope="module")
def long_calls():
    """Two chromosomes of 12 Mb, with boundaries of random strength."""
    rng = np.random.default_rng(0)
    edges = pd.DataFrame({"chrom": np.repeat(["a", "b"], 239), "position": np.tile(np.arange(1, 240) * 50_000, 2)})
    boundaries = edges.sample(90, random_state=0).sort_index().assign(strength=rng.gamma(2, 0.3, 90))
    run = {"resolution": 50_000, "chromsizes": dict.fromkeys("ab", 12_000_000), "inputs": []}
    run["regions"] = [[chrom, 0, 12_000_000] for chrom in "ab"]
    return tadloom.Result("call", {"boundaries": boundaries, "scores": edges}, run)


@pytest.fixture(scope="module")
def genes():
    starts = np.tile(np.arange(3_001_000, 9_000_000, 70_000), 2)
    table = pd.DataFrame({"chrom": np.repeat(["a", "b"], len(starts) // 2), "start": starts, "end": starts + 3000})
    return table.assign(name=[f"G{at}" for at in table.index])


def units(calls, chrom):
    """A chromosome in pieces, each with the summed strength from the chromosome's start."""
    own = calls.boundaries[calls.boundaries.chrom == chrom]
    starts = np.arange(0, 12_000_000, UNIT)
    return pd.DataFrame(
        {"chrom": chrom, "start": starts, "sum": [own.strength[own.position <= at].sum() for at in starts]}
    )


def rises(one, other):
    """For two arms that each start at their junction: the rise in contact of every pair, and the weights of pieces."""
    after = np.add.outer(*(abs(arm["sum"] - arm["sum"].iloc[0]).to_numpy() for arm in (one, other)))
    before = abs(np.subtract.outer(one["sum"].to_numpy(), other["sum"].to_numpy()))
    passed = (one.chrom.iloc[0] == other.chrom.iloc[0]) / (1 + RESISTANCE * before)
    weights = [np.exp(-(np.arange(len(arm)) + 0.5) * UNIT / REACH) * UNIT / REACH for arm in (one, other)]
    return (1 / (1 + RESISTANCE * after) - passed).clip(0), *weights


def check(found, row, junctions, genes):
    """The variant's gain, and each gene's, are those of a plain sum over all pairs of pieces."""
    best = max(near @ rise @ far for rise, near, far in (rises(*each) for each in junctions))
    assert row.gain == pytest.approx(best, abs=0.02)
    table = found.variant_genes.query("variant == @row.variant and effect == 'rewired'")
    assert table.gain.is_monotonic_decreasing or table.gene.duplicated().any()
    expected = []
    for one, other in [*junctions, *(each[::-1] for each in junctions)]:
        rise, near, far = rises(one, other)
        opened = other.start[np.logical_and.accumulate(rise[0] > 2 / 3 * rise[0, 0])][: 2_000_000 // UNIT]
        for at in np.flatnonzero((rise[:, 0] > 2 / 3 * rise[0, 0]) & (rise[:, 0] >= LEAST_RISE)):
            for name in genes.name[(genes.chrom == one.chrom.iloc[0]) & (genes.start == one.start.iloc[at] + 1000)]:
                gain = rise[at] @ far * near[at] * REACH / UNIT
                expected += [(name, opened.min(), opened.max() + UNIT, pytest.approx(gain, abs=0.03))] * int(at < 400)
    rows = table[["gene", "new_start", "new_end", "gain"]].itertuples(index=False, name=None)
    assert sorted(rows) == sorted(expected, key=lambda each: each[:3])


@pytest.mark.parametrize("kind", ["DEL", "DUP", "INV"])
def test_gains_are_those_of_the_rearranged_genome(long_calls, genes, kind):
    line, rng = units(long_calls, "a"), np.random.default_rng(1)
    starts = 10 * rng.integers(70, 130, 6) + 3
    spans = pd.DataFrame({"chrom": "a", "start": starts * UNIT, "end": (starts + 10 * rng.integers(2, 30, 6)) * UNIT})
    found = tadloom.annotate(long_calls, variants=spans.assign(type=kind), genes=genes)
    assert (found.variant_genes.effect == "rewired").sum() > 10
    for row in found.variants.itertuples():
        left, right = ([line[: at // UNIT][::-1], line[at // UNIT :]] for at in (row.start, row.end))
        sides = {"DEL": [(0, 1)], "DUP": [(1, 0)], "INV": [(0, 0), (1, 1)]}[kind]
        check(found, row, [(left[a], right[b]) for a, b in sides], genes)
        inside = long_calls.boundaries.query("chrom == 'a' and @row.start < position < @row.end")
        assert (row.boundaries, row.insulation_lost) == (len(inside), pytest.approx(inside.strength.sum(), abs=1e-5))
        hit = found.variant_genes.query("variant == @row.variant and effect != 'rewired'")
        within = genes.query("chrom == 'a' and @row.start < start < @row.end").name
        assert hit.gene.tolist() == within.tolist() * (kind != "INV")


@pytest.mark.parametrize("strands", ["+ -", "+ +", "- +", "- -"])
def test_a_translocation_joins_the_sides_that_its_strands_name(long_calls, genes, save, strands):
    arms = []
    for chrom, at, strand in zip("ab", (1003, 1203), strands.split(), strict=True):
        line = units(long_calls, chrom)
        arms.append(line[:at][::-1] if strand == "+" else line[at:])
    variants = save("t.bedpe", f"a 5015000 5015001 b 6015000 6015001 t . {strands}")
    found = tadloom.annotate(long_calls, variants=variants, genes=genes)
    assert len(found.variant_genes) > 3
    check(found, next(found.variants.itertuples()), [arms], genes)


@pytest.mark.parametrize("line", ["a 5015000 5015001 Z 70 71 t . + -", "Z 70 71 a 5015000 5015001 t . - +"])
def test_a_translocation_with_one_end_off_the_map_is_answered_for_the_other(long_calls, genes, save, line):
    found = tadloom.annotate(long_calls, variants=save("t.bedpe", line), genes=genes)
    row, rewired = found.variants.iloc[0], found.variant_genes
    assert pd.isna(row.reason) and (row.grade, row.boundaries) == ("strong", 1)
    assert row.unmapped_end == ("mate" if line[0] == "a" else "start")
    assert set(rewired.new_chrom) == {"Z"} and rewired.new_start.isna().all()
    assert rewired.gene_start.iloc[0] == genes.start[genes.start < 5_015_000].max() == rewired.gene_start.max()
    assert "into contact with Z. Its other end is off the map." in found.run["findings"][0]


def test_random_variants_get_their_own_rank_as_percentile(long_calls):
    starts = np.random.default_rng(2).integers(0, 11_600_000, 600)
    spans = pd.DataFrame({"chrom": ["a", "b"] * 300, "start": starts, "end": starts + 400_000, "type": "DEL"})
    table = tadloom.annotate(long_calls, variants=spans).variants
    assert abs(table.percentile - 100 * (table.gain.rank(method="min") - 1) / len(table)).max() < 7
    assert table.grade.drop_duplicates().tolist() == ["strong", "moderate", "weak", "none"]
    assert table.percentile.is_monotonic_decreasing


def test_variants_are_ranked_and_name_the_enhancers_that_a_gene_gains(calls, save, command, tmp_path):
    variants = save(
        "patients.bed",
        "chr1 110000 120000 quiet DEL P1",
        "chr1 240000 260000 slight DEL P2",
        "chr1 380000 620000 cut DEL P3",
        "chr1 380000 420000 other INS P4",
        "chr3 380000 420000 away DEL P5",
    )
    files = ["--genes", save("genes.bed", "chr1 300000 310000 Gene", "chr1 375000 390000 Cut")]
    files += ["--regions", save("enhancers.bed", "1 390000 391000 lost", "1 650000 651000 e1", "1 990000 991000 e2")]
    done = command("annotate", calls.write(tmp_path / "c"), "--variants", variants, *files, "-o", tmp_path / "o")
    assert "it removes 3 boundaries, breaks Cut, and brings Gene into contact with e1 in chr1:620,000-" in done.output
    found = tadloom.load(tmp_path / "o")
    assert found.variants[["variant", "grade", "outcome", "genes", "column_6"]].fillna("").to_numpy().tolist() == [
        ["cut", "weak", "fusion", "Gene,Cut", "P3"],
        ["slight", "weak", "fusion", "", "P2"],
        ["quiet", "none", "within a domain", "", "P1"],
        ["other", "", "", "", "P4"],
        ["away", "", "", "", "P5"],
    ]
    assert not {"name", "column_5"} & set(found.variants)
    pd.testing.assert_frame_equal(annotated_calls(found).domains, calls.domains)
    strong = tadloom.annotate(calls, variants=variants, min_strength=0.3).variants.set_index("variant")
    assert (strong.outcome["slight"], strong.outcome["cut"]) == ("within a domain", "fusion")


def test_a_variant_that_failed_its_filter_comes_last_and_a_header_alone_is_an_empty_list(calls, save, genes, tmp_path):
    records = ["chr1 380000 failed N <DEL> . LowQual END=920000", "chr1 110000 quiet N <DEL> . PASS END=120000"]
    found = tadloom.annotate(calls, variants=save("a.vcf", VCF, *records))
    assert found.variants.variant.tolist() == ["quiet", "failed"]
    assert "failed (filtered out: LowQual)" in found.run["findings"][1]
    empty = tadloom.annotate(calls, variants=save("b.vcf", VCF), genes=genes.assign(chrom="chr1", start=5, end=10**6))
    stored = tadloom.load(empty.write(tmp_path / "out"))
    assert (
        stored.variants.empty and stored.variant_genes.empty and list(stored.variants)[:8] == list(found.variants)[:8]
    )


def test_without_strengths_the_new_sequence_ends_at_the_first_boundary():
    domains = pd.DataFrame({"chrom": "c", "start": np.arange(8) * 500_000}).eval("end = start + 500_000")
    genes = pd.DataFrame({"chrom": "c", "start": [600_000, 1_100_000], "end": [601_000, 1_101_000], "name": ["B", "A"]})
    found = tadloom.annotate(domains, variants=pd.DataFrame([("c", 1_400_000, 1_600_000, "DEL")]), genes=genes)
    assert found.variant_genes[["gene", "new_start", "new_end"]].to_numpy().tolist() == [["A", 1_600_000, 2_000_000]]


def test_a_variant_rewires_only_in_the_condition_that_has_the_boundary(calls):
    changes = calls.boundaries.assign(reference="wt", condition="ko", change="unchanged")
    changes = changes.assign(strength_reference=1.0, strength_condition=1.0)
    changes.loc[changes.position == 500_000, ["change", "strength_condition"]] = "merge", 0.0
    domains = pd.concat([calls.domains.assign(condition=name) for name in ("wt", "ko")])
    tables = calls.tables | {"changes": changes, "domains": domains}
    variants = pd.DataFrame([("chr1", 490_000, 510_000, "DEL")])
    genes = pd.DataFrame({"chrom": "chr1", "start": [450_000, 495_000], "end": [451_000, 496_000], "name": ["A", "B"]})
    found = tadloom.annotate(
        tadloom.Result("compare", tables, calls.run | {"conditions": ["wt", "ko"]}), variants=variants, genes=genes
    )
    assert found.variants.outcome.tolist() == ["fusion", "within a domain"]
    assert set(found.variants.differs) == {"outcome,boundary_positions,grade"}
    rows = found.variant_genes[["gene", "effect", "condition", "differs"]].astype("str").fillna("").to_numpy().tolist()
    assert rows == [["A", "rewired", "wt", "effect"], ["B", "deleted", "wt", ""], ["B", "deleted", "ko", ""]]
