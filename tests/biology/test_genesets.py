import bioframe
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tadloom
from tadloom.biology.genes import distinct_genes
from tadloom.biology.genesets import regulatory_domains


def gmt_of(sets):
    return "".join("\t".join([name, "", *members]) + "\n" for name, members in sets.items())


def test_territories_follow_greats_rule():
    genes = pd.DataFrame(
        {
            "chrom": "c",
            "start": [20_000, 90_000, 102_000, 5_000_000],
            "end": [30_000, 100_001, 110_000, 5_001_000],
            "strand": list("+-++"),
        }
    ).assign(symbol=list("abcd"), gene_id="")
    territories = regulatory_domains(distinct_genes(genes), 1_000_000)
    expected = [[0, 97_000], [21_000, 105_000], [97_000, 1_102_000], [4_000_000, 6_000_000]]
    assert territories[["start", "end"]].to_numpy().tolist() == expected


def test_a_list_gets_scipys_hypergeometric_pvalue_within_the_universe(save, command, tmp_path):
    names = [f"G{number}" for number in range(300)]
    gmt = save(
        "sets.gmt", gmt_of({"hit": names[:30], "other": names[25:200], "tiny": names[:2], "outside": names[200:]})
    )
    lists = [
        "--gene-list",
        save("list.txt", "\n".join(names[10:40]).lower()),
        "--universe",
        save("all.txt", "\n".join(names[:200])),
    ]
    assert command("enrich", "genesets", "--gmt", gmt, *lists, "-o", tmp_path / "out").exit_code == 0
    table = tadloom.load(tmp_path / "out").enrichment.set_index("annotation")
    assert list(table.index) == ["hit", "other"]
    assert table.loc["hit", ["observed", "expected", "universe"]].tolist() == [20, 4.5, 200]
    assert table.pvalue.tolist() == pytest.approx(
        [stats.hypergeom.sf(19, 200, 30, 30), stats.hypergeom.sf(14, 200, 175, 30)]
    )


def test_genes_at_boundaries_are_those_whose_territory_meets_one(calls, genes, save):
    territories = regulatory_domains(known := distinct_genes(genes), 1_000_000)
    at_boundaries = known.symbol[bioframe.count_overlaps(territories, calls.boundaries)["count"] > 0].tolist()
    ids = dict(zip(genes.symbol, genes.gene_id + ".7", strict=True))
    sets = {
        "planted": [*at_boundaries[::12], *genes.symbol[::100]],
        "rest": genes.symbol[1::2],
        "more": genes.symbol[::2],
    }
    gmt = save("sets.gmt", gmt_of({name: [ids[symbol] for symbol in members] for name, members in sets.items()}))
    result = tadloom.enrich_genesets(calls, gmt=gmt, genes=genes, by="level")
    assert result.genes.query("group == 'all'").symbol.tolist() == at_boundaries
    best = result.enrichment.iloc[0]
    assert (best.annotation, best.group, best.selected) == ("planted", "all", len(at_boundaries))
    assert best.hypergeometric_pvalue == pytest.approx(
        stats.hypergeom.sf(best.observed - 1, best.universe, best.set_size, best.selected)
    )
    assert best.qvalue < 1e-4


def test_one_family_at_one_boundary_is_not_taken_for_enrichment(calls, genes, save):
    names = [f"FAMILY{number}" for number in range(12)]
    starts = calls.boundaries.position[5] + 100 * np.arange(12)
    family = pd.DataFrame(
        {"chrom": "chr1", "start": starts, "end": starts + 50, "strand": "+", "symbol": names, "gene_id": names}
    )
    gmt = save("sets.gmt", gmt_of({"family": names, "rest": genes.symbol}))
    row = tadloom.enrich_genesets(
        calls, gmt=gmt, genes=pd.concat([genes, family], ignore_index=True), by="level"
    ).enrichment.iloc[0]
    assert (row.annotation, row.observed) == ("family", 12)
    assert row.hypergeometric_pvalue < 1e-6
    assert row.pvalue > 0.005


def test_names_that_match_little_are_an_error_or_a_warning_with_the_rate(calls, genes, save):
    with pytest.raises(tadloom.InputError, match=r"match rate 0%.*7157"):
        tadloom.enrich_genesets(calls, gmt=save("entrez.gmt", gmt_of({"set": ["7157", "672"]})), genes=genes)
    half = {"half": [*genes.symbol[:10], *(f"old{number}" for number in range(10))]}
    result = tadloom.enrich_genesets(gmt=save("sets.gmt", gmt_of({"set": genes.symbol})), gene_list=half)
    assert "match rate 50%" in result.run["warnings"][0]
