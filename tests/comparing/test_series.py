"""`consensus` and `timecourse` with the default method."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.simulation.changes import plant_time_course, replicate


def near(positions, table):
    """For each position, the row of a table within a bin of it."""
    wanted = pd.DataFrame({"position": np.sort(positions)})
    return pd.merge_asof(wanted, table, on="position", tolerance=50_000, direction="nearest")


@pytest.mark.parametrize("points", [2, 3, 5])
def test_time_courses_get_their_planted_patterns(chromosome, draw, arrays, points):
    rng = np.random.default_rng(points)
    times, truth = plant_time_course(chromosome, points, rng, share=1)
    result = tadloom.timecourse([draw(replicate(each, rng, 0.03)) for each in times], **arrays)
    planted = truth[truth.pattern != "highly common"]
    found = near(planted.position, result.boundaries)
    assert planted.pattern.nunique() == (2 if points == 2 else 5)
    assert (found.pattern.to_numpy() == planted.pattern.to_numpy()).mean() >= 0.85
    moving = result.boundaries[~result.boundaries.pattern.isin(["highly common", "unresolved"])]
    assert (moving.qvalue < 0.05).all()
    assert len(moving) <= len(planted) + 1


def test_maps_out_of_the_order_of_their_numbers_are_refused(experiment, run, tmp_path):
    days = {0: experiment.wt1, 10: experiment.ko1, 2: experiment.wt2}
    globbed = [shutil.copy(path, tmp_path / f"day{day}.cool") for day, path in days.items()]
    outcome = run("timecourse", *globbed, "--region", "chr2")
    assert outcome.exit_code == 2 and re.search(r"day0.cool \S*day2.cool \S*day10.cool", outcome.stderr)
    assert run("timecourse", *globbed, "--region", "chr2", "--names", "a", "b", "c").exit_code == 0


def test_noise_gets_no_pattern(chromosome, draw, arrays):
    result = tadloom.timecourse(*(draw(chromosome, scale) for scale in (300, 10, 30, 300)), **arrays)
    assert set(result.boundaries.pattern) <= {"highly common", "unresolved"}
    assert (result.boundaries.pattern == "highly common").mean() > 0.8


def test_a_sheet_is_ordered_by_time_and_uses_replicates(experiment, run, tmp_path):
    sheet = experiment.samples.assign(time=["120 min", "120 min", "20 min", "20 min"], condition="treated")
    sheet.to_csv(tmp_path / "times.csv", index=False)
    outcome = run("timecourse", "--samples", tmp_path / "times.csv", "--region", "chr2")
    assert outcome.exit_code == 0, outcome.output
    result = tadloom.load(run.output)
    assert (result.run["conditions"], result.run["times"]) == (["20 min", "120 min"], [20, 120])
    assert result.run["noise"]["model"] == "replicates"
    splits = experiment.truth.query("chrom == 'chr2' and change == 'split'")
    assert (near(splits.position, result.boundaries).pattern == "early disappearing").mean() >= 0.75


@pytest.mark.parametrize("union", [False, True])
def test_consensus_follows_the_majority(experiment, run, union):
    outcome = run("consensus", experiment.wt1, experiment.wt2, experiment.ko1, "--region", "chr2", *["--union"] * union)
    assert outcome.exit_code == 0, outcome.output
    result, truth = tadloom.load(run.output), experiment.truth.query("chrom == 'chr2'")
    lost, gained, steady = (
        near(truth.position[truth.change == kind], result.boundaries) for kind in ("merge", "split", "unchanged")
    )
    assert (lost.samples == "wt1,wt2").mean() >= 0.75
    assert set(gained.samples.dropna()) == ({"ko1"} if union else set())
    assert (steady.support == 1).mean() > 0.9
    support = result.strengths.groupby("position").present.mean()
    np.testing.assert_allclose(support, result.boundaries.support, rtol=1e-4)

    domains = result.domains
    assert {*domains.start, *domains.end} <= set(result.boundaries.position)
    assert domains.level.max() > 1
    assert domains.id.is_unique
    assert not domains.overlaps.any()


def test_cohesin_recovery_is_mostly_appearing(real):
    maps = [real(f"HCT116-recovery-{minutes:03}min.chr22.50kb") for minutes in (20, 40, 60, 180)]
    patterns = tadloom.timecourse(maps, nproc=1).boundaries.pattern
    assert patterns.str.contains(" appearing").sum() >= 5 * max(patterns.str.contains("disappearing").sum(), 1)
