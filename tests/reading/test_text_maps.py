import re

import numpy as np
import pyarrow as pa
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from map_files import (
    BIN,
    CHROM,
    NAMED,
    TEXT_FORMATS,
    UNLABELLED,
    cells,
    counts,
    interval,
    labelled,
    matrix_of,
    save,
    starts,
    text,
)

from tadloom import InputError
from tadloom.genome import Region
from tadloom.io import limits
from tadloom.io import text as text_module
from tadloom.io.maps.opener import open_map

MATRIX = counts(depth=30)


def quoted(rows):
    return [
        [f'"{field}"' if isinstance(field, str) and not field.startswith("#") else field for field in row]
        for row in rows
    ]


STYLES = {
    "tabs": text,
    "spaces": lambda rows: "".join(
        f"{line}\n" if "#" in line else f"  {line}\n" for line in text(rows, "  ").splitlines()
    ),
    "commas, Windows": lambda rows: "\ufeff" + text(quoted(rows), ",").replace("\n", "\r\n"),
    "semicolons, title": lambda rows: "Contacts of sample 3\n\n" + text(rows, ";") + ";;\n\n",
    "trailing tabs, comments": lambda rows: "# saved by hand\n" + text(rows).replace("\n", "\t\n\n") + "# end",
}


@pytest.mark.parametrize(
    ("name", "style"),
    [(name, style) for at, name in enumerate(TEXT_FORMATS) for style in (2 * list(STYLES))[at % 5 :: 3][:2]],
)
def test_every_format_as_people_save_it_gives_the_same_counts(tmp_path, name, style):
    rows, options = TEXT_FORMATS[name]
    path = save(tmp_path / ("map.txt.gz" if style == "tabs" else "map.txt"), STYLES[style](rows(MATRIX)))
    contact_map = open_map(path, **options)
    assert contact_map.resolution == BIN
    assert contact_map.total_contacts == np.triu(MATRIX).sum()
    np.testing.assert_array_equal(matrix_of(contact_map), MATRIX)


@settings(max_examples=20)
@given(
    name=st.sampled_from(list(TEXT_FORMATS)),
    n=st.integers(10, 70),
    depth=st.sampled_from([2, 30]),
    seed=st.integers(0, 99),
)
def test_any_small_map_reads_back(tmp_path_factory, name, n, depth, seed):
    matrix = counts(seed, depth, (0, n)) + np.eye(n, dtype=int)
    rows, options = TEXT_FORMATS[name]
    path = save(tmp_path_factory.getbasetemp() / "any.txt", text(rows(matrix)))
    np.testing.assert_array_equal(matrix_of(open_map(path, **options)), matrix)


@pytest.mark.parametrize("name", ["dense", "dense, lower filled", "triplets, both", "pairs", "bedgraph2"])
def test_text_longer_than_one_piece(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_module, "_PIECE_CHARACTERS", 9000)
    monkeypatch.setattr("tadloom.io.maps.spool.CELLS_AT_ONCE", 500)
    rows, options = TEXT_FORMATS[name]
    np.testing.assert_array_equal(matrix_of(open_map(save(tmp_path / "m.txt", text(rows(MATRIX))), **options)), MATRIX)


def test_cells_far_from_the_diagonal_count_once(monkeypatch):
    monkeypatch.setattr("tadloom.io.maps.spool.CELLS_AT_ONCE", 50_000)
    matrix = counts(depth=300, edges=(0, 1200))
    for given_as in (matrix, np.tril(matrix)):
        contact_map = open_map(given_as, **UNLABELLED)
        np.testing.assert_array_equal(contact_map.row_sums(Region(CHROM, 0, 1200 * BIN)), matrix.sum(axis=1))


def test_labels_place_a_region_with_dropped_bins(tmp_path):
    kept = np.delete(np.arange(20, 60), [5, 6, 17])
    part = MATRIX[np.ix_(kept, kept)]
    expected = np.zeros_like(MATRIX)
    expected[np.ix_(kept, kept)] = part
    path = save(tmp_path / "m.txt", text(labelled(part, (kept * BIN).tolist())))
    np.testing.assert_array_equal(matrix_of(open_map(path, **NAMED)), expected)


def test_a_genome_wide_dense_matrix_splits_into_chromosomes(tmp_path):
    labels = [f"chr{1 + i // 30}:{i % 30 * BIN}-{(i % 30 + 1) * BIN}" for i in range(60)]
    contact_map = open_map(save(tmp_path / "m.txt", text(labelled(MATRIX, labels))))
    np.testing.assert_array_equal(matrix_of(contact_map, "chr2"), MATRIX[30:, 30:])


@pytest.mark.parametrize("spelling", ["NA", "nan", "Inf", ""])
def test_missing_cells_are_marked(tmp_path, spelling):
    rows = (MATRIX / 7).tolist()
    for bin_number in (4, 59):
        for i in range(60):
            rows[i][bin_number] = rows[bin_number][i] = spelling
    path = save(tmp_path / "m.csv", text(labelled(np.array(rows, dtype=object), starts(MATRIX)), ","))
    band = open_map(path, **NAMED).band(Region(CHROM, 0, 60 * BIN), 10)
    assert np.flatnonzero(~band.measurable).tolist() == [4, 59]
    assert band.missing[4].all() and band.missing[3, 1] and not band.missing[5:50].any()


@pytest.mark.parametrize("title", ["", "Report 2024" + 60 * "," + "\n"])
def test_a_masked_first_row_is_no_title_and_a_padded_title_no_row(tmp_path, title):
    rows = labelled(MATRIX, [f"{CHROM}-{start}" for start in starts(MATRIX)])
    for row in rows[1:]:
        row[1] = ""
    rows[1][1:] = 60 * [""]
    contact_map = open_map(save(tmp_path / "m.csv", title + text(rows, ",")))
    np.testing.assert_array_equal(matrix_of(contact_map), np.pad(MATRIX[1:, 1:], (1, 0)))


def test_decimal_commas_after_semicolons(tmp_path):
    path = save(tmp_path / "m.csv", text((MATRIX / 4).tolist(), ";").replace(".", ","))
    np.testing.assert_array_equal(matrix_of(open_map(path, **UNLABELLED)), MATRIX / 4)


def test_hic_pro(tmp_path):
    bins = [[*interval(i), 4427 + i] for i in range(60)] + [["chr8", 0, 700, 4487]]
    triplets = [(4427 + i, 4427 + j, count) for i, j, count in cells(MATRIX)] + [(4430, 4487, 5)]
    matrix, table = save(tmp_path / "x.matrix", text(triplets)), save(tmp_path / "x_abs.bed", text(bins))
    contact_map = open_map(matrix, bins=table)
    assert contact_map.chromsizes == {CHROM: 60 * BIN, "chr8": 700}
    np.testing.assert_array_equal(matrix_of(contact_map), MATRIX)
    with pytest.raises(InputError, match="--bins"):
        open_map(matrix)
    with pytest.raises(InputError, match=r"line 2: the bin 9 is not in --bins"):
        open_map(save(matrix, text([triplets[0], (9, 4430, 1)])), bins=table)


def hic_pro(folder, sizes, kept, table_bin):
    """The triplets of the first chromosomes of a genome, and a table of all of them in bins of any size."""
    matrix = scipy.linalg.block_diag(*(counts(n, edges=(0, n // 2, n)) for n in sizes[:kept]))
    spans = [(f"chr{c}", at, at + table_bin) for c, n in enumerate(sizes) for at in range(0, n * BIN, table_bin)]
    table = save(folder / "abs.bed", text((*span, k) for k, span in enumerate(spans, 1)))
    return save(folder / "x.matrix", text((i + 1, j + 1, v) for i, j, v in cells(matrix))), table


@pytest.mark.parametrize("table_bin", [10_000, 25_000, 40_000, 100_000])
@pytest.mark.parametrize("sizes", [(60,), (40, 40), (72, 48, 24)])
def test_a_table_of_another_resolution_is_refused(tmp_path, sizes, table_bin):
    matrix, table = hic_pro(tmp_path, sizes, len(sizes), table_bin)
    with pytest.raises(InputError, match="the table made with this matrix"):
        open_map(matrix, bins=table)


@pytest.mark.parametrize("kept", [1, 2])
def test_a_matrix_may_lack_the_last_chromosomes_of_its_table(tmp_path, kept):
    matrix, table = hic_pro(tmp_path, (72, 48, 24), kept, BIN)
    np.testing.assert_array_equal(matrix_of(open_map(matrix, bins=table), "chr0"), counts(72, edges=(0, 36, 72)))


@pytest.mark.parametrize("codec", ["lz4", "zstd", "bz2"])
@pytest.mark.parametrize("empty", [(), ("", "")])
def test_compressed_pairs_with_a_late_tag(tmp_path, codec, empty):
    rows = [(*row, *empty) for row in TEXT_FORMATS["pairs, no header"][0](MATRIX)]
    rows[200] = (*rows[200][:7], "UU", "chr2,+5,9M,0;")
    with pa.CompressedOutputStream(str(tmp_path / "wt.pairs"), codec) as file:
        file.write(text(rows).encode())
    np.testing.assert_array_equal(matrix_of(open_map(tmp_path / "wt.pairs", resolution=BIN)), MATRIX)


def test_a_folder_of_chromosomes(tmp_path):
    other = counts(seed=1)
    save(tmp_path / "wt_chr10_50kb.RAWobserved", text(TEXT_FORMATS["juicer dump"][0](other)))
    save(tmp_path / "wt_chr10_50kb.KRnorm", "1.0\n")
    save(tmp_path / "wt.chr2.txt.gz", text(MATRIX.tolist()))
    contact_map = open_map(tmp_path, resolution=BIN)
    assert list(contact_map.chromsizes) == ["chr2", "chr10"]
    np.testing.assert_array_equal(matrix_of(contact_map, "chr2"), MATRIX)
    np.testing.assert_array_equal(matrix_of(contact_map, "chr10"), other)
    save(tmp_path / "ko.chr2.txt", text(MATRIX.tolist()))
    with pytest.raises(InputError, match="both hold chr2"):
        open_map(tmp_path, resolution=BIN)


@pytest.mark.parametrize(
    ("name", "asked_for"),
    [("dense", ["--chrom", "-r/"]), ("position labels", ["--chrom"]), ("juicer dump", ["--chrom"]),
     ("triplets, header", ["--chrom", "-r/"]), ("pairs", ["-r/"])],
)  # fmt: skip
def test_what_cannot_be_known_is_asked_for(tmp_path, name, asked_for):
    with pytest.raises(InputError) as refusal:
        open_map(save(tmp_path / "m.txt", text(TEXT_FORMATS[name][0](MATRIX))))
    assert [option for option in ("--chrom", "-r/") if option in str(refusal.value)] == asked_for


def test_bin_numbers_without_a_zero_are_not_guessed(tmp_path):
    path = save(tmp_path / "m.txt", text(TEXT_FORMATS["triplets from 1"][0](MATRIX)))
    np.testing.assert_array_equal(matrix_of(open_map(path, **UNLABELLED, first_bin=0))[1:, 1:], MATRIX)
    bins = save(tmp_path / "bins.bed", text(map(interval, range(61))))
    np.testing.assert_array_equal(matrix_of(open_map(path, bins=bins, first_bin=1))[:60, :60], MATRIX)
    region = save(tmp_path / "region.txt", text(labelled(MATRIX, range(20, 80))))
    for source, options in ((path, UNLABELLED), (path, {"bins": bins}), (region, UNLABELLED)):
        with pytest.raises(InputError, match="say which with --first-bin"):
            open_map(source, **options)


@pytest.mark.parametrize("line", [1, 700])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((BIN, 9 * BIN, -3), "negative"),
        ((BIN, 9 * BIN), "2 fields"),
        ((BIN, 9 * BIN, 1, 1), "4 fields"),
        ((BIN, 9 * BIN + BIN // 2, 1), "off the file's grid"),
        ((BIN, 10**15, 1), "not a position"),
        ((-BIN, BIN, 1), "not a position"),
        ((BIN, 9 * BIN, "many"), "not a number"),
        ((BIN, 9 * BIN, "1,234"), "thousands or a decimal"),
    ],
)
def test_a_faulty_triplet_names_its_line(tmp_path, line, row, cause):
    rows = TEXT_FORMATS["juicer dump"][0](MATRIX)
    rows[line - 1] = row
    with pytest.raises(InputError, match=rf"m\.txt, line {line + 2}: .*{cause}"):
        open_map(save(tmp_path / "m.txt", "# a comment\n\n" + text(rows)), **NAMED)


@pytest.mark.parametrize("line", [1, 2, 55])
@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda row: row[:-4], "56 values"), (lambda row: [*row, 1], "61 values"),
     (lambda row: [*row[:-1], -2], "negative"), (lambda row: [*row[:-1], "x"], "not a number")],
)  # fmt: skip
def test_a_faulty_dense_row_names_its_line(tmp_path, line, change, cause):
    rows = MATRIX.tolist()
    rows[line - 1] = change(rows[line - 1])
    with pytest.raises(InputError, match=rf"m\.txt, line {line}: .*{cause}"):
        open_map(save(tmp_path / "m.txt", text(rows)), **UNLABELLED)


def lopsided():
    return (np.triu(MATRIX) + np.tril(counts(seed=5, depth=90), -1)).tolist()


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([], {}, "is empty"),
        ([["Dear colleague,"], ["here is the map."]], {}, "not a contact map"),
        (MATRIX[:40].tolist(), UNLABELLED, "60 values in a row, but there are 40 rows"),
        (lopsided(), UNLABELLED, "not symmetric"),
        (cells(MATRIX) * 2, UNLABELLED, "more than once"),
        ([*cells(MATRIX), (3, 10**9, 1)], UNLABELLED, "beyond the limit of 5,000,000 bins"),
        (
            [*TEXT_FORMATS["pairs"][0](MATRIX), (".", CHROM, 1, CHROM, 10**8)],
            {"resolution": BIN},
            "beyond the end of chr7",
        ),
        (
            [*TEXT_FORMATS["bedgraph2"][0](MATRIX), (*interval(1), CHROM, 0, 2 * BIN, 1)],
            {},
            "line 858: .*unequal size.*-r/",
        ),
        ([["", *range(BIN, 61 * BIN, BIN)], *labelled(MATRIX, starts(MATRIX))[1:]], NAMED, "same bins"),
        (TEXT_FORMATS["juicer dump"][0](MATRIX), NAMED | {"resolution": "25kb"}, "It has 50 kb"),
        (TEXT_FORMATS["bedgraph2"][0](MATRIX), {"chrom": "chr1"}, "use --region"),
        (TEXT_FORMATS["juicer dump"][0](MATRIX), NAMED | {"first_bin": 1}, "--first-bin is for"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, rows, options, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        open_map(save(tmp_path / "m.txt", text(rows)), **options)
    assert "m.txt" in str(refusal.value)


def test_damaged_and_endless_text(tmp_path):
    path = save(tmp_path / "m.txt.gz", text(MATRIX.tolist()))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="truncated or corrupt"):
        open_map(path, **UNLABELLED)
    path.write_bytes(text(MATRIX.tolist()).encode("utf-16"))
    with pytest.raises(InputError, match="UTF-8"):
        open_map(path, **UNLABELLED)
    path.write_bytes(b"1 " * limits.MAX_LINE_LENGTH)
    with pytest.raises(InputError, match=re.escape("line 1: longer than the limit")):
        open_map(path, **UNLABELLED)


def test_the_parsed_copy_goes_with_the_map(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    path = save(tmp_path / "m.txt", text(MATRIX.tolist()))
    contact_map = open_map(path, **UNLABELLED)
    path.unlink()
    np.testing.assert_array_equal(matrix_of(contact_map), MATRIX)
    del contact_map
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["position index only", "position labels", "n x (n+3)"])
def test_labels_that_could_be_thousands_or_decimals_are_refused(tmp_path, name):
    rows, options = TEXT_FORMATS[name]
    content = re.sub(r"(?<=\d)0000\b", "0.000", text(rows(counts(edges=(0, 12)))))
    with pytest.raises(InputError, match=r"'50\.000' could be thousands or a decimal"):
        open_map(save(tmp_path / "m.txt", content), **options)
