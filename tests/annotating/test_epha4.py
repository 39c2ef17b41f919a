import pandas as pd

import tadloom


def test_the_wild_type_predicts_that_pax3_and_wnt6_join_the_domain_of_epha4(shared):
    studies = shared / "data/studies"
    spans = {"Wnt6": (74_820_000, 74_830_000), "Epha4": (77_360_000, 77_510_000), "Pax3": (78_100_000, 78_190_000)}
    genes = pd.DataFrame(
        [("chr1", *span, name) for name, span in spans.items()], columns=["chrom", "start", "end", "name"]
    )
    calls = tadloom.call(studies / "epha4-wildtype.cool", region="chr1:73Mb-79Mb", nproc=1)
    table = tadloom.annotate(calls, variants=studies / "epha4-breakpoints.bed", genes=genes).variant_genes
    table = table.set_index(["variant", "gene"])
    assert table.effect["deletion", "Epha4"] == "deleted"
    for key in (("deletion", "Pax3"), ("inversion", "Wnt6")):
        row = table.loc[key]
        assert row.effect == "rewired"
        assert 75_600_000 <= row.new_start < row.new_end <= spans["Epha4"][0]
