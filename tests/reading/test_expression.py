"""Expression as the quantifiers write it, and numbers as people spell them."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from map_files import save, text

from tadloom import InputError
from tadloom.io.expression import read_expression
from tadloom.io.numbers import to_numbers
from tadloom.io.tables import warnings_of

ABOUT_GENES = ("Geneid", "Chr", "Start", "End", "Strand", "Length")
genes = st.lists(st.tuples(st.integers(1, 10**6), st.integers(100, 9000)), min_size=2, max_size=60)


@given(genes=genes, plain=st.booleans(), separator=st.sampled_from("\t,"))
def test_counts_with_lengths_become_tpm(tmp_path_factory, genes, plain, separator):
    header = [["# Program:featureCounts v2.0.6; Command: -a x.gtf"], (*ABOUT_GENES, "gene_name", "a.bam")]
    rows = header + [(100 + k, 1, "1;9", "5;20", "+;+", length, f"N{k}", n) for k, (n, length) in enumerate(genes)]
    if plain:
        rows = [("gene", "Length", "start", "a.bam"), *((row[0], row[5], 7, row[7]) for row in rows[2:])]
    table = read_expression(save(tmp_path_factory.getbasetemp() / "counts.txt", text(rows, separator)))
    rates = np.divide(*np.array(genes).T)
    assert (list(table), table.index[0]) == (["a.bam"], "100")
    np.testing.assert_allclose(table["a.bam"], 1e6 * rates / rates.sum())


@given(genes=genes, strand=st.sampled_from([0, 1, 2]))
def test_star_gives_counts_per_million_of_the_librarys_strand(tmp_path_factory, genes, strand):
    summary = [(f"N_{name}", 9**9, 9**9, 9**9) for name in ("unmapped", "multimapping", "noFeature", "ambiguous")]
    reads = np.array([2 * n for n, _ in genes])
    columns = [(reads, reads // 2, reads // 2), (reads + 1, reads, 0 * reads), (reads + 1, 0 * reads, reads)][strand]
    rows = summary + [(f"G{k}", *row) for k, row in enumerate(zip(*columns, strict=True))]
    table = read_expression(save(tmp_path_factory.getbasetemp() / "wt_ReadsPerGene.out.tab", text(rows)))
    np.testing.assert_allclose(table["wt"], 1e6 * reads / reads.sum())
    assert "raw counts" in warnings_of(table)[0]


@given(genes=genes)
def test_salmon_gives_its_tpm_for_each_sample_of_a_folder(tmp_path_factory, genes):
    folder = tmp_path_factory.mktemp("salmon")
    for scale, name in enumerate(("ko", "wt"), 1):
        (folder / name).mkdir()
        rows = [(f"G{k}", length, length - 49.5, n * scale / 8, n) for k, (n, length) in enumerate(genes)]
        save(folder / name / "quant.genes.sf", text([("Name", "Length", "EffectiveLength", "TPM", "NumReads"), *rows]))
    assert read_expression(folder).to_dict("list") == {"ko": [n / 8 for n, _ in genes], "wt": [n / 4 for n, _ in genes]}


def test_raw_counts_in_a_plain_table_are_never_taken_silently(tmp_path):
    deep = read_expression(save(tmp_path / "t.csv", "gene,a\nG1,3000000\nG2,1000000\n"))
    assert deep.a.tolist() == [750_000, 250_000] and "counts per million" in warnings_of(deep)[0]
    assert "whole numbers" in warnings_of(read_expression(save(tmp_path / "t.csv", "gene,a\nG1,300\nG2,100\n")))[0]
    htseq = read_expression(save(tmp_path / "wt.txt", "G1\t30\nG2\t10\n__no_feature\t99\n"))
    assert htseq.wt.to_dict() == {"G1": 750_000, "G2": 250_000}


def test_a_column_with_grouped_digits_is_read_or_its_cell_is_named(tmp_path):
    table = read_expression(save(tmp_path / "t.csv", "gene;a;b\nG1;1 819,91;21,885\nG2;899,14;0,082\n"))
    assert table.to_dict("list") == {"a": [1819.91, 899.14], "b": [21.885, 0.082]}
    with pytest.raises(InputError, match="line 3: in column b, '1,234' could be thousands or a decimal"):
        read_expression(save(tmp_path / "t.tsv", "gene\ta\tb\nG1\t1.5\t2.5\nG2\t3\t1,234\n"))


@given(
    values=st.lists(st.integers(0, 10**10), min_size=1, max_size=30),
    marks=st.sampled_from([",.", ".,", " ,", "\xa0,", "\u202f,", "'.", " ."]),
)
def test_numbers_read_back_in_any_convention(values, marks):
    texts = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    numbers, unreadable = to_numbers(pa.array([*texts, "NA"]))
    np.testing.assert_array_equal(numbers, [*(value / 100 for value in values), np.nan])
    assert not unreadable.any()


@pytest.mark.parametrize(
    ("texts", "whole", "expected"),
    [
        (["1,234", "7"], False, None), (["1,234", "7"], True, 1234), (["1,234", "1,5"], False, 1.234),
        (["1,234", "1,234,567"], False, 1234), (["1.234", "7"], False, 1.234), (["1.234", "12,5"], False, 1234),
        (["25.000", "7"], True, None), (["25.000", "1.025.000"], True, 25_000), (["25.000", "0.000"], True, 25),
        (["1_0"], False, None), (["12 34"], False, None),
    ],
)  # fmt: skip
def test_a_number_of_two_readings_is_settled_by_its_column_or_not_at_all(texts, whole, expected):
    numbers, unreadable = to_numbers(pa.array(texts), whole=whole)
    assert (None if unreadable[0] else numbers[0]) == expected
