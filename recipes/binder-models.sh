#!/bin/sh
# Train the four shipped BINDER models on IMR-90, leaving chr20 and chr22 unseen.
# Usage: recipes/binder-models.sh [DATA_FOLDER [OUTPUT_FOLDER]]
set -eu

root=$(dirname "$0")/..
data=${1:-$root/../shared}/data
models=${2:-$root/src/tadloom/calling/models}

regions="--region chrX"
for number in $(seq 1 19); do
    regions="$regions --region chr$number"
done

for normalization in scn ice kr sqrtvc; do
    # shellcheck disable=SC2086
    tadloom train "$data/maps/IMR90.100kb.cool" "$data/maps/IMR90.chr2-8-48Mb.40kb.cool" $regions \
        --peaks "$data/annotations/peaks/IMR90.CTCF.narrowPeak.gz" \
        --method binder --normalization "$normalization" --seed 0 --nproc 1 \
        -o "$models/binder-$normalization.npz" --force
done
