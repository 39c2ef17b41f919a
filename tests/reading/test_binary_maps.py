import pickle

import cooler
import h5py
import hictkpy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from map_files import (
    BIN,
    CHROM,
    TEXT_FORMATS,
    UNLABELLED,
    bins_and_pixels,
    counts,
    matrix_of,
    starts,
    write_cool,
    write_hic,
)

from tadloom import InputError
from tadloom.band import from_square
from tadloom.genome import Region
from tadloom.io.maps.opener import describe_map, open_map, reopen, resolutions_of

MATRIX = counts()
GENOME = {"chr1": counts(seed=1, edges=(0, 13, 331)), CHROM: MATRIX}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    write_cool(folder / "m.cool", GENOME, assembly="hg19")
    write_hic(folder / "m.hic", GENOME)
    cooler.zoomify_cooler(str(folder / "m.cool"), str(folder / "m.mcool"), [BIN, 2 * BIN, 5 * BIN], chunksize=10**6)
    return folder


def frame_of(name):
    return pd.DataFrame(TEXT_FORMATS[name][0](MATRIX))


SOURCES = {
    "cool": lambda files: (files / "m.cool", {}),
    "hic": lambda files: (files / "m.hic", {}),
    "mcool": lambda files: (files / "m.mcool", {"resolution": "50kb"}),
    "mcool address": lambda files: (f"{files}/m.mcool::resolutions/{BIN}", {}),
    "cooler object": lambda files: (cooler.Cooler(f"{files}/m.mcool::/resolutions/{BIN}"), {}),
    "hictkpy cooler": lambda files: (hictkpy.File(str(files / "m.mcool"), BIN), {}),
    "hictkpy hic": lambda files: (hictkpy.File(str(files / "m.hic"), BIN), {}),
    "hictkpy resolutions": lambda files: (hictkpy.MultiResFile(str(files / "m.mcool")), {"resolution": BIN}),
    "array": lambda files: (MATRIX, UNLABELLED),
    "sparse, upper": lambda files: (scipy.sparse.coo_matrix(np.triu(MATRIX)), UNLABELLED),
    "sparse, symmetric": lambda files: (scipy.sparse.csr_array(MATRIX), UNLABELLED),
    "plain frame": lambda files: (pd.DataFrame(MATRIX), UNLABELLED),
    "labelled frame": lambda files: (pd.DataFrame(MATRIX, columns=starts(MATRIX)), {"chrom": CHROM}),
    "n x (n+3) frame": lambda files: (frame_of("n x (n+3)"), {}),
    "triplet frame": lambda files: (frame_of("juicer dump"), {"chrom": CHROM}),
    "joined pixels": lambda files: (cooler.Cooler(str(files / "m.cool")).pixels(join=True)[:], {}),
    "pixels and bins": lambda files: (bins_and_pixels(GENOME)[1], {"bins": bins_and_pixels(GENOME)[0]}),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_the_same_counts_and_travels_without_them(files, name):
    source, options = SOURCES[name](files)
    contact_map = open_map(source, **options)
    message = pickle.dumps(contact_map)
    assert len(message) < 2000
    np.testing.assert_array_equal(matrix_of(pickle.loads(message)), MATRIX)


@settings(max_examples=20)
@given(
    name=st.sampled_from(["m.cool", "m.hic"]),
    factor=st.sampled_from([1, 1, 2, 3]),
    first=st.integers(0, 100),
    length=st.integers(1, 400),
    width=st.integers(1, 350),
)
def test_bands_sums_and_blocks_equal_those_of_the_matrix(files, name, factor, first, length, width):
    row, col = np.nonzero(upper := np.triu(GENOME["chr1"]))
    coarse = scipy.sparse.coo_array((upper[row, col], (row // factor, col // factor))).toarray()
    part = (coarse + np.triu(coarse, 1).T)[first : first + length, first : first + length]
    contact_map, size = open_map(files / name, resolution=factor * BIN), factor * BIN
    region = Region("1", first * size, min((first + length) * size, 331 * BIN))
    np.testing.assert_array_equal(contact_map.band(region, width).counts, from_square(part, width))
    np.testing.assert_array_equal(contact_map.row_sums(region), part.sum(axis=1))
    np.testing.assert_array_equal(contact_map.block("chr1", first + np.arange(0, len(part), 7)), part[::7, ::7])


def test_a_multiple_is_coarsened_as_cooler_does_it(files):
    theirs = cooler.Cooler(f"{files}/m.mcool::resolutions/{5 * BIN}").matrix(balance=False).fetch("chr1")
    np.testing.assert_array_equal(matrix_of(open_map(files / "m.cool", resolution="250kb"), "chr1"), theirs)
    assert open_map(files / "m.mcool", resolution="200kb").source.resolution == 2 * BIN


def test_another_resolution_is_refused_with_the_choices(files):
    assert resolutions_of(files / "m.mcool") == [BIN, 2 * BIN, 5 * BIN]
    assert resolutions_of(files / "m.hic") == [BIN]
    for options in ({}, {"resolution": "20kb"}):
        with pytest.raises(InputError, match=r"m\.mcool .*50 kb, 100 kb and 250 kb; choose"):
            open_map(files / "m.mcool", **options)
    with pytest.raises(InputError, match="It has resolutions/100000"):
        open_map(f"{files}/m.mcool::resolutions/7")


def test_stored_weights_do_not_matter_and_the_input_is_not_touched(tmp_path):
    path = write_cool(tmp_path / "m.cool", {CHROM: MATRIX})
    with h5py.File(path, "a") as file:
        file["bins/weight"] = np.linspace(0.1, 9, 60)
    before = path.read_bytes(), path.stat().st_mtime_ns
    np.testing.assert_array_equal(matrix_of(open_map(path)), MATRIX)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


def test_unusual_coolers(tmp_path):
    np.testing.assert_array_equal(matrix_of(open_map(write_cool(tmp_path / "f.cool", {CHROM: MATRIX / 8}))), MATRIX / 8)
    bins, _ = bins_and_pixels({CHROM: MATRIX})
    square = pd.DataFrame(
        [(*at, count) for at, count in np.ndenumerate(MATRIX)], columns=["bin1_id", "bin2_id", "count"]
    )
    cooler.create_cooler(str(tmp_path / "s.cool"), bins, square, symmetric_upper=False, triucheck=False)
    np.testing.assert_array_equal(matrix_of(open_map(tmp_path / "s.cool")), MATRIX)
    cut = bins.assign(start=bins.start + 8 * BIN, end=bins.end + 8 * BIN)
    cooler.create_cooler(str(tmp_path / "c.cool"), cut, bins_and_pixels({CHROM: MATRIX})[1])
    np.testing.assert_array_equal(matrix_of(open_map(tmp_path / "c.cool")), np.pad(MATRIX, (8, 0)))


@pytest.mark.parametrize("name", ["m.cool", "m.hic"])
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.95])
def test_a_truncated_file_is_refused(files, tmp_path, name, kept):
    data = (files / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(InputError, match=f"{name} .*corrupt"):
        matrix_of(open_map(tmp_path / name))


def test_damage_inside_a_cooler_is_refused(files, tmp_path):
    data = bytearray((files / "m.cool").read_bytes())
    with h5py.File(files / "m.cool") as file:
        at = file["pixels/count"].id.get_chunk_info(0).byte_offset
    data[at + 10 : at + 60] = bytes(50)
    (tmp_path / "m.cool").write_bytes(data)
    with pytest.raises(InputError, match="corrupt"):
        matrix_of(open_map(tmp_path / "m.cool"), "chr1")


@pytest.mark.parametrize(
    ("source", "cause"), [(MATRIX[:50], "shape"), (-MATRIX, "row 0: .*negative"), ({"a": 1}, "a dict is not a map")]
)
def test_objects_that_are_no_map(source, cause):
    with pytest.raises(InputError, match=cause):
        open_map(source, resolution=BIN)


def test_limits_are_checked_before_allocating(files):
    with pytest.raises(InputError, match="limit of 50,000"):
        open_map(files / "m.cool").band(Region(CHROM, 0, BIN), 10**12)
    with pytest.raises(InputError, match="limit of 5,000,000 bins"):
        open_map(scipy.sparse.coo_array((10**9, 10**9)), resolution=1)


def test_a_recorded_input_opens_again(files):
    entry = describe_map(open_map(files / "m.mcool", resolution="200kb"))
    assert reopen(entry).resolution == 200_000
    with pytest.raises(InputError, match="no longer there"):
        reopen(entry | {"path": str(files / "gone.cool")})
    with pytest.raises(InputError, match="in memory"):
        reopen(describe_map(open_map(MATRIX, resolution=BIN)))


def test_a_damaged_index_never_reaches_hictkpy(files, tmp_path, monkeypatch):
    """It would make room for as many blocks as the index says."""
    content = bytearray((files / "m.hic").read_bytes())
    place = int.from_bytes(content[(at := content.rindex(b"1_1\0") + 4) : at + 8], "little")
    content[place + 47 : place + 51] = (2**30).to_bytes(4, "little")
    (tmp_path / "m.hic").write_bytes(content)
    for name in ("File", "MultiResFile"):
        monkeypatch.delattr(hictkpy, name)
    with pytest.raises(InputError, match="index is damaged"):
        open_map(tmp_path / "m.hic")
