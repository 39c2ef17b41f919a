"""Variants, against a genome that is really cut up and joined again."""

import numpy as np
import pandas as pd
import pytest

import tadloom

UNIT = 1000


def stretches(calls, chrom):
    """A chromosome as a list of its units, with `|` at each boundary."""
    stops = {*calls.boundaries.position[calls.boundaries.chrom == chrom], 1_100_000}
    size = {"chr1": 1200, "chr2": 600}[chrom]
    return [each for at in range(size) for each in (["|"] if at * UNIT in stops else []) + [(chrom, at)]]


def rearranged(kind, line, start, end):
    first, last = line.index(("chr1", start)), line.index(("chr1", end - 1)) + 1
    inner = line[first:last]
    return line[:first] + {"DEL": [], "DUP": inner + inner, "INV": inner[::-1]}[kind] + line[last:]


def neighbours(lines, gene):
    """The units that no boundary separates from a whole copy of the gene; None if there is no such copy."""
    units, found = [(gene.chrom, at) for at in range(gene.start // UNIT, gene.end // UNIT)], None
    for line in lines:
        numbers = np.cumsum([each == "|" for each in line])
        kept = [at for at, each in enumerate(line) if each != "|"]
        bases = [line[at] for at in kept]
        for at in (at for at, each in enumerate(bases) if each in (units[0], units[-1])):
            if bases[at : at + len(units)] in (units, units[::-1]):
                low, high = numbers[kept[at]], numbers[kept[at + len(units) - 1]]
                found = (found or set()) | {line[each] for each in kept if low <= numbers[each] <= high}
    return found


def gained(table, gene):
    rows = table[(table.gene == gene.name) & (table.effect == "rewired")]
    return {
        (row.new_chrom, at) for row in rows.itertuples() for at in range(row.new_start // UNIT, row.new_end // UNIT)
    }


@pytest.fixture(scope="module")
def genes():
    rng = np.random.default_rng(0)
    starts = np.concatenate([rng.integers(0, 900, 24), rng.integers(0, 500, 8)])
    lengths = rng.choice([2, 10, 120], len(starts), p=[0.5, 0.3, 0.2]).clip(None, 95)
    table = pd.DataFrame(
        {"chrom": ["chr1"] * 24 + ["chr2"] * 8, "start": starts * UNIT, "end": (starts + lengths) * UNIT}
    )
    return table.assign(name=[f"G{at}" for at in table.index])


@pytest.mark.parametrize("kind", ["DEL", "DUP", "INV"])
def test_genes_gain_the_neighbours_that_they_have_in_the_rearranged_genome(calls, genes, kind):
    rng, line = np.random.default_rng(1), stretches(calls, "chr1")
    spans = np.sort(np.vstack([rng.integers(1, 999, (8, 2)), [(250, 430), (130, 400), (100, 400), (410, 420)]]))
    variants = pd.DataFrame({"chrom": "chr1", "start": spans[:, 0] * UNIT, "end": spans[:, 1] * UNIT, "type": kind})
    found = tadloom.annotate(calls, variants=variants, genes=genes)
    before = {gene.name: neighbours([line], gene) for gene in genes.query("chrom == 'chr1'").itertuples()}
    assert (found.variant_genes.effect == "rewired").sum() > 10
    for row in found.variants.itertuples():
        after = rearranged(kind, line, row.start // UNIT, row.end // UNIT)
        table = found.variant_genes[found.variant_genes.variant == row.variant]
        inside = calls.boundaries.query("chrom == 'chr1' and @row.start < position < @row.end")
        assert (row.boundaries, row.insulation_lost) == (len(inside), pytest.approx(inside.strength.sum()))
        for gene in genes.query("chrom == 'chr1'").itertuples():
            effects = set(table.effect[table.gene == gene.name]) - {"rewired"}
            if gene.start < row.start < gene.end or gene.start < row.end < gene.end:
                assert (effects, gained(table, gene)) == ({"disrupted"}, set())
                continue
            is_inside = row.start <= gene.start and gene.end <= row.end
            assert effects == (
                {{"DEL": "deleted", "DUP": "duplicated"}[kind]} if is_inside and kind != "INV" else set()
            )
            assert gained(table, gene) == (neighbours([after], gene) or set()) - before[gene.name]


@pytest.mark.parametrize("strands", ["+ -", "+ +", "- +", "- -"])
def test_a_translocation_joins_the_sides_that_its_strands_name(calls, genes, save, strands):
    arms = []
    for chrom, at, strand in zip(("chr1", "chr2"), (455, 222), strands.split(), strict=True):
        line = stretches(calls, chrom)
        cut = line.index((chrom, at))
        arms.append(line[:cut] if strand == "+" else line[cut:][::-1])
    variants = save("t.bedpe", f"chr1 455000 455001 chr2 222000 222001 t . {strands}")
    found = tadloom.annotate(calls, variants=variants, genes=genes)
    moved = {"+": ("500000", "300000"), "-": ("400000", "0")}
    assert found.variants.boundary_positions[0] == f"{moved[strands[0]][0]};{moved[strands[2]][1]}"
    assert (found.variant_genes.effect == "rewired").any()
    for gene in genes.itertuples():
        after = neighbours([arms[0] + arms[1][::-1]], gene) or set()
        assert gained(found.variant_genes, gene) == {unit for unit in after if unit[0] != gene.chrom}


def test_variants_are_ranked_and_name_the_enhancers_that_a_gene_gains(calls, save, command, tmp_path):
    variants = save(
        "patients.bed",
        "chr1 110000 120000 quiet DEL P1",
        "chr1 240000 260000 weak DEL P2",
        "chr1 380000 420000 copy DUP P3",
        "chr1 380000 420000 cut DEL P4",
        "chr1 480000 620000 turn INV P5",
        "chr1 810000 820000 between INV P6",
        "chr1 380000 420000 other INS P7",
        "chr3 380000 420000 away DEL P8",
    )
    files = ["--genes", save("genes.bed", "chr1 300000 310000 Gene", "chr1 900000 910000 Far")]
    files += ["--regions", save("enhancers.bed", "1 390000 391000 lost", "1 450000 451000 e1", "1 510000 511000 e2")]
    assert (
        command("annotate", calls.write(tmp_path / "c"), "--variants", variants, *files, "-o", tmp_path / "o").exit_code
        == 0
    )
    found = tadloom.load(tmp_path / "o")
    assert found.variants[["variant", "outcome", "action", "column_6"]].fillna("").to_numpy().tolist() == [
        ["turn", "reshuffle", "moved", "P5"],
        ["cut", "fusion", "removed", "P4"],
        ["copy", "new domain", "copied", "P3"],
        ["weak", "fusion", "removed", "P2"],
        ["quiet", "within a domain", "", "P1"],
        ["between", "outside domains", "", "P6"],
        ["away", "", "", "P8"],
        ["other", "", "", "P7"],
    ]
    assert found.variants.reason.notna().tolist() == [False] * 6 + [True] * 2
    row = found.variant_genes.iloc[0]
    assert row[["variant", "gene", "effect", "new_start", "new_end", "regions"]].tolist() == [
        "cut",
        "Gene",
        "rewired",
        420_000,
        500_000,
        "e1",
    ]
    strong = tadloom.annotate(calls, variants=variants, min_strength=0.3).variants.set_index("variant")
    assert (strong.outcome["weak"], strong.outcome["cut"]) == ("within a domain", "fusion")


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
    assert set(found.variants.differs) == {"outcome,boundary_positions"}
    rows = found.variant_genes[["gene", "effect", "condition", "differs"]].astype("str").fillna("").to_numpy().tolist()
    assert rows == [["A", "rewired", "wt", "effect"], ["B", "deleted", "wt", ""], ["B", "deleted", "ko", ""]]
