"""HiCExplorer's and NumPy's files, restriction fragments, and matrices of one locus."""

import io
import pickle
import zipfile

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from map_files import (
    BIN,
    CHROM,
    TEXT_FORMATS,
    UNLABELLED,
    bins_and_pixels,
    cells,
    counts,
    labelled,
    matrix_of,
    save,
    text,
    write_hicexplorer,
)

from tadloom import InputError
from tadloom.band import from_square
from tadloom.genome import Region
from tadloom.io.maps.opener import describe_map, open_map, reopen

MATRIX = counts(depth=30)
matrices = st.builds(
    lambda seed, n, scale: scale * (counts(seed, 8, (0, n)) + np.eye(n, dtype=int)),
    st.integers(0, 99),
    st.integers(10, 50),
    st.sampled_from([1, 0.25]),
)

SAVERS = {
    "m.npy": np.save,
    "fortran.npy": lambda path, m: np.save(path, np.asfortranarray(np.triu(m)).astype(">f4")),
    "triplets.npy": lambda path, m: np.save(path, np.array(cells(m))),
    "one.npz": lambda path, m: np.savez_compressed(path, m),
    "csr.npz": lambda path, m: scipy.sparse.save_npz(path, scipy.sparse.csr_matrix(m)),
    "coo.npz": lambda path, m: scipy.sparse.save_npz(path, scipy.sparse.coo_array(np.tril(m))),
}


@given(matrix=matrices, name=st.sampled_from(list(SAVERS)))
def test_numpy_files_read_back(tmp_path_factory, matrix, name):
    SAVERS[name](path := tmp_path_factory.mktemp("numpy") / name, matrix)
    contact_map = open_map(path, **UNLABELLED)
    assert contact_map.format == name[-3:]
    np.testing.assert_array_equal(matrix_of(contact_map), matrix)


@settings(max_examples=15)
@given(one=matrices, other=matrices)
def test_genomes_read_back(tmp_path_factory, one, other):
    folder, genome = tmp_path_factory.mktemp("genome"), {"chr2A": one, "chr2a": other}
    bins, whole = bins_and_pixels(genome)[0], scipy.linalg.block_diag(one, other)
    np.savez(folder / "m.npz", **genome)
    np.save(folder / "m.npy", whole)
    write_hicexplorer(folder / "m.h5", bins, whole)
    for name, options in {"m.npz": {"resolution": BIN}, "m.npy": {"bins": bins}, "m.h5": {}}.items():
        contact_map = open_map(folder / name, **options)
        np.testing.assert_equal({chrom: matrix_of(contact_map, chrom) for chrom in contact_map.chromsizes}, genome)


def test_hicexplorers_file_with_a_damaged_name_is_refused(tmp_path):
    path = write_hicexplorer(tmp_path / "m.h5", bins_and_pixels({"chr7": MATRIX})[0], MATRIX)
    with h5py.File(path, "r+") as file:
        file["intervals/chr_list"][0] = b"\xe4\xdc"
    with pytest.raises(InputError, match=r"m\.h5 is truncated or corrupt"):
        open_map(path)


def test_one_of_several_arrays_must_be_chosen(tmp_path):
    np.savez(tmp_path / "m.npz", raw=MATRIX, iced=MATRIX / 2)
    with pytest.raises(InputError, match="holds the arrays raw, iced; choose one"):
        open_map(tmp_path / "m.npz", **UNLABELLED)
    np.testing.assert_array_equal(matrix_of(open_map(f"{tmp_path}/m.npz::iced", **UNLABELLED)), MATRIX / 2)


def test_no_pickle_is_loaded_and_no_absurd_array_allocated(tmp_path, monkeypatch):
    np.save(tmp_path / "p.npy", np.array({"chr1": MATRIX}))
    np.savez(tmp_path / "p.npz", np.array({"chr1": MATRIX}))
    monkeypatch.delattr(pickle, "load")
    for name in ("p.npy", "p.npz"):
        with pytest.raises(InputError, match="pickled"):
            open_map(tmp_path / name, **UNLABELLED)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    (tmp_path / "huge.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("arr_0.npy", header.getvalue())
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_group("matrix")
        file.create_dataset("intervals/chr_list", (10**12,), "S4", chunks=(100,))
    for name, cause in (("huge.npy", "truncated"), ("huge.npz", "truncated"), ("huge.h5", "beyond the limit")):
        with pytest.raises(InputError, match=cause):
            open_map(tmp_path / name, resolution=BIN)


def write_fragments(kind, folder, bins, matrix):
    """The file, and the options that it needs."""
    spans = bins.to_numpy().tolist()
    if kind == "cool":
        pixels = pd.DataFrame(cells(matrix), columns=["bin1_id", "bin2_id", "count"])
        cooler.create_cooler(str(folder / "m"), bins, pixels, dtypes={"count": float})
        return folder / "m", {}
    if kind == "h5":
        return write_hicexplorer(folder / "m", bins, matrix), {}
    rows = {
        "hic-pro": cells(matrix),
        "bedgraph2": [(*spans[i], *spans[j], value) for i, j, value in cells(matrix)],
        "dense": labelled(matrix, ["{}:{}-{}".format(*span) for span in spans]),
    }
    return save(folder / "m", text(rows[kind])), {"bins": bins} if kind == "hic-pro" else {}


@settings(max_examples=25)
@given(
    matrix=matrices,
    kind=st.sampled_from(["cool", "h5", "hic-pro", "bedgraph2", "dense"]),
    size=st.sampled_from([2000, 5000]),
    first=st.integers(0, 3),
    width=st.integers(1, 12),
)
def test_fragments_go_to_the_bin_of_their_midpoint(tmp_path_factory, matrix, kind, size, first, width):
    ends = np.cumsum(np.random.default_rng(len(matrix)).integers(1000, 4000, len(matrix)))
    bins = pd.DataFrame({"chrom": CHROM, "start": np.append(0, ends[:-1]), "end": ends})
    path, options = write_fragments(kind, tmp_path_factory.mktemp("fragments"), bins, matrix)
    with pytest.raises(InputError, match=r"unequal size.*-r/--resolution"):
        open_map(path, **options)
    holder = ((bins.start + bins.end) // 2 // size).to_numpy()
    row, col = np.nonzero(upper := np.triu(matrix))
    expected = scipy.sparse.coo_array((upper[row, col], (holder[row], holder[col]))).toarray()[first:, first:]
    contact_map = open_map(path, **options, resolution=size)
    band = contact_map.on(CHROM).band(Region(CHROM, first * size, (holder[-1] + 1) * size), width)
    np.testing.assert_array_equal(band.counts, from_square(expected, width))
    assert bool(contact_map.warnings) == (size < np.median(bins.end - bins.start)) or kind == "bedgraph2"


@pytest.mark.parametrize("name", ["dense", "dense from R", "position labels", "juicer dump", "triplets, header"])
@pytest.mark.parametrize("locus", ["chr7:1Mb-4Mb", "chr7:1-4Mb", "chr7:1,000,001-4,000,000", "chr7:1000kb"])
def test_a_locus_is_placed_at_its_start(tmp_path, name, locus):
    path = save(tmp_path / "m.txt", text(TEXT_FORMATS[name][0](MATRIX)))
    contact_map = reopen(describe_map(open_map(path, chrom=locus, resolution=BIN)))
    np.testing.assert_array_equal(matrix_of(contact_map), np.pad(MATRIX, (20, 0)))
    assert not contact_map.warnings


def test_a_locus_is_checked_against_the_matrix(tmp_path):
    assert open_map(MATRIX, chrom="chr7:1Mb-4Mb").resolution == BIN
    with pytest.raises(InputError, match=r"has 60 bins of 50 kb, but chr7:1,000,000-2,000,000 has 20"):
        open_map(MATRIX, chrom="chr7:1Mb-2Mb", resolution=BIN)
    assert "placed at 1,000,000" in open_map(MATRIX, chrom="chr7:1020kb", resolution=BIN).warnings[0]
    assert list(open_map(MATRIX, chrom="HLA-A*01:01", resolution=BIN).chromsizes) == ["HLA-A*01:01"]
    placed = save(tmp_path / "m.txt", text([((i + 20) * BIN, (j + 20) * BIN, v) for i, j, v in cells(MATRIX)]))
    np.testing.assert_array_equal(matrix_of(open_map(placed, chrom="chr7:1Mb-4Mb")), np.pad(MATRIX, (20, 0)))
