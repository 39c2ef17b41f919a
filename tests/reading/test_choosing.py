"""How a map's format is told, and overridden."""

import json
import zipfile

import h5py
import numpy as np
import pytest
from map_files import BIN, CHROM, TEXT_FORMATS, UNLABELLED, counts, matrix_of, save, tadloom_command, text, write_cool

from tadloom import InputError
from tadloom.io.maps import opener
from tadloom.io.maps.opener import describe_map, open_map, reopen

MATRIX = counts(depth=3, edges=(0, 24)) + np.eye(24, dtype=int)


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_the_order_of_the_table_has_no_say_and_each_name_can_be_given(tmp_path, monkeypatch, name):
    rows, options = TEXT_FORMATS[name]
    path = save(tmp_path / "m.txt", text(rows(MATRIX)))
    told = open_map(path, **options)
    monkeypatch.setattr(opener, "FORMATS", opener.FORMATS[::-1])
    assert open_map(path, **options).format == told.format
    assert open_map(path, **options, format=told.format.upper()).source.checksum == told.source.checksum


def test_a_file_of_two_formats_lists_them_and_the_choice_is_recorded(tmp_path):
    # As Juicer's pairs, these join the chromosomes 100 and 117. As bedGraph2, they are bins of the chromosome 0.
    path = save(tmp_path / "m.txt", text([(0, 100, 200 + k, 0, 16, 117, 900, 1) for k in range(60)]))
    with pytest.raises(InputError, match="could be in the format bedgraph2 or juicer; say which with --format"):
        open_map(path, resolution=100)
    chosen = open_map(path, resolution=100, format="juicer")
    assert (list(chosen.chromsizes), chosen.total_contacts) == (["100", "117"], 60)
    assert reopen(describe_map(chosen)).total_contacts == 60


def test_format_reads_what_no_test_passes(tmp_path):
    rows = [(7, i * BIN + 1, 7, j * BIN + 1) for (i, j), n in np.ndenumerate(np.triu(MATRIX)) for _ in range(n)]
    path = save(tmp_path / "m.txt", text(rows))
    refused = tadloom_command("info", path, "-r", BIN)
    assert refused.exit_code == 2 and "give --format" in refused.stderr
    assert "Format       pairs" in tadloom_command("info", path, "-r", BIN, "--format", "pairs").stdout
    assert tadloom_command("call", path, "-r", BIN, "--format", "pairs", "-o", tmp_path / "out").exit_code == 0
    (entry,) = json.loads((tmp_path / "out/run.json").read_text())["inputs"]
    assert entry["format"] == "pairs"
    np.testing.assert_array_equal(matrix_of(reopen(entry)), MATRIX)


@pytest.mark.parametrize("name", [each.name for each in opener.FORMATS])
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
