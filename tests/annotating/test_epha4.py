import numpy as np
import pandas as pd

import tadloom

COLUMNS = ["chrom", "start", "end", "name"]
VARIANTS = pd.DataFrame(
    [
        ("chr1", 76_388_978, 77_858_974, "shorter", "DEL"),
        ("chr1", 76_388_978, 78_060_839, "deletion", "DEL"),
        ("chr1", 74_832_836, 75_898_707, "inversion", "INV"),
    ],
    columns=[*COLUMNS, "type"],
)


def test_the_wild_type_predicts_that_pax3_and_wnt6_reach_the_enhancers_of_epha4(shared):
    spans = {"Wnt6": (74_820_000, 74_830_000), "Epha4": (77_360_000, 77_510_000), "Pax3": (78_100_000, 78_190_000)}
    genes = pd.DataFrame([("chr1", *span, name) for name, span in spans.items()], columns=COLUMNS)
    calls = tadloom.call(shared / "data/studies/epha4-wildtype.cool", region="chr1:73Mb-79Mb", nproc=1)
    enhancers = pd.DataFrame([("chr1", 75_700_000, 75_850_000, "enhancers")], columns=COLUMNS)
    found = tadloom.annotate(calls, variants=VARIANTS, genes=genes, regions=enhancers)
    assert found.variants.query("grade == 'strong'").variant.sort_values().tolist() == ["deletion", "inversion"]
    reaching = found.variant_genes.query("regions == 'enhancers'")
    assert dict(zip(reaching.variant, reaching.gene, strict=True)) == {"deletion": "Pax3", "inversion": "Wnt6"}
    assert (reaching.new_start == 75_650_000).all()


def test_few_random_deletions_are_strong(shared):
    calls, rng = tadloom.call(shared / "data/maps/GM12878.chr20.25kb.cool", nproc=1), np.random.default_rng(0)
    starts = rng.choice(calls.scores.position, 2000) + rng.integers(25_000, size=2000)
    spans = pd.DataFrame({"chrom": "chr20", "start": starts, "end": starts + rng.integers(50_000, 500_000, 2000)})
    grades = tadloom.annotate(calls, variants=spans.assign(type="DEL")).variants.grade.dropna()
    assert 0.02 < (grades == "strong").mean() <= 0.15
