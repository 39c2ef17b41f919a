"""Structural variants in the spellings of their callers."""

import gzip

import pandas as pd
import pysam
import pytest

import tadloom
from tadloom.errors import InputError
from tadloom.io.variants import read_variants

VERSION, VCF = "##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO"


@pytest.fixture
def save(tmp_path):
    """Writes lines, with tabs for their spaces, and returns the path."""

    def write(name, *lines):
        (tmp_path / name).write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("c 100 v N <DEL> . . SVTYPE=DEL;CIEND=-5,5;END=300", ("DEL", 100, 300)),
        ("c 100 v N <DUP:TANDEM> . . SVLEN=200", ("DUP", 100, 300)),
        ("c 100 v N <DEL> . . SVTYPE=CNV;SVLEN=-200", ("DEL", 100, 300)),
        ("c 100 v N <CN0> . . SVTYPE=DEL;END=300", ("DEL", 100, 300)),
        ("c 100 v ACGT A . . .", ("DEL", 100, 103)),
        ("c 100 v N <INV> . . SVTYPE=INV;CHR2=c;END=300;CT=3to3", ("INV", 100, 300)),
        ("c 100 v G G[c:301[ . . SVTYPE=BND", ("DEL", 100, 300)),
        ("c 301 v G ]c:100]G . . SVTYPE=BND", ("DEL", 100, 300)),
        ("c 101 v G ]c:300]G . . SVTYPE=BND", ("DUP", 100, 300)),
        ("c 100 v G G]c:300] . . SVTYPE=BND", ("INV", 100, 300)),
        ("c 101 v G [c:301[G . . SVTYPE=BND", ("INV", 100, 300)),
        ("c 100 v G G[d:51[ . . SVTYPE=BND;END=101", ("TRA", 100, 100, "d", 50, -1, 1)),
        ("c 100 v N <TRA> . . SVTYPE=TRA;CHR2=d;END=50;CT=5to3", ("TRA", 100, 100, "d", 50, 1, -1)),
        ("c 100 v N <TRA> . . SVTYPE=TRA;CHR2=d;END=50", ("TRA", 100, 100, "d", 50, 0, 0)),
        ("c 100 v N <BND> . . END=101;SVTYPE=BND;CHR2=c;END2=3e+02;STRANDS=+-", ("DEL", 100, 300)),
        ("c 100 v N <CTX> . . END=101;SVTYPE=CTX;CHR2=d;END2=50", ("TRA", 100, 100, "d", 50, 0, 0)),
        ("c 100 v N <CN0> . . SVTYPE=CNV;END=300", ("DEL", 100, 300)),
        ("c 100 v N <BND> . . END=101;SVTYPE=BND;CHR2=d", "second breakpoint"),
        ("c 100 v G G. . . SVTYPE=BND", "second breakpoint"),
        ("c 100 v N <DEL> . . SVTYPE=DEL", "second breakpoint"),
        ("c 100 v N <DUP:INT> . . SVTYPE=DUP;END=300", "not a deletion"),
        ("c 100 v N <INS> . . SVTYPE=INS;SVLEN=200", "not a deletion"),
        ("c 100 v A T . . DP=5", "not a deletion"),
    ],
)
def test_vcf_records(save, line, expected):
    variants = read_variants(save("a.vcf", VERSION, VCF, line))
    row = variants.table.iloc[0]
    if isinstance(expected, str):
        assert expected in row.reason
    else:
        found = (row.type, row.start, row.end, row.mate_chrom, row.mate_position, *variants.sides[:, 0])
        assert found[: len(expected)] == expected and pd.isna(row.reason)
    assert (row.variant, variants.own.INFO[0]) == ("v", line.split()[-1])


@pytest.mark.parametrize(
    "lines",
    [
        ["c 100 300 deletion"],
        ["chr start end id sv_type", "c 100 300 v DEL"],
        ["c 99 101 c 299 301 v 9 + -"],
        ["c 299 301 c 99 101 v 9 - +"],
        ["c 99 101 c 299 301 v 9 . . DEL"],
        ["#CHROM_A START_A END_A CHROM_B START_B END_B ID TYPE", "c 99 101 c 299 301 v DEL"],
    ],
)
def test_one_deletion_as_bed_and_bedpe(save, lines):
    row = read_variants(save("a.txt", *lines)).table.iloc[0]
    assert (row.type, row.chrom, row.start, row.end) == ("DEL", "c", 100, 300)


@pytest.mark.parametrize("line", ["c 100 300 v INS", "c 99 101 c 299 301 v 9 + - INS"])
def test_a_file_of_only_other_types_gets_reasons(save, line):
    assert "not a deletion" in read_variants(save("a.txt", line)).table.reason[0]


def test_rows_of_bedpe_that_cannot_be_judged_and_repeated_names(save):
    table = read_variants(save("a.bedpe", "c 1 2 c 8 9 v", "c 1 2 . -1 -1 v", "c 1 2 d 8 9 .")).table
    assert table.variant.tolist() == ["v", "v#2", "c:1-1"]
    assert table.reason.notna().tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("<CNV> . PASS END=300 GT:CN ./.:1 0/0:2", [("DEL", "")]),
        ("<CNV> . . END=300;CN=4 GT ./. ./.", [("DUP", "")]),
        ("<CNV> . . END=300 CN 0 3", [("DEL", ""), ("DUP", "")]),
        ("<CNV> . . END=300 CN 2 2", [("CNV", "")]),
        (
            "<CN0>,<CN2>,<CN3> . . SVTYPE=CNV;END=300 GT 0|3 0|0",
            [("DEL", "not carried: genotype 0|0, 0|3"), ("DUP", "")],
        ),
        ("<CN=1>,<CN=2> . . SVTYPE=CNV;END=300 GT 1/2 1/1", [("DUP", "")]),
        ("<DEL> . LowQual END=300 GT 0/1 0/0", [("DEL", "filtered out: LowQual")]),
        ("<DEL> . PASS END=300 GT:DP 0/0:5 0/0", [("DEL", "not carried: genotype 0/0")]),
        ("<DEL> . PASS END=300 GT 0/0 ./.", [("DEL", "")]),
    ],
)
def test_copy_numbers_filters_and_genotypes(save, record, expected):
    table = read_variants(save("a.vcf", VERSION, f"{VCF} FORMAT a b", f"c 100 v N {record}")).table
    assert list(zip(table.type, table.excluded.fillna(""), strict=True)) == expected
    assert set(zip(table.start, table.end, strict=True)) == {(100, 300)}


def test_bcf_and_gzip_give_what_the_text_gives(save, tmp_path, capfd):
    meta = ["##contig=<length=900,ID=c>", '##INFO=<ID=END,Number=1,Type=Integer,Description="End">']
    meta += ['##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    text = save("a.vcf", VERSION, *meta, f"{VCF} FORMAT s", "c 100 v N <DEL> . PASS END=300 GT 0/0")
    with pysam.VariantFile(text) as given, pysam.VariantFile(tmp_path / "a.bcf", "wb", header=given.header) as copy:
        copy.write(next(given))
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.read_bytes()))
    for name in ("a.bcf", "a.gz"):
        found = read_variants(tmp_path / name)
        pd.testing.assert_frame_equal(found.table, read_variants(text).table)
        assert found.chromsizes == {"c": 900} and found.own.s.tolist() == ["0/0"]
    (tmp_path / "cut.bcf").write_bytes((tmp_path / "a.bcf").read_bytes()[:-60])
    with pytest.raises(InputError, match="truncated or corrupt"):
        read_variants(tmp_path / "cut.bcf")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("end", ["END=soon", "END=-4", "SVLEN=2.5"])
def test_an_end_that_is_no_position_is_named(save, end):
    with pytest.raises(InputError, match=r"line 3: .*not a position"):
        read_variants(save("a.vcf", VERSION, VCF, f"c 100 v N <DEL> . . {end}"))


@pytest.mark.parametrize(
    ("lines", "sides"),
    [
        (["c 1 2 c 8 9 a 9 + - deletion"], [-1, -1]),
        (["c 1 2 c 8 9 a 9 + + deletion", "c 1 2 c 8 9 b 9 + - inversion"], [-1, 1]),
        (["#chr1 start1 end1 chr2 start2 end2 id/name brass_score strand1 strand2 sample"], [-1, 1]),
        (["c 1 2 c 8 9 a 9 + + DEL", "c 1 2 c 8 9 b 9 + + DUP", "c 1 2 c 8 9 c 9 + + INV"], [0, 0]),
    ],
)
def test_the_convention_of_strands_is_told_by_the_types_or_the_header(save, lines, sides):
    assert read_variants(save("a.bedpe", *lines, "c 1 2 d 8 9 t 9 + + .")).sides[:, -1].tolist() == sides


def test_the_name_and_the_type_are_not_among_the_other_columns(save):
    assert read_variants(save("a.bed", "c 100 300 v DEL P1")).own.to_dict("list") == {"column_6": ["P1"]}


def test_a_header_alone_is_an_empty_list_and_its_contigs_tell_another_assembly(save):
    boundaries = pd.DataFrame({"chrom": "chr1", "start": [95_000], "end": [105_000], "position": [100_000]})
    run = {"resolution": 10_000, "chromsizes": {"chr1": 1_234_567}, "regions": [["chr1", 0, 1_234_567]]}
    calls = tadloom.Result("call", {"boundaries": boundaries}, run)
    same = save("a.vcf", VERSION, "##contig=<ID=1,length=1234567>", "##contig=<ID=2,length=5>", VCF)
    assert tadloom.annotate(calls, variants=same).variants.empty
    with pytest.raises(InputError, match="different assemblies: chr1 has a length of 1,239,999"):
        tadloom.annotate(calls, variants=save("b.vcf", VERSION, "##contig=<ID=1,length=1239999>", VCF))
