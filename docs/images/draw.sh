#!/bin/sh
# Draws this folder's pictures from the public data: docs/images/draw.sh [DATA_FOLDER]
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=$(cd "${1:-$here/../../../shared}/data" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

cp "$data/maps/GM12878.chr20.25kb.cool" GM12878.cool
cp "$data/annotations/peaks/GM12878.CTCF.narrowPeak.gz" CTCF.narrowPeak.gz
tadloom call GM12878.cool -o calls
tadloom plot calls --region chr20:17.4Mb-21.7Mb --genes "$data/annotations/genes/genes.bed.gz" \
    --peaks CTCF.narrowPeak.gz --dpi 200 -o "$here/region.png" --force

cp "$data/maps/GM12878.chr2-8-48Mb.40kb.cool" GM12878.cool
cp "$data/maps/IMR90.chr2-8-48Mb.40kb.cool" IMR-90.cool
tadloom compare GM12878.cool IMR-90.cool -o changes
tadloom plot changes --region chr2:16.8Mb-21.6Mb --dpi 200 -o "$here/changes.png" --force
