from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.band import row_sums, to_square
from tadloom.signal.strength import _BIAS_SHARE, Library, contacts, strengths, without_inflated_bins
from tadloom.simulation.chromosome import sample_band

WINDOW = 12


def band_of(chromosome, scale, seed=0):
    return sample_band(chromosome, scale, 100, np.random.default_rng(seed))


def limits_of(chromosome):
    return np.union1d(chromosome.domains.start, chromosome.domains.end)


def cells_of(library, start, end):
    """The measurable cells among some bins."""
    observed, expected = (to_square(cells, start, end) for cells in library.cells())
    rows, columns = np.nonzero(np.triu(expected, 1))
    values = {"observed": observed[rows, columns], "expected": expected[rows, columns]}
    return pd.DataFrame({"row": rows + start, "column": columns + start, "d": columns - rows, **values})


def rate_of(cells, weights):
    """The weighted mean over diagonals of observed over expected, and what a read in each cell adds to it."""
    per_read = cells.d.map(weights / weights.sum() / cells.groupby("d").expected.sum()).fillna(0)
    return per_read @ cells.observed + per_read**2 @ cells.expected / 2, per_read


def direct_strength(library, start, edge, end):
    cells = cells_of(library, start, end)
    blocks = [cells[cells.column < edge], cells[(cells.row < edge) & (cells.column >= edge)], cells[cells.row >= edge]]
    d = pd.Series(range(1, end - start), range(1, end - start))
    left, across, right = (block.d.value_counts().reindex(d, fill_value=0) for block in blocks)
    matched = (across / (left + across + right) * np.where(d > 1, d**-0.5, 0.5)).fillna(0)
    common = (left * right / (left + right) / d).fillna(0)
    on_left = (matched @ left) / (matched @ (left + right))
    terms = [
        (on_left, blocks[0], matched * left),
        (1 - on_left, blocks[2], matched * right),
        (-1, blocks[1], matched * (left + right)),
        (0.5 - on_left, blocks[0], common),
        (on_left - 0.5, blocks[2], common),
    ]
    value, cells["pull"], cells["share"] = 0, 0.0, 0.0
    for factor, block, weights in terms:
        rate, per_read = rate_of(block, weights)
        value += factor * np.log(rate)
        cells.loc[block.index, "pull"] += factor * per_read / np.sqrt(rate)
        cells.loc[block.index, "share"] += factor * per_read * block.expected
    by_bin = cells.melt(["d", "share"], ["row", "column"], value_name="bin")
    leverage, fitted = (part.groupby("bin").share.sum() for part in (by_bin, by_bin[by_bin.d >= 2]))
    absorbed = _BIAS_SHARE * (leverage * (2 * fitted - leverage) / library.coverage[leverage.index]).sum()
    counting = cells.pull**2 @ cells.expected
    return value / np.log(2), max(counting - absorbed, counting / 2) / np.log(2) ** 2


@pytest.mark.parametrize("scale", [5, 1000])
def test_strengths_equal_a_direct_computation(chromosome, scale):
    library, limits = Library.of(band_of(chromosome, scale), WINDOW), limits_of(chromosome)
    limits = limits[: np.argmax(chromosome.bias[limits.clip(max=499)] == 0)][:10]
    direct = [
        direct_strength(library, max(before, edge - WINDOW), edge, min(after, edge + WINDOW))
        for before, edge, after in zip(limits, limits[1:], limits[2:], strict=False)
    ]
    assert len(direct) > 3
    np.testing.assert_allclose(np.transpose(strengths(library, limits[1:-1], limits, WINDOW)), direct, rtol=1e-4)


def test_contacts_equal_a_direct_computation(chromosome):
    library, domains = Library.of(band_of(chromosome, 100), WINDOW), chromosome.domains[:12]
    direct, cells = [], cells_of(library, 0, chromosome.n_bins).query("d >= 2")
    for start, end in zip(domains.start, domains.end, strict=True):
        bins_inside = cells[["row", "column"]].isin(range(start, end)).sum(axis=1)
        value = variance = 0
        for block, factor in ((cells[bins_inside == 2], 1), (cells[bins_inside == 1], -2)):
            numbers = block.d.value_counts()
            rate, per_read = rate_of(block, numbers / np.sqrt(numbers.index))
            value += factor * np.log2(rate)
            variance += factor**2 * per_read**2 @ block.expected / rate / np.log(2) ** 2
        direct.append((value, variance))
    ours = contacts(library, domains.start.to_numpy(), domains.end.to_numpy())
    np.testing.assert_allclose(np.transpose(ours), direct, rtol=1e-4, atol=1e-6)


def measure(chromosome, band):
    limits = limits_of(chromosome)
    return strengths(Library.of(band, WINDOW), limits[1:-1], limits, WINDOW)


def test_errors_match_the_scatter_and_depth_adds_no_bias(chromosome):
    deep, scores = measure(chromosome, band_of(chromosome, 1e6)), []
    for seed in range(1, 30):
        shallow = measure(chromosome, band_of(chromosome, 50, seed))
        scores.append((shallow.value - deep.value) / shallow.variance**0.5)
    assert abs(np.nanmean(scores)) < 0.1
    assert 0.93 < np.nanstd(scores) < 1.07


def test_no_contact_across_an_edge_is_a_finite_strength(chromosome):
    band, edge = band_of(chromosome, 100), limits_of(chromosome)[3]
    rows, distances = np.indices(band.counts.shape)
    cut = replace(band, counts=band.counts * ~((rows < edge) & (rows + distances >= edge)))
    value, variance = measure(chromosome, cut)
    assert 4 < value[2] < 15
    assert 0 < variance[2] < 5


@pytest.mark.parametrize("factor", [1e-5, 37.1, 100])
def test_a_normalised_map_is_worth_about_its_reads(chromosome, factor):
    band = band_of(chromosome, 100)
    scaled = Library.of(replace(band, counts=band.counts * np.float32(factor)), WINDOW)
    assert 0.85 < scaled.coverage.sum() / row_sums(band.counts, 2).sum() < 1.1


def test_a_deep_normalised_map_loses_its_inflated_bins_and_keeps_those_beside_a_gap(chromosome):
    """The bins before the gap have fewer cells than most, and only near ones, which are never small."""
    band = band_of(chromosome, 3000)
    bins, partners = np.arange(band.n_bins)[:, None], np.arange(band.n_bins)[:, None] + np.arange(band.width)
    mapped = np.ones(band.n_bins + band.width, dtype=bool)
    mapped[20:130] = False
    share = np.where((bins == 250) | (partners == 250), 0.002, 1)
    reads = np.random.default_rng(0).binomial((band.counts * mapped[bins] * mapped[partners]).astype(int), share)
    coverage = np.pad(row_sums(band.counts), (0, band.width), "edge").clip(1)
    band = replace(band, counts=(reads / share / np.sqrt(coverage[bins] * coverage[partners])).astype(np.float32))
    assert np.flatnonzero(band.measurable & ~without_inflated_bins(band).measurable).tolist() == [250]


def test_a_wrong_bias_in_one_flank_is_not_strength(chromosome):
    library = Library.of(band_of(chromosome, 1e5), WINDOW)
    bias = library.background.bias.copy()
    bias[27:30] *= 1.5
    skewed = replace(library, background=replace(library.background, bias=bias))
    edge, limits = np.array([30]), np.array([27, 30, 42])
    assert strengths(skewed, edge, limits, WINDOW).value == pytest.approx(
        strengths(library, edge, limits, WINDOW).value, abs=1e-3
    )


def test_a_first_diagonal_of_ligation_artefacts_is_left_out(chromosome, draw, arrays):
    clean = [draw(chromosome), draw(chromosome)]
    artefacts = np.diag(np.random.default_rng(0).geometric(1e-4, chromosome.n_bins - 1), 1)
    spoiled = tadloom.compare(clean[0], clean[1] + artefacts + artefacts.T, **arrays).summary.iloc[0]
    assert spoiled.changed == 0
    assert spoiled.tested > 40
