"""Files as real tools wrote them."""

import cooler
import hictkpy
import numpy as np
import pandas as pd
import pytest
from map_files import matrix_of

from tadloom import InputError
from tadloom.band import from_square
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map

# The options that each needs, and the format and resolution that it then has.
FILES = {
    "4dn.bsorted.chr21_22_only.pairs.gz": ({"resolution": "100kb"}, "pairs", 100_000),
    "both-triangles.chr4-40Mb.10kb.txt.gz": (
        {"resolution": "10kb", "chrom": "chr4", "first_bin": 0},
        "triplets",
        10_000,
    ),
    "cooler-2016.1Mb.cool": ({}, "cool", 10**6),
    "cooler_test_file.scool": ({}, "scool", 100_000),
    "cworld-worm-mutant.10kb.matrix.gz": ({}, "cworld", 10_000),
    "dipc-cell11.con.txt.gz": ({"resolution": "100kb"}, "dip-c", 100_000),
    "float-counts.mcool": ({"resolution": "40kb"}, "mcool", 40_000),
    "hicexplorer.50kb.h5": ({}, "hicexplorer", 50_000),
    "hicexplorer.fragments.h5": ({"resolution": "10kb"}, "hicexplorer", 10_000),
    "hicmatrix-written.10kb.cool": ({}, "cool", 10_000),
    "juicer-v8-no-norms.hic": ({"resolution": "500kb"}, "hic", 500_000),
    "labelled.HCT116-control.chr21.50kb.matrix.gz": ({"chrom": "chr21"}, "dense", 50_000),
    "single-cell.chr3.bin-indices.txt": ({"resolution": "50kb", "chrom": "chr3", "first_bin": 0}, "triplets", 50_000),
    "test_4dn.pairs.gz": ({"resolution": "1Mb"}, "pairs", 10**6),
}


@pytest.fixture
def formats(shared):
    return shared / "data/formats"


@pytest.mark.parametrize("name", FILES)
def test_it_is_read(formats, name):
    options, kind, resolution = FILES[name]
    contact_map = open_map(formats / name, **options)
    assert (contact_map.format, contact_map.resolution) == (kind, resolution)
    chrom, size = next(iter(contact_map.chromsizes.items()))
    assert contact_map.has_contacts(Region(chrom, 0, size))


@pytest.mark.parametrize(
    ("name", "options", "twin", "chrom"),
    [
        ("hic_test_file.hic", {}, "formats/cooler_test_file.mcool::resolutions/100000", "chr3R"),
        ("chr22_100kb.RAWobserved", {"chrom": "chr22"}, "maps/GM12878.100kb.cool", "chr22"),
        (
            "dense.GM12878-replicate.chr22.50kb.txt.gz",
            {"chrom": "chr22", "resolution": "50kb"},
            "maps/GM12878-replicate.chr22.50kb.cool",
            "chr22",
        ),
    ],
)
def test_it_equals_its_twin_as_cooler_reads_that(formats, name, options, twin, chrom):
    ours = matrix_of(open_map(formats / name, **options), chrom)
    theirs = cooler.Cooler(f"{formats.parent}/{twin}").matrix(balance=False).fetch(chrom)
    n = min(len(ours), len(theirs))
    np.testing.assert_array_equal(ours[:n, :n], theirs[:n, :n])
    assert ours.sum() == theirs.sum()


def test_juicers_own_file(formats):
    theirs = hictkpy.File(str(formats / "juicer-v8.hic"), 50_000).fetch("22").to_numpy()
    assert theirs.any()
    np.testing.assert_array_equal(matrix_of(open_map(formats / "juicer-v8.hic"), "chr22"), theirs)


def test_hic_pro(formats):
    path = formats / "liver_18_10M_500000.matrix"
    matrix = matrix_of(open_map(path, bins=path.with_suffix(".bed")), "18")
    row, col, count = pd.read_table(path, header=None).to_numpy().T
    np.testing.assert_array_equal(matrix[row - 4427, col - 4427], count)


def test_restriction_fragments_are_rebinned_as_their_twin_was(formats):
    path = formats / "fly-Kc167.chrX.fragments.cool"
    with pytest.raises(InputError, match=r"unequal size.*-r/--resolution"):
        open_map(path)
    region = Region("chrX", 2_000_000, 4_000_000)
    theirs = cooler.Cooler(f"{formats.parent}/panel/maps/fly-Kc167.chrX.5kb.cool").matrix(balance=False).fetch(region)
    np.testing.assert_array_equal(open_map(path, resolution="5kb").band(region, 60).counts, from_square(theirs, 60))
