"""How a map's format is told, and overridden."""

import gzip
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from map_files import BIN, CHROM, TEXT_FORMATS, UNLABELLED, cells, counts, matrix_of, save, text, write_cool

from tadloom import InputError
from tadloom.io.intervals import read_intervals
from tadloom.io.maps import opener
from tadloom.io.maps.opener import describe_map, open_map, read_renaming, reopen
from tadloom.io.samples import read_samples

MATRIX = counts(depth=3, edges=(0, 24)) + np.eye(24, dtype=int)


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_each_format_can_be_stated_by_the_name_that_it_is_told_as(tmp_path, name):
    rows, options = TEXT_FORMATS[name]
    path = save(tmp_path / "m.txt", text(rows(MATRIX)))
    told = open_map(path, **options)
    assert open_map(path, **options, format=told.format.upper()).source.checksum == told.source.checksum


def test_a_file_of_two_formats_lists_them_and_the_choice_is_recorded(tmp_path):
    # As Juicer's pairs, these join the chromosomes 100 and 117. As bedGraph2, they are bins of the chromosome 0.
    path = save(tmp_path / "m.txt", text([(0, 100, 200 + k, 0, 16, 117, 900, 1) for k in range(60)]))
    with pytest.raises(InputError, match="could be in the format bedgraph2 or juicer; say which with --format"):
        open_map(path, resolution=100)
    chosen = open_map(path, resolution=100, format="juicer")
    assert (list(chosen.chromsizes), chosen.total_contacts) == (["100", "117"], 60)
    assert reopen(describe_map(chosen)).total_contacts == 60


@pytest.mark.parametrize("stated", [{}, {"format": "juicer"}])
@pytest.mark.parametrize(("chrom", "score"), [(7, ()), (7, (1,)), (CHROM, (1,))])
def test_juicers_four_columns_with_or_without_a_score(tmp_path, chrom, score, stated):
    within = np.random.default_rng(0).integers(1, BIN, (MATRIX.sum(), 2)).tolist()
    ends = [(i, j) for (i, j), n in np.ndenumerate(np.triu(MATRIX)) for _ in range(n)]
    rows = [(chrom, i * BIN + a, chrom, j * BIN + b, *score) for (i, j), (a, b) in zip(ends, within, strict=False)]
    path = save(tmp_path / "m.txt", text(rows, " "))
    np.testing.assert_array_equal(matrix_of(open_map(path, resolution=BIN, **stated)), MATRIX)


def test_other_columns_of_numbers_are_not_pairs(tmp_path):
    numbered = [(k, i, j, 1000 * v) for k, (i, j, v) in enumerate(cells(MATRIX))]
    for rows in (numbered, [(7, i * BIN, (i + 1) * BIN, 7) for i in range(60)]):
        with pytest.raises(InputError, match="not a contact map"):
            open_map(save(tmp_path / "m.txt", text(rows)), resolution=BIN)


def test_the_name_of_a_file_does_not_tell_its_format(tmp_path):
    rows, options = TEXT_FORMATS["juicer dump"]
    for name in ("t.h5", "t.cool", "t.hic.gz"):
        assert open_map(save(tmp_path / name, text(rows(MATRIX))), **options).format == "triplets"


def test_a_path_that_exists_is_opened_as_written(tmp_path):
    (folder := tmp_path / "x::y").mkdir()
    write_cool(f"{tmp_path}/m.cool::wt", {CHROM: MATRIX})
    (tmp_path / "m.cool").rename(path := folder / "E10.5")
    for source, name in ((path, "E10.5"), (f"{path}::wt", "wt")):
        again = reopen(describe_map(open_map(source)))
        assert again.name == name
        np.testing.assert_array_equal(matrix_of(again), MATRIX)


@pytest.mark.parametrize("read", [open_map, read_samples, read_intervals, read_renaming])
def test_a_binary_file_is_called_binary(tmp_path, read):
    scipy.io.savemat(tmp_path / "m.mat", {"counts": MATRIX})
    (tmp_path / "m.rds").write_bytes(gzip.compress(b"X\n\0\0\0\3" + bytes(range(256))))
    for name, kind in (("m.mat", "MATLAB"), ("m.rds", "gzip")):
        with pytest.raises(InputError, match=f"{name} is a binary file.*{kind}.*; expected a"):
            read(tmp_path / name)


@pytest.mark.parametrize("name", opener.FORMATS)
def test_a_wrong_format_is_a_message(tmp_path, name):
    sources = [save(tmp_path / "letter.txt", "Dear colleague,\nhere is the map.\n"), {"a": 1}]
    if "cool" not in name or name == "scool":
        sources.append(write_cool(tmp_path / "m.cool", {CHROM: MATRIX}))
    for source in sources:
        with pytest.raises(InputError) as refusal:
            open_map(source, **UNLABELLED, format=name)
        assert "corrupt" not in str(refusal.value)


def test_files_of_other_programs_are_named(tmp_path):
    with h5py.File(tmp_path / "fanc.hic", "w") as file:
        file["regions/regions"] = [1]
    with pytest.raises(InputError, match=r"FAN-C.*fanc to-cooler"):
        open_map(tmp_path / "fanc.hic")
    scipy.io.mmwrite(tmp_path / "m.mtx", scipy.sparse.coo_array(MATRIX))
    with pytest.raises(InputError, match="Matrix Market"):
        open_map(tmp_path / "m.mtx", **UNLABELLED, first_bin=1)
    with zipfile.ZipFile(tmp_path / "m.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="workbook"):
        open_map(tmp_path / "m.xlsx")
    with pytest.raises(InputError, match="no format 'bam' here; choose from cool, mcool"):
        open_map(tmp_path / "m.xlsx", format="bam")


def test_binned_pairs_are_not_binned_more_finely(tmp_path):
    path = save(tmp_path / "m.txt", text(TEXT_FORMATS["juicer, scored"][0](MATRIX)))
    with pytest.raises(InputError, match="It has 50 kb"):
        open_map(path, resolution="20kb")
