import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tadloom
from tadloom.biology.hierarchy import classify


def depths(genes, domains):
    pairs = genes.reset_index().merge(domains, on="chrom", suffixes=("", "_domain"))
    inside = pairs[(pairs.start >= pairs.start_domain) & (pairs.end <= pairs.end_domain)]
    return inside.groupby("index")["level"].max().reindex(genes.index, fill_value=0)


def table_of(genes, **columns):
    return pd.DataFrame({"gene": genes.gene_id + ".12", **columns})


@pytest.fixture(scope="module")
def baseline(genes):
    return pd.Series(np.random.default_rng(4).lognormal(2, 1, len(genes)))


@pytest.fixture(scope="module")
def flat(calls):
    """The calls without their inner domains."""
    return calls.domains.query("level == 1")[["chrom", "start", "end"]]


def test_depth_is_the_highest_level_of_the_domains_that_hold_a_gene(calls, genes, save, command, tmp_path):
    arguments = [save("calls.bed", calls.domains), "--genes", save("genes.tsv", genes, header=True)]
    assert command("genes", "depth", *arguments, "-o", tmp_path / "out").exit_code == 0
    result = tadloom.load(tmp_path / "out")
    assert result.genes.set_index("symbol").depth[genes.symbol].tolist() == depths(genes, calls.domains).tolist()
    assert len(result.gene_domains) == result.genes.domains.sum() == result.genes.depth.sum()


def test_a_gene_across_a_boundary_is_placed_by_its_start_site_on_request(calls):
    edge = calls.domains.start[0]
    genes = pd.DataFrame(
        {"chrom": "1", "start": [edge - 500, edge - 500, 14_000_000], "name": list("abc"), "strand": list("+-+")}
    )
    genes = genes.assign(end=genes.start + 1000)
    assert tadloom.genes_depth(calls, genes=genes).genes.depth.tolist() == [0, 0, 0]
    placed = tadloom.genes_depth(calls, genes=genes, anchor="tss").genes
    assert (placed.depth.tolist(), placed.measurable.tolist()) == ([0, 1, 0], [True, True, False])


def test_expression_by_level_equals_scipy_and_finds_a_planted_rise(calls, genes, baseline, save, command, tmp_path):
    depth = depths(genes, calls.domains)
    values = (baseline * np.where(depth == 2, 2, 1)).mask(genes.index % 5 == 0, 0)
    table = save("tpm.tsv", table_of(genes, a=0.5 * values, b=1.5 * values, other=1), header=True)
    arguments = ["--genes", save("genes.tsv", genes, header=True), "--expression", table, "--expression-columns", "a,b"]
    assert (
        command("genes", "expression", calls.write(tmp_path / "calls"), *arguments, "-o", tmp_path / "out").exit_code
        == 0
    )
    result = tadloom.load(tmp_path / "out")
    test = result.tests.iloc[0]
    expected = stats.ranksums(*(values[(depth == level) & (values > 0)] for level in (2, 1)))
    assert (test.group, test.reference) == ("level 2", "level 1")
    assert (test.z, test.ranksum_pvalue) == pytest.approx(tuple(expected), rel=1e-5)
    assert test.qvalue < 0.01
    domain = result.domain_expression.iloc[1]
    inside = values[(genes.chrom == domain.chrom) & (genes.start >= domain.start) & (genes.end <= domain.end)]
    assert domain.log2_expression == pytest.approx(np.log2(1 + inside[inside > 0].mean()), rel=1e-5)


def test_classes_lie_beyond_the_medians_of_the_rises_and_falls():
    changes = pd.Series([-4, -2, -1, 0, 1, 1, 3])
    assert classify(changes).tolist() == ["down", *["intermediate"] * 2, "normal", *["intermediate"] * 2, "up"]
    assert classify(changes, least=2).tolist() == [
        "down",
        "down",
        "intermediate",
        "normal",
        *["intermediate"] * 2,
        "up",
    ]


def test_a_planted_hierarchy_change_reaches_the_gene_sets(calls, flat, genes, baseline, save, command, tmp_path):
    rising = depths(genes, calls.domains) == 2
    noise = np.random.default_rng(5).lognormal(0, 0.3, (3, len(genes)))
    values = {"late": baseline * (1 + rising) * noise[0], "early": baseline * noise[1], "middle": baseline * noise[2]}
    path = [
        save("early.bed", flat),
        save("middle.bed", flat.assign(chrom=flat.chrom.str[3:])),
        calls.write(tmp_path / "late"),
    ]
    files = [
        "--genes",
        save("genes.tsv", genes, header=True),
        "--expression",
        save("tpm.tsv", table_of(genes, **values), header=True),
    ]
    assert command("genes", "hierarchy", *path, *files, "--min-thc", 1, "-o", tmp_path / "out").exit_code == 0
    result = tadloom.load(tmp_path / "out")
    assert set((tmp_path / "out/up.txt").read_text().split()) == set(genes.symbol[rising])
    assert result.tests.step.tolist() == ["early to late", "middle to late"]
    assert result.tests.qvalue.max() < 0.001
    counts = result.domain_counts.query("group == 'level 2'")
    assert counts.domains.tolist() == [0, 0, len(calls.domains) - len(flat)]
    correlations = result.sample_correlations.set_index(["sample", "other"]).correlation
    assert correlations["early", "late"] == pytest.approx(
        np.corrcoef(np.log1p([values["early"], values["late"]]))[0, 1], abs=0.01
    )

    sets = {"rising": genes.symbol[rising][::6], "all": genes.symbol}
    gmt = save("sets.gmt", "".join("\t".join([name, "", *members]) + "\n" for name, members in sets.items()))
    best = tadloom.enrich_genesets(tmp_path / "out", gmt=gmt).enrichment.iloc[0]
    assert (best.annotation, best.group) == ("rising", "up (early to late)")
    assert best.qvalue < 1e-4


def test_a_comparison_is_a_sample_for_each_condition(calls, flat, genes):
    domains = pd.concat([flat.assign(level=1, condition="ko"), calls.domains.assign(condition="wt")], ignore_index=True)
    compared = tadloom.Result("compare", calls.tables | {"domains": domains}, calls.run | {"conditions": ["wt", "ko"]})
    result = tadloom.genes_hierarchy(compared, genes=genes)
    assert (result.genes.thc == -1).sum() == (depths(genes, calls.domains) == 2).sum()
    assert "With --min-thc 1" in result.run["warnings"][0]


def test_planted_coregulation_is_found(calls, genes, baseline, save, command, tmp_path):
    chosen = calls.domains.query("level == 1").iloc[::8]
    after = baseline.mask(depths(genes, chosen) > 0, 3 * baseline + 2)
    files = [
        "--genes",
        save("genes.tsv", genes, header=True),
        "--expression",
        save("tpm.tsv", table_of(genes, a=baseline, b=after), header=True),
    ]
    assert (
        command("genes", "coregulation", save("calls.bed", calls.domains), *files, "-o", tmp_path / "out").exit_code
        == 0
    )
    result = tadloom.load(tmp_path / "out")
    tests = result.coregulation.query("sample == 'b'").set_index("kind")
    assert set(result.coregulated.query("kind == 'up' and level == 1").start) == set(chosen.start)
    assert tests.z["up"] > 2
    assert tests.pvalue["up"] < 0.02
    assert (tests.observed["down"], tests.pvalue["down"]) == (0, 1)


def test_a_domain_needs_more_than_four_fifths_of_its_genes():
    domains = pd.DataFrame({"chrom": "c", "start": [0, 100_000, 220_000], "end": [100_000, 220_000, 300_000]})
    starts = np.array([*range(1, 6), *range(11, 17), 23, 24]) * 10_000
    genes = pd.DataFrame({"chrom": "c", "start": starts, "end": starts + 10, "name": [f"g{start}" for start in starts]})
    values = pd.DataFrame({"tpm": [0, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1]}, index=genes.name)
    found = tadloom.genes_coregulation(domains, genes=genes, expression=values).coregulated
    assert found[["start", "genes", "agreeing", "kind"]].to_numpy().tolist() == [[100_000, 6, 5, "coactive"]]


def test_unusable_expression_and_samples_are_refused(calls, flat, genes):
    def refused(words, results=calls, function=tadloom.genes_expression, **options):
        with pytest.raises(tadloom.InputError, match=words):
            function(results, genes=genes, **options)

    refused("match rate 0%", expression=pd.DataFrame({"gene": ["ENSMUSG00000000001"], "a": [1.0]}))
    refused("no column of numbers called 'b'", expression=table_of(genes, a=1), expression_columns="b")
    refused(
        "--expression-columns x=COLUMN y=COLUMN", both := {"x": calls, "y": flat}, expression=table_of(genes, a=1, b=2)
    )
    refused("named for another", both, expression=table_of(genes, X=1, Y=2), expression_columns=["Y", "X"])
    finer = tadloom.Result("call", calls.tables, calls.run | {"resolution": 5000})
    refused("call them at one resolution", [calls, finer], tadloom.genes_hierarchy)
    refused("2 or more samples", function=tadloom.genes_hierarchy)
    refused("--expression-columns has no effect", [calls, flat], tadloom.genes_hierarchy, expression_columns="a")
    other = tadloom.Result("call", calls.tables, calls.run | {"assembly": "GRCh38"})
    refused("is on GRCh38", [calls, other], tadloom.genes_hierarchy)


@pytest.mark.parametrize(
    ("names", "columns"),
    [(["KO", "WT"], None), (["bams/ko.bam", "wt.bam"], None), (["b", "a"], ["ko=B", "wt=a"]), (["b", "a"], ["a", "b"])],
)
def test_expression_is_paired_by_name_and_never_by_its_place(calls, flat, genes, names, columns):
    table = table_of(genes, **dict(zip(names, (79.0, 9.0), strict=True)))
    found = tadloom.genes_hierarchy(
        {"wt": calls, "ko": flat}, genes=genes, expression=table, expression_columns=columns
    )
    np.testing.assert_allclose(found.genes.log2_change, 3)
    assert found.run["parameters"]["expression_unit"] == "normalized"


def test_a_biotype_is_the_same_as_a_file_of_only_those_genes(calls, genes, save):
    typed = genes.assign(gene_type=np.where(genes.index % 3, "protein_coding", "lncRNA"))
    lines = [
        f'{row.chrom}\t.\tgene\t{row.start + 1}\t{row.end}\t.\t{row.strand}\t.\tgene_id "{row.gene_id}"; '
        f'gene_name "{row.symbol}"; gene_biotype "{row.gene_type}";\n'
        for row in typed.itertuples()
    ]
    only = genes[genes.index % 3 > 0]
    for source in (typed, save("genes.gtf", "".join(lines))):
        found = tadloom.genes_depth(calls, genes=source, biotype="Protein coding")
        pd.testing.assert_frame_equal(found.genes, tadloom.genes_depth(calls, genes=only).genes)
    sites = [
        tadloom.enrich_peaks(calls, permutations=10, **options).enrichment.observed[0]
        for options in ({"genes": typed, "biotype": ["protein_coding"]}, {"genes": only})
    ]
    assert sites[0] == sites[1]
    for source, message in ((typed, "it has protein_coding, lncRNA"), (genes, "does not tell")):
        with pytest.raises(tadloom.InputError, match=message):
            tadloom.genes_depth(calls, genes=source, biotype="miRNA")


def test_genes_and_groups_are_followed_along_the_path(calls, flat, genes, baseline):
    depth = depths(genes, calls.domains)
    chosen = genes.index[depth == 2][:9]
    result = tadloom.genes_hierarchy(
        {"early": flat, "late": calls},
        genes=genes,
        expression=table_of(genes, early=baseline, late=baseline * depth),
        gene=genes.symbol[chosen[0]].lower(),
        gene_list={"chosen": genes.symbol[chosen]},
    )
    one = result.gene_series[result.gene_series.symbol == genes.symbol[chosen[0]]]
    assert one[["sample", "depth"]].to_numpy().tolist() == [["early", 1], ["late", 2]]
    group = result.group_series.query("group == 'chosen'")
    assert (group.genes.tolist(), group.mean_depth.tolist()) == ([9, 9], [1, 2])
    assert group.median_expression.tolist() == pytest.approx(baseline[chosen].median() * np.array([1, 2]))
    assert "gene_series.png" in result.attachments
    with pytest.raises(tadloom.InputError, match="has no Nothing"):
        tadloom.genes_hierarchy([flat, calls], genes=genes, gene="Nothing")
