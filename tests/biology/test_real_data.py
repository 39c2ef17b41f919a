"""Known biology on published GM12878 domains, which do not change when the callers do."""

import tadloom


def test_ctcf_and_housekeeping_genes_mark_boundaries_and_h3k9me3_does_not(shared):
    folder = shared / "data/annotations"
    result = tadloom.enrich_peaks(
        shared / "reference/calls/GM12878.100kb.ontad.bed",
        peaks=[folder / "peaks/GM12878.CTCF.narrowPeak.gz", folder / "peaks/GM12878.H3K9me3.broadPeak.gz"],
        genes=folder / "genes/genes.bed.gz",
        gene_list=folder / "genes/housekeeping.txt",
        permutations=999,
    )
    enriched = result.enrichment.query("group == 'all' and pvalue_enrichment < 0.01")
    assert set(enriched.annotation) == {"GM12878.CTCF", "TSS", "TSS: housekeeping"}
    assert result.run["warnings"] == []


def test_motifs_at_the_ends_of_domains_converge(shared):
    domains = shared / "reference/calls/GM12878.chr20.25kb.robustad.bed"
    row = tadloom.enrich_motifs(domains, motifs=shared / "data/annotations/motifs/CTCF-sites.bed.gz").convergence.iloc[
        0
    ]
    assert row.convergent_share > 0.5
    assert row.pvalue < 0.005
