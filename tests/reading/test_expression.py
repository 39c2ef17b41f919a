"""Expression as the quantifiers write it, and numbers as people spell them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from map_files import save, text

from tadloom import InputError
from tadloom.io.expression import read_expression
from tadloom.io.numbers import to_numbers

ABOUT_GENES = ("Geneid", "Chr", "Start", "End", "Strand", "Length")
genes = st.lists(st.tuples(st.integers(1, 10**6), st.integers(100, 9000)), min_size=2, max_size=60)


@given(genes=genes, plain=st.booleans(), separator=st.sampled_from("\t,"))
def test_counts_with_lengths_become_tpm(tmp_path_factory, genes, plain, separator):
    header = [["# Program:featureCounts v2.0.6; Command: -a x.gtf"], (*ABOUT_GENES, "gene_name", "a.bam")]
    rows = header + [(100 + k, 1, "1;9", "5;20", "+;+", length, f"N{k}", n) for k, (n, length) in enumerate(genes)]
    if plain:
        rows = [("gene", "Length", "start", "a.bam"), *((row[0], row[5], 7, row[7]) for row in rows[2:])]
    table = read_expression(save(tmp_path_factory.getbasetemp() / "counts.txt", text(rows, separator))).values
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
    np.testing.assert_allclose(table.values["wt"], 1e6 * reads / reads.sum())
    assert "raw counts" in table.warnings[0]


@given(genes=genes)
def test_salmon_gives_its_tpm_for_each_sample_of_a_folder(tmp_path_factory, genes):
    folder = tmp_path_factory.mktemp("salmon")
    for scale, name in enumerate(("ko", "wt"), 1):
        (folder / name).mkdir()
        rows = [(f"G{k}", length, length - 49.5, n * scale / 128, n) for k, (n, length) in enumerate(genes)]
        save(folder / name / "quant.genes.sf", text([("Name", "Length", "EffectiveLength", "TPM", "NumReads"), *rows]))
    table = read_expression(folder).values
    assert table.to_dict("list") == {"ko": [n / 128 for n, _ in genes], "wt": [n / 64 for n, _ in genes]}


LINEAR = 2 ** np.linspace(0.1, 12, 30)


@pytest.mark.parametrize(
    ("content", "unit", "expected"),
    [
        ("gene,a\nG1,3000000\nG2,1000000", "counts", {"a": [750_000, 250_000]}),
        ("gene,a,b\nG1,3000001.5,3\nG2,1000000.5,1", "counts", {"a": [750_000, 250_000], "b": [750_000, 250_000]}),
        ("gene,0,24\nG1,750000,10\nG2,250000,999990", "tpm", {"0": [750_000, 250_000], "24": [10, 999_990]}),
        ("G1,30\nG2,10\n__no_feature,99", "counts", {"E10.5": [750_000, 250_000]}),
        ("G1,x,30\nG2,y,10\n__too_low_aQual,,99", "counts", {"E10.5": [750_000, 250_000]}),
        ("G1,3,1\nG2,1,1\n__no_feature,9,9", "counts", {"column_2": [750_000, 250_000], "column_3": [5e5, 5e5]}),
        ("id,q1_FPKM,q1_conf_lo,q1_conf_hi,other\nG1,300,1,400,5\nG2,2,1,3,6", "fpkm", {"q1_FPKM": [300, 2]}),
        ("id,value_1,log2(fold_change),p_value\nG1,1.5,inf,0.1\nG2,2,-1,0.2", "normalized", {"value_1": [1.5, 2]}),
        ("Geneid,Chr,Strand,Length,a\nG1,1,+,200,4\nG2,1,+,50,1\nG2,1,+,150,3", "counts", {"a": [5e5, 5e5]}),
    ],
)
def test_the_unit_and_the_samples_are_told_from_the_table(tmp_path, content, unit, expected):
    found = read_expression(save(tmp_path / "E10.5.csv", content))
    assert (found.unit, found.values.to_dict("list")) == (unit, expected)


@pytest.mark.parametrize(
    ("values", "doubt", "unit", "expected"),
    [
        (np.log2(1 + LINEAR), "logarithms", "log2", LINEAR),
        (np.log(LINEAR / 4), "logarithms", "ln", LINEAR / 4),
        (np.array([300, 100]), "whole numbers", "counts", [750_000, 250_000]),
        (np.array([300, 100.5]), "whole numbers", "tpm", [300, 100.5]),
    ],
)
def test_values_that_leave_their_unit_in_doubt_need_it_stated(values, doubt, unit, expected):
    table = pd.DataFrame({"gene": [f"G{at}" for at in range(len(values))], "a": values})
    with pytest.raises(InputError, match=f"{doubt}.*--expression-unit"):
        read_expression(table)
    np.testing.assert_allclose(read_expression(table, unit=unit).values.a, expected)


@pytest.mark.parametrize(("value", "unit"), [(900, "log2"), (-1, "counts"), (4e6, "tpm")])
def test_values_that_do_not_fit_the_stated_unit_are_refused(value, unit):
    with pytest.raises(InputError, match=f"does not hold {unit}"):
        read_expression(pd.DataFrame({"gene": ["G1"], "a": [value]}), unit=unit)


def test_samples_of_star_keep_the_dots_in_their_names(tmp_path):
    for name in ("E10.5_", "E10.75.", "WT.rep1"):
        save(tmp_path / f"{name}ReadsPerGene.out.tab", "N_unmapped\t1\t1\t1\nG1\t2\t1\t1\n")
    assert list(read_expression(tmp_path).values) == ["E10.5", "E10.75", "WT.rep1"]


def test_a_column_with_grouped_digits_is_read_or_its_cell_is_named(tmp_path):
    table = read_expression(save(tmp_path / "t.csv", "gene;a;b\nG1;1 819,91;21,885\nG2;899,14;0,082\n")).values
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
