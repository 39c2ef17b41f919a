import numpy as np
import pandas as pd
import pytest

import tadloom

DOMAINS = pd.DataFrame({"chrom": "chr1", "start": [1_000_000, 1_400_000], "end": [1_400_000, 2_100_000]})


def sites(*rows):
    return pd.DataFrame(
        [("1", at, at + 10, strand) for at, strand in rows], columns=["chrom", "start", "end", "strand"]
    )


def test_a_peak_counts_within_half_a_bin_and_chance_comes_from_shifts():
    peaks = sites((1_004_999, "."), (1_405_000, "."), (2_200_000, "."))
    row = tadloom.evaluate(DOMAINS, peaks=peaks, resolution="10kb").peaks.iloc[0]
    assert (row.boundaries, row.matched) == (3, 1)
    assert row.chance == pytest.approx(1 / 32 / 3)  # Only the last boundary, moved by 10 bins, meets a peak.


def test_convergence():
    motifs = sites((1_000_100, "+"), (1_399_000, "-"), (1_401_000, "-"), (2_100_000, "-"))
    row = tadloom.evaluate(DOMAINS, motifs=motifs).convergence.iloc[0]
    assert (row.with_motifs, row.convergent, row.convergent_share) == (2, 1, 0.5)


def test_true_domains_explain_the_map_better_than_moved_ones(study):
    moved = study.truth.assign(start=study.truth.start + 150_000, end=study.truth.end + 150_000)
    true, wrong = (tadloom.evaluate(each, map=study.maps[0], nproc=1).fit for each in (study.truth, moved))
    assert true.adjusted_r2[:20].mean() > wrong.adjusted_r2[:20].mean() + 0.2


def test_a_result_is_compared_only_where_it_was_called(study):
    part = tadloom.call(study.maps[0], region="chr10", nproc=1)
    everywhere = study.truth.assign(chrom=study.truth.chrom.str.removeprefix("chr"))
    whole = tadloom.evaluate(study.results["call"], against=everywhere, region="10")
    pd.testing.assert_frame_equal(tadloom.evaluate(part, against=everywhere).agreement, whole.agreement)
    assert whole.agreement.boundary_recall.min() > 0.6


def test_a_chromosome_missing_from_a_bed_file_counts_and_is_named(study):
    result = tadloom.evaluate(study.truth[study.truth.chrom == "chr1"], against=study.truth)
    assert result.agreement.domain_recall[0] == pytest.approx((study.truth.chrom == "chr1").mean())
    assert "chr10" in result.run["warnings"][0]


def test_downsampling_study_through_the_command(study, run, tmp_path):
    common = ("evaluate", study.folders["call"], "--downsample", "--repeats", 2, "--region", "chr1", "-p", 1)
    run(*common, "--fractions", 0.5, 0.001, "-o", tmp_path / "out")
    table = tadloom.load(tmp_path / "out").downsampling
    assert table.fraction.tolist() == [1, 0.5, 0.5, 0.001, 0.001]
    assert table.boundary_f1[0] == 1
    assert table.boundary_f1[1:3].min() > table.boundary_f1[3:].max()
    assert (tmp_path / "out/downsampling.png").is_file()

    alone = tadloom.evaluate(
        study.results["call"], downsample=True, fractions=[0.001], repeats=2, region="chr1", nproc=1
    )
    np.testing.assert_allclose(alone.downsampling.weighted_similarity[1:], table.weighted_similarity[3:], rtol=1e-5)


def test_downsampling_uses_the_method_and_options_of_the_result(study):
    options = {"method": "binder", "region": "chr1:0-4Mb", "nproc": 1}
    strict = tadloom.call(study.maps[0], thresholds=(1, 100, 100, 100, 0), **options)
    assert len(strict.domains) != len(tadloom.call(study.maps[0], **options).domains)
    table = tadloom.evaluate(strict, downsample=True, fractions=[0.5], repeats=1, nproc=1).downsampling
    assert table.domains[0] == len(strict.domains)


def test_balanced_values_cannot_be_thinned():
    matrix = np.random.default_rng(0).random((100, 100))
    with pytest.raises(tadloom.InputError, match="raw counts"):
        tadloom.evaluate(DOMAINS, map=matrix + matrix.T, resolution=25_000, downsample=True, nproc=1)


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("call", [], "say what to evaluate against"),
        ("call", ["--repeats", 3], "--repeats has no effect"),
        ("call", ["--downsample", "--fractions", 50], "below 1"),
        ("call", ["--downsample", "--region", "chr7"], "no chromosome"),
        ("compare", ["--downsample"], "several conditions"),
        ("consensus", ["--downsample"], "--map"),
    ],
)
def test_refusals(study, run, tmp_path, kind, arguments, message):
    assert message in run("evaluate", study.folders[kind], *arguments, "-o", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()


def spans(*rows, chrom="chr1"):
    return pd.DataFrame([(chrom, 100_000 * a, 100_000 * b) for a, b in rows], columns=["chrom", "start", "end"])


def test_the_shares_of_gaps_and_overlaps_have_one_genome_for_all_sets():
    sets = {
        "tiled": spans((0, 4), (4, 10), (4, 7)),
        "crossing": pd.concat([spans((2, 5), (4, 6), (7, 8), chrom="1"), spans((0, 5), chrom="2")]),
    }
    result = tadloom.evaluate(sets)
    table = result.summary.set_index("calls")
    assert table.domains.tolist() == [3, 3]
    assert table.gap_share.tolist() == [0, 0.5]
    assert table.overlapping_share.tolist() == pytest.approx([0, 2 / 3])
    assert table.level_2_share.tolist() == pytest.approx([1 / 3, 0])
    assert "75% of those of crossing" in result.run["warnings"][0]


def test_unmeasurable_stretches_are_no_gaps(study):
    result = study.results["call"]
    lengths = (result.gaps.end - result.gaps.start).groupby(result.gaps.reason).sum()
    measurable = sum(result.run["chromsizes"].values()) - lengths["unmeasurable"]
    row = tadloom.evaluate(result, against=study.truth).summary.iloc[0]
    assert row.gap_share == pytest.approx(lengths.get("no domain", 0) / measurable)
    assert row.overlapping_share == result.domains.overlaps.mean()


def test_several_sets_get_the_figures_that_each_gets_alone(study, run, tmp_path):
    study.truth.to_csv(truth := tmp_path / "truth.bed", sep="\t", header=False, index=False)
    size = study.truth.end.max()
    mirrored = study.truth.assign(start=size - study.truth.end, end=size - study.truth.start)
    mirrored.to_csv(tmp_path / "mirrored.bed", sep="\t", header=False, index=False)
    peaks = study.truth.assign(end=study.truth.start + 100)
    peaks.to_csv(tmp_path / "CTCF.bed", sep="\t", header=False, index=False)
    evidence = ("--peaks", tmp_path / "CTCF.bed", "--against", truth, "--map", study.maps[0], "-p", 1)
    said = run("evaluate", study.folders["call"], truth, tmp_path / "mirrored.bed", *evidence, "-o", tmp_path / "out")
    result = tadloom.load(tmp_path / "out")
    table = result.summary.set_index("calls")
    assert table.index.tolist() == ["call", "truth", "mirrored"]
    assert "mirrored: TAD-adjR2" in said
    assert (tmp_path / "out/summary.png").is_file()
    assert table.boundary_f1["truth"] == 1
    assert abs(table.fit_lift["mirrored"]) < table.fit_lift["truth"] / 3

    alone = tadloom.evaluate(study.folders["call"], peaks=tmp_path / "CTCF.bed", map=study.maps[0], nproc=1)
    assert table.precision["call"] == pytest.approx(alone.peaks.precision[0], rel=1e-5)
    np.testing.assert_allclose(
        result.fit.query("calls == 'call'").fit_lift, alone.fit.adjusted_r2 - alone.fit.shifted_r2, rtol=1e-5
    )


def test_several_results_are_each_thinned_on_their_own_map(study, tmp_path):
    options = {"region": "chr1:0-4Mb", "nproc": 1}
    sets = {name: tadloom.call(study.maps[at], **options) for at, name in enumerate(["deep", "shallow"])}
    result = tadloom.evaluate(sets, downsample=True, fractions=[0.5], repeats=1, nproc=1)
    whole = result.downsampling.query("fraction == 1")
    assert (whole.calls.tolist(), whole.boundary_f1.tolist()) == (["deep", "shallow"], [1, 1])
    result.attachments["downsampling.png"](tmp_path / "figure.png")
    with pytest.raises(tadloom.InputError, match="cannot do for other"):
        tadloom.evaluate(sets | {"other": study.truth}, downsample=True)


def test_each_file_of_peaks_has_its_own_fold_change(study):
    called = study.results["call"]
    edges = called.scores[["chrom", "position"]]
    files = {"at boundaries": pd.concat([edges, *[called.boundaries[["chrom", "position"]]] * 3]), "even": edges}
    files = {
        name: rows.assign(start=rows.position, end=rows.position + 10).drop(columns="position")
        for name, rows in files.items()
    }
    together = tadloom.evaluate(called, peaks=files).peaks.fold_change.tolist()
    assert together == [tadloom.evaluate(called, peaks=rows).peaks.fold_change[0] for rows in files.values()]
    assert together[0] > 1.5 > together[1]


@pytest.mark.parametrize("choice", [{}, {"flat": True}, {"min_size": "400kb"}], ids=str)
def test_the_whole_map_is_called_again_as_the_result_was(shared, choice):
    called = tadloom.call(shared / "data/panel/maps/fly-S2.chr2L.10kb.cool", region="chr2L:0-8Mb", nproc=1, **choice)
    whole = tadloom.evaluate(called, downsample=True, fractions=[0.5], repeats=1, nproc=1).downsampling.iloc[0]
    assert (whole.domains, whole.boundaries) == (len(called.domains), len(called.boundaries))
    assert whole.domain_f1 == whole.boundary_f1 == 1
