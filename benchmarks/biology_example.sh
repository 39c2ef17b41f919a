#!/bin/sh
# The worked example of docs/biology.md, on the public data: benchmarks/biology_example.sh OUTPUT_FOLDER [DATA_FOLDER]
set -eu
data=$(cd "${2:-$(dirname "$0")/../../shared}/data" && pwd)
mkdir -p "$1"
cd "$1"
maps=$data/maps peaks=$data/annotations/peaks genes=$data/annotations/genes motifs=$data/annotations/motifs

tadloom call "$maps/GM12878.100kb.cool" -o GM12878
tadloom call "$maps/GM12878.chr20.25kb.cool" -o chr20
tadloom compare "$maps/GM12878.100kb.cool" "$maps/IMR90.100kb.cool" -o changes

for calls in GM12878 chr20; do
    tadloom enrich peaks $calls --peaks "$peaks"/GM12878.*Peak.gz \
        --genes "$genes/genes.bed.gz" --gene-list "$genes/housekeeping.txt" -o $calls-peaks
    tadloom enrich peaks $calls --peaks "$peaks"/GM12878.H3* --measure coverage -o $calls-coverage
    tadloom enrich motifs $calls --motifs "$motifs/CTCF-sites.bed.gz" \
        --peaks "$peaks/GM12878.CTCF.narrowPeak.gz" -o $calls-motifs
done
tadloom enrich profile chr20 --peaks "$peaks"/GM12878.*Peak.gz -o chr20-profiles
tadloom enrich peaks changes --peaks "$peaks/GM12878.CTCF.narrowPeak.gz" "$peaks/IMR90.CTCF.narrowPeak.gz" \
    --by change -o changes-peaks
tadloom enrich genesets changes --genes "$genes/genes.bed.gz" --gmt "$genes/GO-BP-2021.gmt.gz" --by change -o changes-sets

# In Roadmap's table, E116 is GM12878.
for analysis in expression coregulation; do
    tadloom genes $analysis GM12878 --genes "$genes/genes.bed.gz" \
        --expression "$genes/roadmap-RPKM.tsv.gz" --expression-columns E116 -o GM12878-$analysis
done

# Print the given columns of a table, for the rows that match a pattern.
show() {
    printf '\n%s\n' "$1"
    sed -n "1p; 2,\$ { /$3/p; }" "$1" | cut -f "$2"
}
for calls in GM12878 chr20; do
    show $calls-peaks/enrichment.tsv 1,2,5,7,12 '[[:blank:]]all[[:blank:]]'
    show $calls-peaks/enrichment.tsv 1,2,5,7,12 'CTCF.level'
    show $calls-coverage/enrichment.tsv 1,2,5,7,12 'H3K9me3.all'
    show $calls-motifs/convergence.tsv 1,3,4,8-10 '^all'
done
show changes-peaks/enrichment.tsv 1-3,12 '^GM12878'
show changes-peaks/contrasts.tsv 1,3-6,8 .
show GM12878-expression/tests.tsv 3-8,10 .
printf '\nGene sets with q < 0.05: %s\n' "$(awk -F '\t' 'NR > 1 && $7 < 0.05' changes-sets/enrichment.tsv | wc -l)"
