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
tadloom call GM12878.cool -o calls
tadloom plot calls --region chr20:17.4-21.7Mb --genes "$data/annotations/genes/genes.bed.gz" \
    --peaks CTCF.narrowPeak.gz --dpi 200 -o region.png

cp "$data/maps/GM12878.chr2-8-48Mb.40kb.cool" GM12878.cool
cp "$data/maps/IMR90.chr2-8-48Mb.40kb.cool" IMR-90.cool
tadloom compare GM12878.cool IMR-90.cool -o changes
tadloom plot changes --region chr2:16.8-21.6Mb --dpi 200 -o changes.png
tadloom plot changes --kind boundary-pileup --by change --dpi 150 -o pileups.png

tadloom call "$data/maps/GM12878.100kb.cool" -o genome
tadloom enrich motifs genome --motifs "$data/annotations/motifs/CTCF-sites.bed.gz" --peaks CTCF.narrowPeak.gz -o motifs

cp "$data/studies/epha4-wildtype.cool" wild-type.cool
printf 'chr1 74820000 74830000 Wnt6\nchr1 77360000 77510000 Epha4\nchr1 78100000 78190000 Pax3\n' > genes.bed
tadloom call wild-type.cool -o epha4
tadloom plot epha4 --region chr1:74.2Mb-78.8Mb --variants "$data/studies/epha4-breakpoints.bed" --genes genes.bed \
    --no-insulation --max-distance 2.6Mb --dpi 200 -o epha4.png

cp region.png changes.png pileups.png epha4.png motifs/orientation.png "$here"
