import json

import bioframe
import numpy as np
import pandas as pd
import pybigtools
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tadloom
from tadloom.biology import clustering
from tadloom.biology.annotations import Intervals


def around(boundaries, flank):
    return boundaries[["chrom"]].assign(start=boundaries.position - flank, end=boundaries.position + flank)


def overall(result, table="enrichment"):
    return result.tables[table].query("group == 'all'").set_index("annotation")


@pytest.fixture(scope="module")
def peaks(calls, scattered):
    noise = scattered(3000)
    return {
        "enriched": pd.concat([noise, around(calls.boundaries, 100)]),
        "depleted": bioframe.setdiff(noise, around(calls.boundaries, 40_000)),
        "unrelated": noise,
    }


@given(st.lists(st.tuples(st.integers(0, 80), st.integers(1, 30)), min_size=1, max_size=12), st.integers(-10, 100))
def test_counts_and_coverage_equal_those_base_by_base(spans, start):
    table = pd.DataFrame([("c", first, first + length) for first, length in spans], columns=["chrom", "start", "end"])
    window = set(range(start, start + 15))
    shared = [window & set(range(first, first + length)) for first, length in spans]
    found = [
        Intervals.of(table, "", kind).within("c", np.array([start]), np.array([start + 15]))[0]
        for kind in ("count", "coverage")
    ]
    assert found == [sum(map(bool, shared)), len(set().union(*shared))]


@pytest.mark.parametrize("null", ["shift", "independent"])
def test_planted_enrichment_and_depletion_are_found(calls, peaks, null):
    table = overall(tadloom.enrich_peaks(calls, peaks=peaks, null=null, permutations=499, by="level"))
    counted = bioframe.count_overlaps(around(calls.boundaries, 50_000), peaks["enriched"])["count"]
    assert table.observed["enriched"] == pytest.approx(counted.mean())
    assert table.pvalue_enrichment["enriched"] == table.pvalue_depletion["depleted"] == 1 / 500
    assert table.pvalue["unrelated"] > 0.05
    # With the gap in the background, this would be 5% lower.
    assert table.expected["unrelated"] == pytest.approx(3000 * 10.03 / len(calls.scores), rel=0.02)


def test_the_significant_are_ranked_by_effect_and_a_floor_is_marked(calls, peaks):
    more = pd.concat([peaks["enriched"], around(calls.boundaries, 100)])
    given = dict(reversed(peaks.items())) | {"more": more}
    table = overall(tadloom.enrich_peaks(calls, peaks=given, permutations=199, by="level"))
    assert list(table.pvalue_is_floor.items()) == [
        ("more", True),
        ("enriched", True),
        ("depleted", True),
        ("unrelated", False),
    ]


def test_chromosomes_that_the_peaks_leave_out_do_not_dilute_them(calls):
    boundaries = calls.boundaries.query("chrom == 'chr1'")
    peaks = pd.concat([around(boundaries, 100)] * 3)
    row = tadloom.enrich_peaks(calls, peaks=peaks, flank=1000, permutations=9, by="level").enrichment.iloc[0]
    assert (row.observed, row.boundaries) == (3, len(boundaries))
    assert tadloom.evaluate(calls, peaks=peaks).peaks.precision[0] == 1


def test_pvalues_are_calibrated_for_clustered_peaks(calls, scattered):
    clustered = {f"set {seed}": scattered(40, seed, width=600_000) for seed in range(100)}
    pvalues = overall(tadloom.enrich_peaks(calls, peaks=clustered, permutations=199, by="level")).pvalue
    assert (pvalues <= 0.05).mean() <= 0.09
    assert 0.4 < pvalues.mean() < 0.62


def test_unchanged_boundaries_are_compared_with_changed_ones(calls, scattered):
    changes = calls.boundaries.assign(
        change=np.random.default_rng(0).choice(["unchanged", "merge"], len(calls.boundaries))
    )
    compared = tadloom.Result("compare", calls.tables | {"changes": changes}, calls.run)
    peaks = pd.concat([scattered(500), *[around(changes.query("change == 'unchanged'"), 100)] * 2])
    row = tadloom.enrich_peaks(compared, peaks=peaks, permutations=999).contrasts.iloc[0]
    assert (row.group, row.reference, row.pvalue) == ("changed", "unchanged", 0.002)
    assert row.observed_reference - row.observed == pytest.approx(2, abs=0.4)


def test_a_segmentation_is_split_into_states_whose_shares_sum_to_one(calls):
    starts = np.arange(0, 30_000_000, 3000)
    states = pd.DataFrame(
        {
            "chrom": "chr1",
            "start": starts,
            "end": starts + 3000,
            "name": np.resize(["10_Quies", "2_Tss", "10_Quies", "3_Enh"], len(starts)),
        }
    )
    table = overall(tadloom.enrich_peaks(calls.domains.query("chrom == 'chr1'"), peaks={"hmm": states}, permutations=9))
    assert set(table.index) == {"hmm: 2_Tss", "hmm: 3_Enh", "hmm: 10_Quies"}
    assert table.observed.sum() == pytest.approx(1)
    assert table.observed["hmm: 10_Quies"] == pytest.approx(0.5, abs=0.02)


def test_start_sites_follow_the_strand_and_the_list(calls):
    genes = calls.boundaries[["chrom"]].assign(
        start=calls.boundaries.position - 100_000,
        end=calls.boundaries.position,
        name=lambda rows: "G" + rows.index.astype(str),
        strand="-",
    )
    result = tadloom.enrich_peaks(calls, genes=genes, gene_list={"few": ["g0", "G1"]}, flank="1kb", permutations=9)
    assert overall(result).observed.to_dict() == {"TSS": 1, "TSS: few": 2 / len(genes)}


def test_ctcf_that_is_not_enriched_raises_doubt_of_the_assembly(calls, peaks):
    warnings = {
        name: tadloom.enrich_peaks(calls, peaks={"CTCF": peaks[name]}, permutations=199).run["warnings"]
        for name in ("enriched", "unrelated")
    }
    assert warnings["enriched"] == []
    assert "same assembly" in warnings["unrelated"][0]


def test_the_command_takes_many_files_and_writes_the_table(calls, peaks, save, command, tmp_path):
    files = [save(f"${name}$.narrowPeak", table) for name, table in peaks.items()]
    folder, output = calls.write(tmp_path / "calls"), tmp_path / "out"
    assert command("enrich", "peaks", folder, "--peaks", *files, "-o", output, "--permutations", 99).exit_code == 0
    table = pd.read_table(output / "enrichment.tsv")
    assert list(table.columns[:7]) == ["annotation", "group", "observed", "expected", "fold_change", "pvalue", "qvalue"]
    assert table.iloc[0, :2].tolist() == ["$enriched$", "all"]
    np.testing.assert_allclose(
        table.pvalue, tadloom.enrich_peaks(calls, peaks=peaks, permutations=99).enrichment.pvalue
    )
    assert (output / "enrichment.png").stat().st_size > 0
    assert [each["match_rate"] for each in json.loads((output / "run.json").read_text())["annotations"]] == [1, 1, 1]


@pytest.fixture(scope="module")
def bigwig(calls, tmp_path_factory):
    """1 everywhere but 3 within a bin of each boundary, on chromosomes named without `chr`."""
    path, records = tmp_path_factory.mktemp("signal") / "signal.bw", []
    for chrom, size in calls.run["chromsizes"].items():
        cuts = [
            0,
            *around(calls.boundaries[calls.boundaries.chrom == chrom], 10_000).iloc[:, 1:].to_numpy().ravel(),
            size,
        ]
        records += [(chrom[3:], int(cuts[at]), int(cuts[at + 1]), 1.0 + 2 * (at % 2)) for at in range(len(cuts) - 1)]
    sizes = {chrom[3:]: size for chrom, size in calls.run["chromsizes"].items()}
    pybigtools.open(str(path), "w").write(sizes, [each for each in records if each[1] < each[2]])
    return path


def test_a_bigwig_that_is_cut_short_is_refused(calls, bigwig, tmp_path):
    (tmp_path / "cut.bw").write_bytes(bigwig.read_bytes()[:-100])
    with pytest.raises(tadloom.InputError, match="truncated or corrupt"):
        tadloom.enrich_profile(calls, signal=tmp_path / "cut.bw")


def test_the_profile_of_a_bigwig_is_exact(calls, bigwig):
    result = tadloom.enrich_profile(calls, signal=bigwig, flank="100kb")
    line = result.profiles.query("group == 'all'").set_index("offset")["mean"]
    np.testing.assert_allclose(line, np.where(abs(line.index) < 10_000, 3, 1))
    assert overall(result, "fold_changes").fold_change["signal"] == pytest.approx(3)
    assert result.run["warnings"] == []


def test_a_cut_bigwig_is_named(calls, bigwig, tmp_path):
    (cut := tmp_path / "cut.bw").write_bytes(bigwig.read_bytes()[:2000])
    with pytest.raises(tadloom.InputError, match=r"cut\.bw is truncated"):
        tadloom.enrich_profile(calls, signal=cut)


def test_factors_and_boundaries_cluster_by_where_the_peaks_are(calls, scattered, save, command, tmp_path):
    files = []
    for seed, (name, level) in enumerate([("a1", 1), ("b1", 2), ("a2", 1), ("b2", 2)]):
        own = around(calls.boundaries[calls.boundaries.boundary_level == level], 100)
        files.append(save(f"{name}.bed", pd.concat([scattered(2000, seed), *[own] * 6])))
    arguments = ["--peaks", *files, "--clusters", 2, "--by", "level", "--flank", "150kb", "-o", tmp_path / "out"]
    assert command("enrich", "profile", save("domains.bed", calls.domains), *arguments).exit_code == 0
    result = tadloom.load(tmp_path / "out")
    assert sorted(map(sorted, result.factor_clusters.groupby("cluster").annotation.agg(list))) == [
        ["a1", "a2"],
        ["b1", "b2"],
    ]
    assert len(result.boundary_clusters.merge(calls.boundaries).groupby(["cluster", "boundary_level"])) == 2
    assert {"profiles_by_level.png", "factor_clusters.png", "boundary_clusters.png"} <= set(result.attachments)


def test_boundaries_beyond_the_sample_join_the_nearest_cluster(calls, monkeypatch):
    monkeypatch.setattr(clustering, "MAX_TREE", 30)
    marks = pd.concat(
        [calls.boundaries.assign(annotation=name, value=calls.boundaries.boundary_level) for name in "ab"]
    )
    assert clustering.cluster_boundaries(marks, 2, 0).cluster.tolist() == (3 - calls.boundaries.boundary_level).tolist()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["peaks"], "nothing to measure"),
        (["peaks", "--peaks", "{bed}", "--permutations", "0"], "--permutations must be from 1"),
        (["peaks", "--peaks", "{bed}", "{bed}"], "given twice"),
        (["peaks", "--peaks", "{bigwig}"], "is a bigWig"),
        (["peaks", "--gene-list", "{bed}"], "--gene-list needs --genes"),
        (["profile", "--signal", "{bigwig}", "--measure", "count"], "--measure has no effect"),
        (["profile", "--peaks", "{bed}", "--clusters", "3"], "--clusters has no effect"),
        (["profile", "--peaks", "{bed}", "--flank", "5kb"], "at least two bins"),
        (["motifs", "--motifs", "{bed}"], "gives no strands"),
    ],
)
def test_bad_options_are_refused(calls, bigwig, save, command, tmp_path, arguments, words):
    bed = save("calls.bed", calls.domains)
    rest = [each.format(bed=bed, bigwig=bigwig) for each in arguments[1:]]
    done = command("enrich", arguments[0], bed, *rest, "-o", tmp_path / "out")
    assert (done.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert words in done.stderr
