import bioframe
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from map_files import save, text

from tadloom import InputError
from tadloom.comparing.design import over_time
from tadloom.io.expression import read_expression
from tadloom.io.intervals import read_genes, read_intervals
from tadloom.io.samples import read_samples
from tadloom.io.tables import warnings_of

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


def test_a_stray_quote_joins_no_lines(tmp_path):
    rows = [("1", 0, 9, '"a'), ("1", 9, 20, 'b"'), ("1", 20, 30, "c")]
    assert read_intervals(save(tmp_path / "x.bed", text(rows)))["end"].tolist() == [9, 20, 30]


def test_arrowhead(tmp_path):
    content = "#chr1\tx1\tx2\tchr2\ty1\ty2\tcolor\n# juicer_tools version 1.22\n1\t10\t90\t1\t10\t90\t255,255,0\n"
    assert read_intervals(save(tmp_path / "x.bedpe", content)).iloc[0].tolist()[:3] == ["1", 10, 90]


def test_peaks_equal_bioframes(shared):
    path = shared / "data/annotations/peaks/GM12878.YY1.narrowPeak.gz"
    theirs = bioframe.read_table(str(path), schema="narrowPeak")
    pd.testing.assert_frame_equal(read_intervals(path).iloc[:, :3], theirs.iloc[:, :3], check_dtype=False)


@pytest.mark.parametrize(
    ("row", "cause"),
    [(("1", -500_000, 9), "not a position"), (("1", 9, 5), "ends before"), (("1", 5), "not a position"),
     (("1", 5, 10**14), "not a position"), (("1", "five", 9), "not a position"),
     (("1", 5, "25.000"), "not a position")],
)  # fmt: skip
def test_a_faulty_interval_names_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read_intervals(save(tmp_path / "x.bed", "\n" + text([*BED[:2], row, BED[2]])))


def test_an_interval_that_overhangs_its_contig_is_cut(tmp_path):
    assert read_intervals(save(tmp_path / "x.bed", "chrUn\t-120\t380\n")).iloc[0].tolist() == ["chrUn", 0, 380]


@pytest.mark.parametrize(
    "header",
    [
        "ensembl_gene_id,hgnc_symbol,chromosome_name,start_position,end_position,strand",
        "Ensembl Gene ID,Associated Gene Name,Chromosome Name,Gene Start (bp),Gene End (bp),Strand",
    ],
)
def test_biomart_counts_from_one(tmp_path, header):
    genes = read_genes(save(tmp_path / "x.csv", f"{header}\nENSG1,A,7,101,900,-1\n"))
    assert genes.to_numpy().tolist() == [["7", 100, 900, "-", "A", "ENSG1"]]
    with pytest.raises(InputError, match="by their names: chrom"):
        read_genes(save(tmp_path / "x.csv", "a,b,c,d,e\nENSG1,A,7,101,900\n"))


def test_features_are_joined_only_as_genes_and_a_pair_has_two_anchors(tmp_path):
    path = save(tmp_path / "x.gtf", text([exon(0, "t"), exon(500, "t")]))
    assert (read_intervals(path).end.tolist(), read_genes(path).end.tolist()) == ([90, 590], [590])
    loop = read_intervals(save(tmp_path / "x.txt", "1\t10\t20\t1\t70\t80\tloop\n"))
    assert loop[["start", "name", "anchor"]].to_numpy().tolist() == [[10, "loop", 1], [70, "loop", 2]]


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
    table = read_expression(save(tmp_path / "t.txt", content)).values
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


def feature(kind, start, end, attributes, strand="+"):
    return ("1", "x", kind, start, end, ".", strand, ".", attributes)


def exon(start, transcript, strand="+"):
    return feature("exon", start + 1, start + 90, f'gene_id "M"; transcript_id "{transcript}";', strand)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([feature("gene", 1, 90, "ID=g;Name=a%2Cb%3B"), ["##FASTA"], [">1"], ["ACGT"]], [(0, 90, "a,b;")]),
        ([feature("gene", 1, 90, 'gene_id "FBgn1"; gene_symbol "CG1";')], [(0, 90, "CG1")]),
        (
            [
                feature("region", 1, 999, "ID=1"),
                feature("mRNA", 1, 90, "ID=t;Name=A"),
                feature("exon", 1, 9, "Parent=t"),
            ],
            [(0, 90, "A")],
        ),
        ([feature("mRNA", 1, 50, "ID=t;Parent=g"), feature("mRNA", 9, 90, "ID=u;Parent=g")], [(0, 90, "g")]),
        ([exon(0, "t"), exon(700_000, "t"), exon(500, "u")], [(0, 700_090, "M")]),
        ([exon(0, "t"), exon(400_000, "t_2")], [(0, 90, "M"), (400_000, 400_090, "M")]),
        ([exon(0, "t"), exon(900, "u", "-")], [(0, 90, "M"), (900, 990, "M")]),
        ([feature("gene", 1, 50, 'gene_id "G";'), exon(900, "t")], [(0, 50, "G"), (900, 990, "M")]),
    ],
)
def test_genes_of_gff_files(tmp_path, rows, expected):
    genes = read_genes(save(tmp_path / "x.gff", text(rows)))
    assert list(genes[["start", "end", "symbol"]].itertuples(index=False, name=None)) == expected


def test_a_sheet_keeps_its_columns_and_says_which_row_it_left_out(tmp_path):
    rows = [("sample", "condition", "path", "Age"), *((name, "wt", "x", 7) for name in ("#2", "%5", "track 1", "#old"))]
    samples = read_samples(save(tmp_path / "s.tsv", text([*rows, ["# the rest failed"]])))
    assert samples[["sample", "Age"]].to_numpy().tolist() == [["#2", "7"], ["%5", "7"], ["track 1", "7"]]
    (warning,) = warnings_of(samples)
    assert "line 5 begins with #" in warning


@pytest.mark.parametrize(
    ("column", "labels", "times"),
    [
        ("time", "day-0 day-2 day-10", [0, 2, 10]), ("time", "day-1 day-2 day-3", [1, 2, 3]),
        ("time", "day.1 day.2 day.10", [1, 2, 10]), ("time", "t_0.5h t_1h t_2h", [0.5, 1, 2]),
        ("time", "E9.5 E10.5 E12", [9.5, 10.5, 12]), ("time", "D-2 D0 D3", [-2, 0, 3]),
        ("time", "-30 0 .5", [-30, 0, 0.5]), ("time", "0,5 1 1,5", [0.5, 1, 1.5]),
        ("Time (min)", "0 5 60", [0, 5, 60]), ("time_h", "0 5 60", [0, 5, 60]), ("Timepoint", "0 5 60", [0, 5, 60]),
        ("Day", "0 5 60", [0, 5, 60]),
    ],
)  # fmt: skip
def test_times_are_read_in_their_order(tmp_path, column, labels, times):
    rows = [("sample", column, "path"), *((f"s{label}", label, "x") for label in labels.split()[::-1])]
    design = over_time(read_samples(save(tmp_path / "s.tsv", text(rows)), need_condition=False))
    assert (design.times, design.conditions) == (times, labels.split())
