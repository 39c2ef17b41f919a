"""Chromosomes' names, and their number."""

import pickle

import numpy as np
import pytest
from map_files import BIN, CHROM, counts, matrix_of, save, tadloom_command, text, write_cool, write_hic, write_scool

import tadloom
from tadloom import InputError
from tadloom.genome import pair_chroms
from tadloom.io.maps.opener import cells_in, open_map, reopen
from tadloom.runs.study import Study

MATRIX = counts()


def test_closer_spellings_pair_first_and_doubtful_ones_do_not():
    assert pair_chroms(["Chr03", "MT", "x"], ["chr3", "chrM", "chrX"]) == {"Chr03": "chr3", "MT": "chrM", "x": "chrX"}
    assert pair_chroms(["2a", "2A"], ["chr2A", "chr2a"]) == {"2a": "chr2a", "2A": "chr2A"}
    assert pair_chroms(["chr2A", "chr2a"], ["chr2a"]) == {"chr2a": "chr2a"}
    assert pair_chroms(["2ab"], ["2Ab", "2aB"]) == {}


def test_names_that_differ_in_case_are_two_chromosomes(tmp_path):
    genome = {"chr2A": MATRIX, "chr2a": counts(1, edges=(0, 20, 45))}
    both, one = write_cool(tmp_path / "both.cool", genome), write_cool(tmp_path / "one.cool", {"2a": genome["chr2a"]})
    assert [region.chrom for region in Study.open([both], {}).regions] == ["chr2A", "chr2a"]
    study = Study.open([both, one], {})
    assert [region.chrom for region in study.regions] == ["chr2a"]
    np.testing.assert_array_equal(matrix_of(study.maps[1].on("chr2a"), "chr2a"), genome["chr2a"])


def test_an_option_pairs_names_that_differ(tmp_path):
    maps = [write_cool(tmp_path / f"{side}.cool", {f"chr1_{side}": MATRIX}) for side in ("mat", "pat")]
    with pytest.raises(InputError, match="--rename-chroms chr1_pat=chr1_mat"):
        tadloom.compare(*maps)
    table = save(tmp_path / "names.csv", "chr1_mat,chr1\r\nchr1_pat,chr1\r\n")
    for rules in ({"chr1_mat": "chr1", "chr1_pat": "1"}, table, "*_mat=*,*_pat=*"):
        assert Study.open(maps, {"rename_chroms": rules}).chromsizes == {"chr1": 60 * BIN}
    rules = ("--rename-chroms", "*_mat=*", "--rename-chroms", "*_pat=*")
    assert tadloom_command("compare", *maps, *rules, "-p", 1, "-o", tmp_path / "out").exit_code == 0
    np.testing.assert_array_equal(matrix_of(reopen(tadloom.load(tmp_path / "out").run["inputs"][1]), "chr1"), MATRIX)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [("chr9=9", "renames nothing"), ("*=x", "one name"), ("a=b=c", "not OLD=NEW"), ("a=b,a=c", "two new names")],
)
def test_faulty_renaming(tmp_path, rules, cause):
    with pytest.raises(InputError, match=cause):
        open_map(write_cool(tmp_path / "m.cool", {"a": MATRIX, "b": MATRIX}), rename_chroms=rules)


def test_the_cells_of_a_renamed_map_are_renamed(tmp_path):
    path = write_scool(tmp_path / "x.scool", {"c0": {"I": MATRIX}, "c1": {"I": MATRIX}})
    pooled = open_map(path, rename_chroms={"I": CHROM})
    np.testing.assert_array_equal(matrix_of(pooled.on(CHROM)), 2 * MATRIX)
    np.testing.assert_array_equal(matrix_of(cells_in(pooled.on(CHROM))[1]), MATRIX)


@pytest.mark.parametrize("kind", ["cool", "hic", "pairs"])
def test_a_task_carries_only_its_own_scaffold(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("tadloom.io.maps.contact_map._MANY_CHROMOSOMES", 2)
    monkeypatch.setattr("tadloom.io.maps.coolers._STRETCH", 4)
    genome = {f"scaffold_{n}": np.full((2, 2), n + 1) for n in range(4 if kind == "hic" else 100)}
    if kind == "pairs":
        rows = [
            (name, a, name, b)
            for name, m in genome.items()
            for a, b in m[0, 0] * [(7, 9), (7, BIN + 9), (BIN + 7, BIN + 9)]
        ]
        path = save(tmp_path / "m", text(rows[::2] + rows[1::2]))
    else:
        path = (write_cool if kind == "cool" else write_hic)(tmp_path / "m", genome)
    contact_map = open_map(path, resolution=BIN)
    message = pickle.dumps(contact_map.on("scaffold_2"))
    assert b"scaffold_3" not in message
    np.testing.assert_array_equal(matrix_of(pickle.loads(message), "scaffold_2"), genome["scaffold_2"])
    np.testing.assert_equal({name: matrix_of(contact_map, name) for name in genome}, genome)


def test_bins_larger_than_the_genome_are_blamed(tmp_path):
    path = save(
        tmp_path / "m.pairs", "#chromsize: s 60000\n" + text([("s", 7 + k, "s", 59_001 - k) for k in range(99)])
    )
    with pytest.raises(InputError, match=r"bins of 100 kb are too large .* 6 kb or finer"):
        tadloom.call(path, resolution="100kb")
