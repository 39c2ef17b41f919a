"""Coolers against their schema, and damage to binary maps."""

import subprocess
import sys

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from map_files import BIN, CHROM, bins_and_pixels, counts, matrix_of, write_cool, write_hic

import tadloom
from tadloom import InputError
from tadloom.io.maps import coolers
from tadloom.io.maps.agreement import pool
from tadloom.io.maps.opener import open_map, resolutions_of

MATRIX = counts()
BINS, PIXELS = bins_and_pixels({CHROM: MATRIX})


def create(path, pixels, **options):
    cooler.create_cooler(str(path), BINS, pixels.sort_values(["bin1_id", "bin2_id"]), triucheck=False, **options)
    return path


@pytest.mark.parametrize("symmetric_upper", [False, True])
@pytest.mark.parametrize("every", [1, 2], ids=["lower triangle", "either order"])
def test_no_triangle_is_lost(tmp_path, every, symmetric_upper):
    pixels = PIXELS.copy()
    pixels.iloc[::every, :2] = pixels.iloc[::every, [1, 0]].to_numpy()
    contact_map = open_map(create(tmp_path / "m.cool", pixels, symmetric_upper=symmetric_upper))
    np.testing.assert_array_equal(matrix_of(contact_map), MATRIX)
    assert contact_map.total_contacts == np.triu(MATRIX).sum()


@pytest.mark.parametrize("sampled", [True, False])
def test_unsorted_pixels_are_refused(tmp_path, monkeypatch, sampled):
    if not sampled:
        monkeypatch.setattr(coolers, "_SAMPLED_PIXELS", 1)
    with h5py.File(create(tmp_path / "m.cool", PIXELS), "a") as file:
        for column in file["pixels"].values():
            column[[500, 700]] = column[[500, 700]][::-1]
    with pytest.raises(InputError, match="not sorted"):
        matrix_of(open_map(tmp_path / "m.cool"))


def test_several_samples_in_a_file_are_listed_and_keep_their_names(tmp_path):
    for seed, name in enumerate(("ko", "wt")):
        write_cool(f"{tmp_path}/x.cool::{name}", {CHROM: counts(seed)}, mode="a")
        write_cool(f"{tmp_path}/x.mcool::{name}/resolutions/{BIN << seed}", {CHROM: MATRIX}, BIN << seed, mode="a")
    for name in ("x.cool", "x.mcool"):
        with pytest.raises(InputError, match=f"several maps: ko, wt. Choose one, as in .*{name}::ko"):
            open_map(tmp_path / name, resolution=2 * BIN)
        assert [open_map(f"{tmp_path / name}::{sample}").name for sample in ("ko", "wt")] == ["ko", "wt"]


def test_valid_variants_are_read(tmp_path):
    plain = create(tmp_path / "plain.cool", PIXELS)
    with h5py.File(plain) as source, h5py.File(tmp_path / "block.cool", "w", userblock_size=1024) as copy:
        for name in source:
            source.copy(name, copy)
        copy.attrs.update({**source.attrs, "assembly": "hg38"})
        copy.move("pixels/count", "pixels/value")
    with h5py.File(tmp_path / "linked.mcool", "w") as file:
        file[f"resolutions/{BIN}"] = h5py.ExternalLink("plain.cool", "/")
    assert open_map(tmp_path / "block.cool").assembly == "hg38"
    assert resolutions_of(tmp_path / "linked.mcool") == [BIN]
    for name in ("block.cool", "linked.mcool"):
        np.testing.assert_array_equal(matrix_of(open_map(tmp_path / name)), MATRIX)
    with h5py.File(tmp_path / "block.cool", "a") as file:
        file["pixels/other"] = file["pixels/value"]
    with pytest.raises(InputError, match="no column `count`, but other, value"):
        open_map(tmp_path / "block.cool")
    plain.unlink()
    with pytest.raises(InputError, match=r"links .* to plain\.cool, which is not there"):
        open_map(tmp_path / "linked.mcool")


def test_damage_that_makes_hdf5_loop_is_refused(tmp_path):
    data = bytearray(create(tmp_path / "m.cool", PIXELS).read_bytes())
    data[(at := data.index(b"GCOL") + 16) : at + 16] = bytes(16)
    (tmp_path / "m.cool").write_bytes(data)
    done = subprocess.run(
        [sys.executable, "-m", "tadloom", "info", tmp_path / "m.cool"], capture_output=True, timeout=300
    )
    assert done.returncode == 2 and b"m.cool is truncated or corrupt" in done.stderr


@pytest.mark.parametrize("name", ["Homo_sapiens_assembly38", "GCA_000001405.15", "GRCh38.p13", "hg19_to_hg38", "ref2"])
def test_only_assemblies_that_are_known_to_differ_are_refused(tmp_path, name):
    ucsc, other = open_map(create(tmp_path / "a.cool", PIXELS, assembly="hg38")), tmp_path / "b.cool"
    assert pool([ucsc, open_map(create(other, PIXELS, assembly=name))]).total_contacts == 2 * PIXELS["count"].sum()
    with pytest.raises(InputError, match=r"on hg38 but .* on human_g1k_v37"):
        pool([ucsc, open_map(create(other, PIXELS, assembly="human_g1k_v37"))])


def test_zeroed_bytes_in_a_hic_file_never_lose_contacts(tmp_path):
    genome = {"chr1": counts(1), CHROM: MATRIX}
    data = write_hic(tmp_path / "m.hic", genome).read_bytes()
    footer, refused = int.from_bytes(data[8:16], "little"), 0
    for number, at in enumerate([*range(200, footer, footer // 25), *range(footer - 260, footer + 80, 12)]):
        (path := tmp_path / f"{number}.hic").write_bytes(data[:at] + bytes(40) + data[at + 40 :])
        try:
            read = {chrom: matrix_of(open_map(path), chrom) for chrom in genome}
        except InputError as error:
            refused += "corrupt" in str(error)
        else:
            np.testing.assert_equal(read, genome)
    assert refused > 25


@pytest.mark.parametrize("write", [write_cool, write_hic])
def test_a_map_replaced_during_a_run_is_noticed(tmp_path, write):
    contact_map = open_map(write(tmp_path / "m", {CHROM: MATRIX}))
    write(tmp_path / "other", {CHROM: counts(1)}).replace(tmp_path / "m")
    with pytest.raises(InputError, match="replaced during the run"):
        matrix_of(contact_map)


def test_cooler_joins_the_names_of_a_simulated_map(tmp_path):
    folder = tadloom.simulate(length=["5Mb", "5Mb"], contacts=1e4).write(tmp_path / "maps")
    joined = cooler.Cooler(str(folder / "map.cool")).pixels(join=True)[:]
    assert pd.unique(joined.chrom1).tolist() == ["chr1", "chr2"]
