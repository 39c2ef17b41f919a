"""A region gives the calls of its whole chromosome."""

import pytest
from pandas.testing import assert_frame_equal

import tadloom

WINDOWS = [(5_000_000, 8_000_000), (8_000_000, 9_000_000), (20_000_000, 23_000_000)]
REGIONS = [f"chr1:{start}-{end}" for start, end in WINDOWS]


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    tadloom.simulate(length="40Mb", resolution="25kb", contacts=2e7, changes=True, replicates=1).write(folder)
    return folder / "control-1.cool", folder / "treated-1.cool"


def in_windows(table, first="start", last="end"):
    held = sum((table[first] >= start) & (table[last] <= end) for start, end in WINDOWS) > 0
    return table[held].reset_index(drop=True)


def test_call_reports_what_lies_inside(maps, tmp_path):
    whole, part = tadloom.call(maps[0], nproc=1), tadloom.call(maps[0], region=REGIONS, nproc=1)
    assert len(part.domains) > 5 and len(part.loops)
    assert_frame_equal(part.domains, in_windows(whole.domains))
    assert_frame_equal(part.boundaries, in_windows(whole.boundaries, "position", "position"))
    assert_frame_equal(part.loops, in_windows(whole.loops, "start1", "end2"))
    assert_frame_equal(part.compartments, in_windows(whole.compartments))
    assert_frame_equal(part.gaps, in_windows(part.gaps))
    assert tadloom.load(part.write(tmp_path / "out")).run["regions"] == [["chr1", *each] for each in WINDOWS]


def test_of_a_long_chromosome_only_a_margin_is_read(maps, monkeypatch):
    whole = in_windows(tadloom.call(maps[0], nproc=1).domains)
    monkeypatch.setattr("tadloom.runs.study.WHOLE_BINS", 1000)
    monkeypatch.setattr("tadloom.runs.study.MARGIN_BINS", 200)
    part = tadloom.call(maps[0], region=REGIONS, nproc=1).domains
    assert len(set(part.id) & set(whole.id)) >= 0.9 * max(len(part), len(whole))
    assert not part.pvalue.equals(whole.pvalue)


def test_compare_does_too(maps):
    whole, part = tadloom.compare(*maps, nproc=1), tadloom.compare(*maps, region=REGIONS, nproc=1)
    expected = in_windows(whole.changes, "position", "position")
    assert_frame_equal(part.changes.drop(columns="rank"), expected.drop(columns="rank"))
    assert part.changes["rank"].tolist() == expected["rank"].rank().tolist()
    assert part.summary.boundaries.item() == len(expected) > 5
    assert_frame_equal(part.domains, in_windows(whole.domains))


def test_a_region_without_a_call_gives_empty_tables(maps, tmp_path):
    edges = tadloom.consensus(*maps, union=True, nproc=1).boundaries.query("position < 15e6").position
    start = edges[edges.diff(-1).idxmin()] + 100_000
    for analysis, sources in ((tadloom.call, maps[:1]), (tadloom.compare, maps), (tadloom.consensus, maps)):
        result = analysis(*sources, region=f"chr1:{start}-{start + 250_000}", nproc=1)
        assert tadloom.load(result.write(tmp_path / analysis.__name__)).boundaries.empty
