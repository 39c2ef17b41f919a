import shutil
import subprocess

import bioframe
import numpy as np
import pandas as pd
import pybigtools
import pytest
from map_files import BIN, counts, write_cool

import tadloom
from tadloom.results.bigwig import write_bigwig


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    edges = {"a": (0, 9, 21, 30, 44, 52, 60), "b": (0, 9, 30, 37, 44, 60)}
    return [
        write_cool(folder / f"{name}.cool", {c: counts(int(c), edges=edges[name]) for c in ("2", "10")})
        for name in edges
    ]


@pytest.fixture(scope="module")
def called(maps, tmp_path_factory):
    result = tadloom.call(maps[0], nproc=1)
    assert len(result.domains) > 5
    return result, result.write(tmp_path_factory.mktemp("out"), columns="binder")


def spans(table):
    return sorted(table.iloc[:, :3].astype(str).itertuples(index=False, name=None))


@pytest.mark.parametrize("name", ["domains", "boundaries"])
def test_bed_is_as_specified(called, name):
    result, folder = called
    bed = bioframe.read_table(str(folder / f"{name}.bed"), schema="bed6", dtype={"chrom": str})
    assert bioframe.is_bedframe(bed)
    assert spans(bed) == spans(result.tables[name])
    assert bed["score"].dtype.kind == "i" and bed["score"].between(0, 1000).all()


def test_bedpe_has_squares_on_the_diagonal_under_juiceboxs_header(called):
    result, folder = called
    assert (
        (folder / "domains.bedpe")
        .read_text()
        .startswith("#chr1\tx1\tx2\tchr2\ty1\ty2\tname\tscore\tstrand1\tstrand2\tcolor\n")
    )
    bedpe = pd.read_table(folder / "domains.bedpe")
    assert spans(bedpe) == spans(bedpe.iloc[:, 3:]) == spans(result.domains)


@pytest.mark.skipif(not shutil.which("bedtools"), reason="needs bedtools")
def test_bedtools_takes_them_as_sorted(called):
    result, folder = called

    def bedtools(*arguments):
        return subprocess.run(["bedtools", *arguments], cwd=folder, check=True, capture_output=True).stdout.splitlines()

    assert len(bedtools("intersect", "-sorted", "-u", "-a", "domains.bed", "-b", "boundaries.bed")) == len(
        result.domains
    )
    assert len(bedtools("pairtobed", "-a", "domains.bedpe", "-b", "boundaries.bed")) >= len(result.domains)


def test_the_bigwig_holds_each_score_around_its_edge(called):
    result, folder = called
    track = pybigtools.open(str(folder / "scores.bw"))
    assert track.chroms() == result.run["chromsizes"]
    for chrom, scores in result.scores.groupby("chrom"):
        starts, ends, values = np.array(list(track.records(chrom))).T
        np.testing.assert_array_equal(starts, np.maximum(scores.position - BIN // 2, 0))
        np.testing.assert_array_equal(ends, np.minimum(scores.position + BIN // 2, 60 * BIN))
        np.testing.assert_allclose(values, scores.score, rtol=1e-6, atol=1e-30)


def test_a_comparison_has_tracks_for_each_condition(maps, tmp_path):
    result = tadloom.compare(*maps, nproc=1)
    result.write(tmp_path)
    assert {"domains.a.bed", "domains.b.bedpe", "scores.a.bw", "scores.b.bw"} <= {
        path.name for path in tmp_path.iterdir()
    }
    changed = result.changes[~result.changes.change.isin(["unchanged", "untested"])]
    assert spans(pd.read_table(tmp_path / "changes.bed", header=None)) == spans(changed) != []


def test_binders_columns(called):
    result, folder = called
    table = pd.read_table(folder / "binder.tsv")
    assert list(table.columns) == ["Left_position", "Right_position", "Level", "Type", "chrom"]
    assert spans(table.loc[table.Type == "domain", ["chrom", "Left_position", "Right_position"]]) == spans(
        result.domains
    )
    with pytest.raises(tadloom.InputError, match="needs --method tadcompare"):
        result.write(folder, force=True, columns="tadcompare")


RECOVERY = [f"HCT116-recovery-{minutes:03}min" for minutes in (20, 40, 60, 180)]


@pytest.mark.parametrize(
    ("kind", "names", "ours", "theirs"),
    [
        ("compare", ["GM12878-primary", "GM12878-replicate"], "Boundary_Scores", "primary-vs-replicate.scores"),
        ("compare", ["GM12878-primary", "GM12878-replicate"], "TAD_Frame", "primary-vs-replicate.boundaries"),
        ("consensus", ["GM12878-primary", "GM12878-replicate"], "All_Regions", "consensus-primary-replicate.scores"),
        ("timecourse", RECOVERY, "All_Bounds", "recovery.scores"),
    ],
)
def test_tadcompares_columns_equal_the_r_packages(shared, tmp_path, kind, names, ours, theirs):
    maps = [shared / f"data/maps/{name}.chr22.50kb.cool" for name in names]
    getattr(tadloom, kind)(*maps, method="tadcompare", nproc=1).write(tmp_path, columns="tadcompare")
    table, expected = (
        pd.read_table(tmp_path / f"{ours}.tsv"),
        pd.read_table(shared / f"reference/tadcompare/{theirs}.tsv"),
    )
    assert list(table.columns) == [*expected.columns, "chrom"]
    same = expected.columns.drop(["Type", "Category"], errors="ignore")  # These follow the paper, not the package.
    # The package leaves some of its first and last rows NA.
    pd.testing.assert_frame_equal(table[same].mask(expected[same].isna()), expected[same], atol=1e-6)


def test_bigwig_reads_back_with_its_summaries(tmp_path):
    rng = np.random.default_rng(0)
    sizes = {"chr10": 6_000_000, "chrÜ": 700, "chr2": 4_000_000_000, "empty": 5000}
    parts = []
    for chrom in ("chr10", "chr2", "chrÜ"):
        bins = np.arange(max(sizes[chrom] // 500 - 9000, 0), sizes[chrom] // 500)
        starts = 500 * bins[(rng.random(len(bins)) < 0.8) | (bins == 0)]
        values = rng.normal(size=len(starts)).astype(np.float32)
        parts.append(pd.DataFrame({"chrom": chrom, "start": starts, "end": starts + 500, "value": values}))
    write_bigwig(rows := pd.concat(parts), sizes, tmp_path / "x.bw")
    track = pybigtools.open(str(tmp_path / "x.bw"))
    assert track.chroms() == sizes
    assert track.info()["summary"]["mean"] == pytest.approx(rows.value.mean(), abs=1e-5)
    assert list(track.records("empty")) == []
    for chrom, here in rows.groupby("chrom"):
        assert list(track.records(chrom)) == list(here[["start", "end", "value"]].itertuples(index=False, name=None))
    assert track.zooms()
