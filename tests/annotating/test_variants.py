"""Variants, against a genome that is really cut up and joined again."""

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.io.variants import read_variants

UNIT = 1000
VCF = "#CHROM POS ID REF ALT QUAL FILTER INFO"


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


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("c 100 v N <DEL> . . SVTYPE=DEL;CIEND=-5,5;END=300", ("DEL", 100, 300)),
        ("c 100 v N <DUP:TANDEM> . . SVLEN=200", ("DUP", 100, 300)),
        ("c 100 v N <DEL> . . SVTYPE=CNV;SVLEN=-200", ("DEL", 100, 300)),
        ("c 100 v N <CN0> . . SVTYPE=DEL;END=300", ("DEL", 100, 300)),
        ("c 100 v ACGT A . . .", ("DEL", 100, 103)),
        ("c 100 v N <INV> . . SVTYPE=INV;CHR2=c;END=300;CT=3to3", ("INV", 100, 300)),
        ("c 100 v G G[c:301[ . . SVTYPE=BND", ("DEL", 100, 300)),
        ("c 301 v G ]c:100]G . . SVTYPE=BND", ("DEL", 100, 300)),
        ("c 101 v G ]c:300]G . . SVTYPE=BND", ("DUP", 100, 300)),
        ("c 100 v G G]c:300] . . SVTYPE=BND", ("INV", 100, 300)),
        ("c 101 v G [c:301[G . . SVTYPE=BND", ("INV", 100, 300)),
        ("c 100 v G G[d:51[ . . SVTYPE=BND;END=101", ("TRA", 100, 100, "d", 50, -1, 1)),
        ("c 100 v N <TRA> . . SVTYPE=TRA;CHR2=d;END=50;CT=5to3", ("TRA", 100, 100, "d", 50, 1, -1)),
        ("c 100 v N <TRA> . . SVTYPE=TRA;CHR2=d;END=50", ("TRA", 100, 100, "d", 50, 0, 0)),
        ("c 100 v G G. . . SVTYPE=BND", "second breakpoint"),
        ("c 100 v N <DEL> . . SVTYPE=DEL", "second breakpoint"),
        ("c 100 v N <DUP:INT> . . SVTYPE=DUP;END=300", "not a deletion"),
        ("c 100 v N <INS> . . SVTYPE=INS;SVLEN=200", "not a deletion"),
        ("c 100 v A T . . DP=5", "not a deletion"),
    ],
)
def test_vcf_records(save, line, expected):
    variants = read_variants(save("a.vcf", "##fileformat=VCFv4.2", VCF, line))
    row = variants.table.iloc[0]
    if isinstance(expected, str):
        assert expected in row.reason
    else:
        found = (row.type, row.start, row.end, row.mate_chrom, row.mate_position, *variants.sides[:, 0])
        assert found[: len(expected)] == expected and pd.isna(row.reason)
    assert (row.variant, variants.own.INFO[0]) == ("v", line.split()[-1])


@pytest.mark.parametrize(
    "lines",
    [
        ["c 100 300 deletion"],
        ["chr start end id sv_type", "c 100 300 v DEL"],
        ["c 99 101 c 299 301 v 9 + -"],
        ["c 299 301 c 99 101 v 9 - +"],
        ["c 99 101 c 299 301 v 9 . . DEL"],
        ["#CHROM_A START_A END_A CHROM_B START_B END_B ID TYPE", "c 99 101 c 299 301 v DEL"],
    ],
)
def test_one_deletion_as_bed_and_bedpe(save, lines):
    row = read_variants(save("a.txt", *lines)).table.iloc[0]
    assert (row.type, row.chrom, row.start, row.end) == ("DEL", "c", 100, 300)


@pytest.mark.parametrize("line", ["c 100 300 v INS", "c 99 101 c 299 301 v 9 + - INS"])
def test_a_file_of_only_other_types_gets_reasons(save, line):
    assert "not a deletion" in read_variants(save("a.txt", line)).table.reason[0]


def test_rows_of_bedpe_that_cannot_be_judged_and_repeated_names(save):
    table = read_variants(save("a.bedpe", "c 1 2 c 8 9 v", "c 1 2 . -1 -1 v", "c 1 2 d 8 9 .")).table
    assert table.variant.tolist() == ["v", "v#2", "c:1-1"]
    assert table.reason.notna().tolist() == [True, True, False]


def test_the_contigs_of_a_vcf_tell_another_assembly(calls, save):
    path = save("a.vcf", "##contig=<ID=1,length=1700000>", VCF, "1 100 v N <DEL> . . END=300")
    assert "differ in length" in tadloom.annotate(calls, variants=path).run["warnings"][0]
