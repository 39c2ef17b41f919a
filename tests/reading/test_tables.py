import bioframe
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from map_files import save, text

from tadloom import InputError
from tadloom.io.annotations.expression import read_expression
from tadloom.io.annotations.intervals import read_genes, read_intervals
from tadloom.io.samples import read_samples

BED = [("1", 0, 500, "007", 3, "+"), ("X", 8_000_000, 9_000_000, "NA", 4, "-"), ("1", 70, 90, "c", 5, ".")]
SHEET = [("Sample", "CONDITION", "Path"), ("NA", "wild type", "my maps/a.cool"), ("01", "ko", "/data/b.cool")]


def saved(rows, separator, title, windows, quotes):
    needs_quotes = (lambda field: isinstance(field, str)) if quotes else (lambda field: separator in str(field))
    content = title + text([[f'"{f}"' if needs_quotes(f) else f for f in row] for row in rows], separator) + "\n"
    return "\ufeff" + content.replace("\n", "\r\n") if windows else content


styles = st.tuples(
    st.sampled_from("\t,; "), st.sampled_from(["", "My table\n\n", "# note\n"]), st.booleans(), st.booleans()
)


@settings(max_examples=20)
@given(style=styles, header=st.sampled_from([[], [("Chr", "START", "End", "Name", "Score", "Strand")]]))
def test_intervals_as_people_save_them(tmp_path_factory, style, header):
    path = save(tmp_path_factory.getbasetemp() / "x.bed.gz", saved(header + BED, *style))
    table = read_intervals(path)
    assert list(table.columns) == ["chrom", "start", "end", "name", "score", "strand"]
    assert list(table.itertuples(index=False, name=None)) == BED


@settings(max_examples=20)
@given(style=styles)
def test_sample_sheets_as_people_save_them(tmp_path_factory, style):
    folder = tmp_path_factory.getbasetemp()
    samples = read_samples(save(folder / "s.txt", saved(SHEET, *style)))
    assert samples["sample"].tolist() == ["NA", "01"]
    assert samples["condition"].tolist() == ["wild type", "ko"]
    assert samples["path"].tolist() == [str(folder / "my maps/a.cool"), "/data/b.cool"]
    assert samples["time"].isna().all()


def test_track_lines_and_other_spellings_of_positions(tmp_path):
    content = 'browser position chr1:1-9\ntrack name="a, b"\nchr1\t8e+06\t9,000,000\ntrack name=c\nchr2\t5.0\t6\n'
    assert read_intervals(save(tmp_path / "x.bed", content)).to_numpy().tolist() == [["chr1", 8e6, 9e6], ["chr2", 5, 6]]
    assert read_intervals(save(tmp_path / "x.bed", "track name=empty\n")).empty


def test_arrowhead(tmp_path):
    content = "#chr1\tx1\tx2\tchr2\ty1\ty2\tcolor\n# juicer_tools version 1.22\n1\t10\t90\t1\t10\t90\t255,255,0\n"
    assert read_intervals(save(tmp_path / "x.bedpe", content)).iloc[0].tolist()[:3] == ["1", 10, 90]


def test_peaks_equal_bioframes(shared):
    path = shared / "data/annotations/peaks/GM12878.YY1.narrowPeak.gz"
    theirs = bioframe.read_table(str(path), schema="narrowPeak")
    pd.testing.assert_frame_equal(read_intervals(path).iloc[:, :3], theirs.iloc[:, :3], check_dtype=False)


@pytest.mark.parametrize(
    ("row", "cause"),
    [(("1", -5, 9), "not a position"), (("1", 9, 5), "ends before"), (("1", 5), "not a position"),
     (("1", 5, 10**14), "not a position"), (("1", "five", 9), "not a position"),
     (("1", 5, "25.000"), "not a position")],
)  # fmt: skip
def test_a_faulty_interval_names_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read_intervals(save(tmp_path / "x.bed", "\n" + text([*BED[:2], row, BED[2]])))


def test_gtf_counts_from_one(tmp_path):
    exons = [("1", "x", "exon", s, s + 9, ".", "-", ".", 'gene_id "G1"; gene_name "A 1";') for s in (1, 91)]
    expected = [["1", 0, 100, "-", "A 1", "G1"]]
    assert read_genes(save(tmp_path / "x.gtf", text(exons))).to_numpy().tolist() == expected
    gene = ("1", "x", "gene", 1, 100, ".", "-", ".", "ID=G1;Name=A 1")
    assert (
        read_genes(save(tmp_path / "x.gff", "##gff-version 3\n" + text([gene, *exons]))).to_numpy().tolist() == expected
    )


@pytest.mark.parametrize(
    "content",
    ["gene\ta\tb\n01\t1.5\tNA\t\n2\t3\t4\t\n", '"a" "b"\n"01" 1.5 NA\n"2" 3 4\n', "T;;\ngene;a;b\n01;1,5;\n2;3;4\n"],
)
def test_a_table_keeps_its_names_as_text_and_reads_its_numbers(tmp_path, content):
    table = read_expression(save(tmp_path / "t.txt", content))
    assert table.index.tolist() == ["01", "2"]
    assert table[["a", "b"]].fillna(-1).to_numpy().tolist() == [[1.5, -1], [3, 4]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row[:2] for row in SHEET], "no column 'path'"),
        (SHEET[:1], "lists no samples"),
        ([*SHEET, ("NA", "ko", "c")], "line 4: the sample 'NA' is listed twice"),
        ([*SHEET, ("c", "", "c")], "line 4: the condition is empty"),
        ([*SHEET, ("c", "KO", "c")], "line 4: .* only in letter case"),
        ([*SHEET, ("c", "ko", "c", "d")], "line 4: more fields"),
    ],
)
def test_a_faulty_sample_sheet(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_samples(save(tmp_path / "s.tsv", text(rows)))
