import gzip

import numpy as np
import pytest

from tadloom import InputError
from tadloom.biology.genes import gene_key
from tadloom.io import sequences
from tadloom.io.expression import read_expression
from tadloom.io.gene_sets import read_gene_list, read_gmt, write_gene_list
from tadloom.io.sequences import read_motifs

JASPAR = ">MA1 CTCF\nA [ 8 0 ]\nC [ 1 10 ]\nG [ 1 0 ]\nT [ 0 0 ]\n"
MEME = """MEME version 4

MOTIF MA1 CTCF
letter-probability matrix: alength= 4 w= 2 nsites= 10 E= 0
.8 .1 .1 0
0 1 0 0
URL x
"""


@pytest.mark.parametrize(
    "text",
    [JASPAR, JASPAR.replace("\n", "\r\n"), ">MA1\tCTCF\n8 0\n1 10\n1 0\n0 0", MEME, ">MA1 CTCF 7.5\n8 1 1 0\n0 10 0 0"],
)
def test_motif_formats_agree(save, text):
    (motif,) = read_motifs(save("motifs.txt", text))
    assert (motif.id, motif.name, motif.counts.tolist()) == ("MA1", "CTCF", [[8, 1, 1, 0], [0, 10, 0, 0]])


def test_jaspars_two_formats_agree(shared):
    files = shared.glob("data/annotations/motifs/JASPAR2024*")
    for one, other in zip(*map(read_motifs, files), strict=True):
        assert one[:2] == other[:2]
        np.testing.assert_allclose(
            *(each.counts / each.counts.sum(axis=1)[:, None] for each in (one, other)), atol=1e-3
        )


def test_fasta_in_plain_gzip_with_uneven_lines(tmp_path):
    (path := tmp_path / "genome.fa.gz").write_bytes(gzip.compress(b"\n>a first\r\nACGT\r\nac\r\n\r\n>empty\n>b\nNN\nG"))
    assert list(sequences.read_fasta(path)) == [("a", b"ACGTac"), ("empty", b""), ("b", b"NNG")]
    path.write_bytes(
        gzip.compress(b">a\n" + bytes(np.random.default_rng(0).choice(list(b"ACGT"), 10**5).tolist()))[:-9999]
    )
    with pytest.raises(InputError, match="truncated or corrupt"):
        list(sequences.read_fasta(path))


@pytest.mark.parametrize(
    "text",
    [
        "A1 \tNM_1\nB2 \tNM_2\nA1\tNM_3\n",
        "# mine\nSymbol\nA1\nB2",
        "A1, B2\n",
        "fold,gene\n2,A1\n3,B2",
        "Hits\nfold,gene\n2,A1\n3,B2",
        "Hits\nSymbol\nA1\nB2",
        "My best hits\n\nA1\nB2\nA1\nB2",
        "Hits\t\n\nA1\t2\nB2\t3",
        "A1\n\nB2\nB2",
    ],
)
def test_gene_lists(save, text):
    assert read_gene_list(save("genes.txt", text)) == ["A1", "B2"]


def test_a_name_that_would_be_a_formula_is_written_as_text_and_still_matches(tmp_path):
    write_gene_list(["=3+3", "A1"], tmp_path / "up.txt")
    assert (tmp_path / "up.txt").read_text() == "'=3+3\nA1\n"
    assert list(map(gene_key, read_gene_list(tmp_path / "up.txt"))) == ["=3+3", "A1"]


def test_gmt_keeps_commas_in_names_and_drops_weights(save):
    assert read_gmt(save("sets.gmt", "a, b\t\tX,1.0\tY\t\t\nc\turl\tZ\n")) == {"a, b": ["X", "Y"], "c": ["Z"]}


def test_a_title_is_no_gene_set(save):
    assert read_gmt(save("sets.gmt", "My sets\t\t\n\na\turl\tX\nb\turl\t\n")) == {"a": ["X"], "b": []}


@pytest.mark.parametrize(
    "text",
    [
        "id\ta\tb\nG1\t1.5\t0\t\nG2\tNA\t3\t\n",
        ",gene,a,b\n0,G1,1.5,0\n1,G2,,3\n",
        "a,gene,b\n1.5,G1,0\nNA,G2,3\n",
        "id;name;a;b\nG1;x;1,5;0\nG2;y;;3\n",
        '"a" "b"\n"G1" 1.5 0\n"G2" NA 3\n',
    ],
)
def test_expression_tables(save, text):
    table = read_expression(save("tpm.txt", text)).values.fillna(-1)
    assert table.to_dict("index") == {"G1": {"a": 1.5, "b": 0}, "G2": {"a": -1, "b": 3}}


@pytest.mark.parametrize(
    ("reader", "text", "words"),
    [
        (read_motifs, JASPAR + JASPAR[:-10], "line 6: the motif MA1 is not a whole matrix"),
        (read_motifs, MEME.replace("0 1 0 0\n", ""), "line 3: the motif MA1"),
        (read_motifs, ">chr1\nACGT\n", "not a whole matrix"),
        (read_gmt, "set one two\n", "line 1: expected a name"),
        (read_gmt, "a\t\tX\na\t\tY\n", "line 2: a second, different set"),
        (read_gene_list, "\n", "names no genes"),
        (read_gene_list, "A1\t2\nB2\t3\nSum\t5\n", "line 3: this is a row of totals"),
        (read_expression, "id\ta\nG1\t2\nG2\t1.5\nTOTAL\t3.5\n", "line 4: this is a row of totals"),
        (read_expression, "id\ta\nG1\t2\nG2\tinf\n", "line 3: an infinite value"),
        (read_expression, "id\ta\tb\nG1\t2\t1\nG2\t3\t1\nG3\tlow\t1\n", "line 4: in column a, 'low' is not"),
        (lambda path: list(sequences.read_fasta(path)), "ACGT\n>a\nAC\n", "not a FASTA file"),
    ],
)
def test_bad_files_are_named_with_their_line(save, reader, text, words):
    with pytest.raises(InputError, match=words):
        reader(save("file.txt", text))
