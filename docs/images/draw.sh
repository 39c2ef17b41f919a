#!/bin/sh
# Draws this folder's pictures from the public data: docs/images/draw.sh [SHARED_FOLDER]
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=$(cd "${1:-$here/../../../shared}/data" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

cp "$data/maps/GM12878.chr20.25kb.cool" GM12878.cool
cp "$data/annotations/peaks/GM12878.CTCF.narrowPeak.gz" CTCF.narrowPeak.gz
genes=$data/annotations/genes/genes.bed.gz
tadloom call GM12878.cool --genes "$genes" -o calls
tadloom plot calls --region chr20:17.4-21.7Mb --genes "$genes" --peaks CTCF.narrowPeak.gz --dpi 150 -o region.png

tadloom call "$data/maps/GM12878.100kb.cool" -o genome
tadloom enrich motifs genome --motifs "$data/annotations/motifs/CTCF-sites.bed.gz" --peaks CTCF.narrowPeak.gz -o motifs

for name in wildtype deletion inversion; do cp "$data/studies/epha4-$name.cool" "$name.cool"; done
printf 'chr1 74820000 74830000 Wnt6\nchr1 77360000 77510000 Epha4\nchr1 78100000 78190000 Pax3\n' > mm9.bed
printf 'chr1 74832836 75898707 inversion INV\nchr1 76388978 78060839 deletion DEL\n' > variants.bed
tadloom call wildtype.cool -o wildtype
tadloom annotate wildtype --variants variants.bed --genes mm9.bed -o epha4
tadloom plot epha4 --region chr1:74.2-78.8Mb --map wildtype.cool deletion.cool inversion.cool --hide outlines \
    --dpi 130 -o epha4.png

printf 'chr3 34649995 34652461 Sox2 0 +\n' > mm10.bed
tadloom timecourse --samples "$data/studies/sox2.tsv" -o sox2
tadloom plot sox2 --region chr3:34.35-35.2Mb --condition B D4 D8 PSC --genes mm10.bed -r 10kb --max-distance 250kb \
    --hide scores --dpi 130 -o sox2.png

printf 'chr3 70954708 71583978 FOXP1 0 -\n' > hg38.bed
tadloom compare "$data"/studies/foxp1-GM12878.cool "$data"/studies/foxp1-IMR90.cool --names GM12878 IMR-90 -o foxp1
tadloom plot foxp1 --genes hg38.bed -r 10kb --max-level 3 --hide scores --dpi 150 -o foxp1.png

tadloom timecourse "$data"/maps/HCT116-recovery-*min.chr22.50kb.cool --names '20 min' '40 min' '60 min' '180 min' -o cohesin
tadloom plot cohesin --kind boundary-pileup --dpi 150 -o cohesin-pileup.png

cp ./*.png motifs/orientation.png "$here"
