"""Regions, pairs and the genes beside boundaries, each against a plain loop."""

import numpy as np
import pandas as pd
import pytest
from release import FROZEN

import tadloom

RESULTS = FROZEN / "0.1.0/results"


def scattered(count, seed, longest):
    """On a grid of 5 kb, so that many ends fall right on a boundary."""
    rng = np.random.default_rng(seed)
    chroms = rng.choice(["chr1", "chr2"], count)
    starts = 5000 * rng.integers(0, np.where(chroms == "chr1", 200, 120) - longest)
    ends = starts + 5000 * rng.integers(1, longest + 1, count)
    return pd.DataFrame({"chrom": chroms, "start": starts, "end": ends, "name": [f"n{at}" for at in range(count)]})


def holders(calls, chrom, start, end):
    domains = calls.domains
    held = domains[(domains.chrom == chrom) & (domains.start <= start) & (domains.end >= end)]
    held = held.assign(id=[f"{chrom}:{a}-{b}" for a, b in zip(held.start, held.end, strict=True)])
    return held.sort_values(["level", "start"]).assign(length=held.end - held.start)


def members(cell):
    return [] if pd.isna(cell) else cell.split(",")


def reaching(genes, chrom, start, end):
    return set(genes.name[(genes.chrom == chrom) & (genes.start < end) & (genes.end > start)])


def test_regions_equal_a_plain_search(calls):
    genes = scattered(40, 1, 8)
    for row in tadloom.annotate(calls, regions=scattered(150, 0, 12), genes=genes).regions.itertuples():
        held = holders(calls, row.chrom, row.start, row.end)
        assert members(row.domains) == held.id.tolist()
        assert members(row.levels) == held.level.astype(str).tolist()
        assert row.depth == max(held.level, default=0)
        if len(held):
            assert row.domain_end - row.domain_start == held.length.min()
            assert set(members(row.genes)) == reaching(genes, row.chrom, row.domain_start, row.domain_end)
        else:
            assert pd.isna(row.domain) and pd.isna(row.genes)
        positions = calls.boundaries.position[calls.boundaries.chrom == row.chrom]
        distances = np.maximum(row.start - positions, positions - row.end).clip(0)
        assert row.boundary_distance == distances.min()
        assert row.boundary in set(positions[distances == distances.min()])
        assert row.boundary_strength == row.boundary / 1e6


def test_pairs_equal_a_plain_search(calls):
    one, other = (scattered(200, seed, 3).iloc[:, :3].add_suffix(str(seed)) for seed in (1, 2))
    for row in tadloom.annotate(calls, pairs=one.join(other)).pairs.itertuples():
        if row.chrom1 != row.chrom2:
            assert (row.same_domain, row.reason) == (False, "on different chromosomes")
            continue
        start, end = min(row.start1, row.start2), max(row.end1, row.end2)
        held = holders(calls, row.chrom1, start, end)
        assert row.same_domain == (len(held) > 0)
        assert held.empty or row.domain_end - row.domain_start == held.length.min()
        between = calls.boundaries.query("chrom == @row.chrom1 and @start < position < @end")
        assert members(row.boundary_positions) == between.position.astype(str).tolist()
        assert (row.boundaries, row.boundary_strength) == (len(between), pytest.approx(between.strength.sum()))


def test_a_long_run_of_boundaries_is_counted_whole_and_listed_by_its_ends():
    domains = pd.DataFrame({"chrom": "c", "start": np.arange(40) * 100_000}).eval("end = start + 100_000")
    pairs = pd.DataFrame([("c", 5, 6, "c", 3_000_005, 3_000_006)])
    row = tadloom.annotate(domains, pairs=pairs).pairs.iloc[0]
    assert (row.boundaries, row.boundary_positions) == (30, "100000,...,3000000")
    assert pd.isna(row.boundary_strength)


def test_the_genes_on_either_side_of_a_boundary(calls):
    genes = scattered(25, 3, 10)
    for row in tadloom.annotate(calls, genes=genes).boundaries.itertuples():
        own = genes[genes.chrom == row.chrom].set_index("name")
        left = (row.position - own.end[own.start < row.position]).clip(0)
        right = (own.start[own.end > row.position] - row.position).clip(0)
        for found, distance, distances in (
            (row.left_gene, row.left_distance, left),
            (row.right_gene, row.right_distance, right),
        ):
            assert pd.isna(found) if distances.empty else distance == distances[found] == distances.min()
        before = calls.boundaries.query("chrom == @row.chrom and position < @row.position").position
        assert set(members(row.left_genes)) == reaching(genes, row.chrom, max(before, default=0), row.position)


def test_every_row_keeps_its_columns_and_order_and_gets_an_answer_or_a_reason(calls, save, command, tmp_path):
    rows = ["2 5 9 =a x", "1 1020000 1020001 b y", "1 1190000 1210000 c z", "chr3 5 9 d z", "chrUn 5 9 e z"]
    regions = save("regions.bed", "#chrom start end name reason", *rows)
    done = command("annotate", calls.write(tmp_path / "calls"), "--regions", regions, "-o", tmp_path / "out")
    assert "No answer for 2 of 5 regions: outside the analysed regions." in done.output
    table = tadloom.load(tmp_path / "out").regions
    assert table.iloc[:, :5].astype(str).agg(" ".join, axis=1).tolist() == rows
    assert table.columns[4] == "input_reason"
    outside = "outside the analysed regions"
    assert table.reason.fillna("").tolist() == ["", "where the map has no data", f"partly {outside}", outside, outside]
    assert table.depth.isna().tolist() == [False, True, True, True, True]


def test_identifiers_that_look_like_numbers_stay_as_they_are(calls, save):
    found = tadloom.annotate(calls, pairs=save("a.bedpe", "1 5 9 1 15 19 007 1 + - 0012 12345678901234567891"))
    assert found.pairs.iloc[0, 6:12].tolist() == ["007", 1, "+", "-", "0012", "12345678901234567891"]


def test_a_faulty_first_pair_is_not_taken_for_a_header(calls, save):
    with pytest.raises(tadloom.InputError, match="line 1"):
        tadloom.annotate(calls, pairs=save("a.bedpe", "chr1 #REF! 9 chr1 15 19", "chr1 5 9 chr1 15 19"))


def test_a_comparison_is_answered_for_each_condition():
    result = tadloom.load(RESULTS / "compare")
    changes = result.changes.query("change in ['split', 'merge', 'strength', 'unchanged']").reset_index(drop=True)
    sides = [changes.chrom, changes.position - 20_000, changes.position - 19_000]
    pairs = pd.concat(
        [*sides, changes.chrom, changes.position + 19_000, changes.position + 20_000], axis=1, keys=range(6)
    )
    regions = changes[["chrom", "start", "end"]]
    found = tadloom.annotate(result, pairs=pairs, regions=regions, genes=regions.assign(name=changes.index))
    assert found.pairs.condition.tolist() == ["control", "treated"] * len(changes)
    apart = {"split": [0, 1], "merge": [1, 0], "strength": [1, 1], "unchanged": [1, 1]}
    assert found.pairs.boundaries.to_numpy().reshape(-1, 2).tolist() == changes.change.map(apart).tolist()
    moved = changes.change.isin(["split", "merge"])
    assert found.pairs.differs[::2].str.contains("boundary_positions").fillna(False).tolist() == moved.tolist()
    treated = found.regions[1::2].reset_index()[changes.change != "merge"]
    assert treated.boundary_change.tolist() == changes.change[treated.index].tolist()
    assert treated.boundary_strength.tolist() == changes.strength_condition[treated.index].tolist()
    assert found.changes.merge(changes).left_gene.tolist() == changes.index.astype(str).tolist()


@pytest.mark.parametrize(
    "name", ["call", "call/boundaries.bed", "compare-tadcompare", "consensus", "timecourse", "timecourse-tadcompare"]
)
def test_every_kind_of_calls_is_annotated(name, tmp_path):
    place = pd.DataFrame({"chrom": ["chr1"], "start": 300_000, "end": 2_000_000, "name": "v", "type": "DEL"})
    genes = place.assign(start=400_000, end=400_100)
    found = tadloom.annotate(RESULTS / name, regions=genes, variants=place, genes=genes)
    stored = tadloom.load(found.write(tmp_path / "out"))
    for kind in ("regions", "variants", "variant_genes"):
        pd.testing.assert_frame_equal(stored.tables[kind], found.tables[kind])
    assert set(stored.variants.outcome) == {"fusion"}
    assert set(stored.variant_genes.effect) == {"deleted"}
    assert stored.variants.insulation_lost.notna().all() == (not name.startswith("call"))


def test_tables_with_nothing_to_say_are_valid(calls, tmp_path):
    away = pd.DataFrame({"chrom": ["chr3"], "start": 5, "end": 9, "name": "v", "type": "DEL"})
    pairs, genes = away[["chrom", "start", "end"] * 2].set_axis(range(6), axis=1), away.assign(chrom="chr1")
    for at, (place, least) in enumerate([(away, None), (away.assign(chrom="chr2"), 50)]):
        inputs = {"regions": place, "variants": place, "pairs": pairs, "genes": genes, "min_strength": least}
        found = tadloom.load(tadloom.annotate(calls, **inputs).write(tmp_path / str(at)))
        assert found.variant_genes.empty
        assert found.regions.boundary.isna().all()
        assert found.variants.outcome.fillna("").tolist() == ["within a domain" if least else ""]


def test_another_genome_is_noticed(calls, save):
    beyond = save("peaks.hg38.bed", "chr2 5 9", "chr2 700000 700100")
    with pytest.raises(tadloom.InputError, match="named as hg38"):
        tadloom.annotate(calls, regions=beyond)
    (ends,) = tadloom.annotate(calls, regions=beyond.rename(beyond.with_name("peaks.bed"))).run["warnings"]
    assert "beyond the end" in ends
    with pytest.raises(tadloom.InputError, match="no chromosome in common"):
        tadloom.annotate(calls, regions=save("fly.bed", "2L 5 9"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say what to annotate"),
        ({"regions": scattered(3, 0, 2), "biotype": "lncRNA"}, "--biotype has no effect"),
        ({"regions": scattered(3, 0, 2), "min_strength": 0.5}, "does not tell the strength"),
        ({"pairs": scattered(3, 0, 2)}, "expected two intervals"),
        ({"variants": scattered(3, 0, 2)}, "DEL, DUP or INV"),
    ],
)
def test_refusals(calls, options, message):
    with pytest.raises(tadloom.InputError, match=message):
        tadloom.annotate(calls.domains, **options)
