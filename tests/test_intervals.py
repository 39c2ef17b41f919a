"""Interval arithmetic against bioframe, or against sets of bases."""

import bioframe
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tadloom.genome import Region
from tadloom.intervals import containments, count_overlaps, covered_bases, in_regions, intersection, touching

regions = st.lists(st.tuples(st.sampled_from(["1", "2"]), st.integers(0, 40), st.integers(1, 12)), min_size=1).map(
    lambda rows: [Region(chrom, start, start + length) for chrom, start, length in rows]
)


def bases(*some):
    return {(chrom, base) for chrom, start, end in some for base in range(start, end)}


@given(regions, regions)
def test_amounts_in_windows(items, windows):
    items, windows = ([each._replace(chrom="1") for each in some] for some in (items, windows))
    table, asked = pd.DataFrame(items), pd.DataFrame(windows)
    arguments = (np.sort(table.start), np.sort(table.end)), asked.start.to_numpy(), asked.end.to_numpy()
    assert count_overlaps(*arguments).tolist() == bioframe.count_overlaps(asked, table)["count"].tolist()
    assert covered_bases(*arguments).tolist() == [len(bases(*items) & bases(window)) for window in windows]


@given(regions, regions)
def test_rows_in_regions(items, others):
    table = pd.DataFrame(items)
    held = {(i, j) for i, one in enumerate(items) for j, other in enumerate(others) if bases(one) <= bases(other)}
    assert set(map(tuple, containments(table, pd.DataFrame(others)).tolist())) == held
    assert set(in_regions(table, others, wholly=True).index) == {i for i, _ in held}
    touched = {i for i, one in enumerate(items) if bases(one) & bases(*others)}
    assert set(in_regions(table, others, wholly=False).index) == touched
    assert {i for other in others for i in touching(table, other).index} == touched


@given(regions, regions)
def test_intersection_ignores_spelling(first, second):
    respelled = [each._replace(chrom=f"chr{each.chrom}") for each in second]
    assert bases(*intersection(first, respelled)) == bases(*first) & bases(*second)
