"""Libraries that are unlike their replicates, flawed, or not what the sheet says."""

import shutil
from dataclasses import replace

import cooler
import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.band import to_square
from tadloom.simulation.changes import plant_changes, replicate
from tadloom.simulation.chromosome import sample_band


@pytest.fixture(scope="module")
def conditions(chromosome):
    return plant_changes(chromosome, np.random.default_rng(8), 0.8)[:2]


@pytest.fixture
def study(conditions, draw, arrays):
    """Compare libraries that are drawn from the conditions named by `a` and `b`; the first half is labelled wt."""

    def compare(drawn_from, spoil=lambda place, chromosome: chromosome):
        rng, half = np.random.default_rng(9), len(drawn_from) // 2
        kinds = (replicate(conditions["ab".index(each)], rng, 0.04) for each in drawn_from)
        maps = [draw(spoil(place, each)) for place, each in enumerate(kinds)]
        names = [f"s{place}" for place in range(len(maps))]
        sheet = pd.DataFrame({"sample": names, "condition": ["wt"] * half + ["ko"] * half, "path": maps})
        return tadloom.compare(samples=sheet, **arrays)

    return compare


def flagged(result):
    return result.libraries.dropna(subset="flag")["sample"].tolist()


def scaled(chromosome, factor):
    return replace(chromosome, domains=chromosome.domains.assign(strength=chromosome.domains.strength * factor))


def test_a_sound_study_has_a_table_without_flags(compared):
    table = compared.libraries
    assert list(table)[:3] == ["sample", "condition", "contacts"]
    assert table.flag.isna().all() and table.resembles.tolist() == table.condition.tolist()
    assert table.scale.between(0.9, 1.1).all() and table.decay_slope.between(-1.8, -0.9).all()
    assert compared.run["warnings"] == []


def test_a_mislabelled_library_is_named_and_outvoted(study):
    sound, odd = study("aaabbb"), study("aabbbb")
    assert (flagged(sound), flagged(odd)) == ([], ["s2"])
    assert (odd.libraries.resembles[2], odd.libraries.weight[2]) == ("ko", 0)
    assert any(warning.startswith("s2 is like") for warning in odd.run["warnings"])
    assert odd.summary.changed[0] >= 0.85 * sound.summary.changed[0] > 15


def test_a_failed_library_is_named_and_outvoted(study):
    odd = study("aaabbb", lambda place, chromosome: scaled(chromosome, 0.05 if place == 4 else 1))
    assert flagged(odd) == ["s4"]
    assert odd.summary.changed[0] >= 0.85 * study("aaabbb").summary.changed[0]


def test_a_swap_that_nothing_outvotes_is_the_first_line(study):
    result = study("abab")
    assert result.run["findings"][0].startswith("The labels are in doubt")
    for table in (result.changes, result.boundaries, result.domain_changes):
        assert "stable" not in set(table.verdict)


def test_an_undeclared_batch_that_insulates_less_costs_little_power(study):
    alike, unlike = study("aabb"), study("aabb", lambda place, chromosome: scaled(chromosome, (1, 0.8)[place % 2]))
    assert unlike.libraries.scale[1] / unlike.libraries.scale[0] == pytest.approx(0.8, abs=0.05)
    assert unlike.summary.changed[0] >= 0.85 * alike.summary.changed[0]
    assert flagged(unlike) == []


def test_copies_are_refused_whatever_they_are_called(experiment, run, tmp_path):
    sheet = experiment.samples.replace(experiment.ko2, str(shutil.copy(experiment.wt1, tmp_path / "other.cool")))
    sheet.to_csv(tmp_path / "sheet.tsv", sep="\t", index=False)
    outcome = run("compare", "--samples", tmp_path / "sheet.tsv", "--region", "chr2")
    assert outcome.exit_code == 2 and "line 5: ko2 is a copy of wt1" in outcome.stderr


def test_two_maps_alone_that_are_copies_say_so_first(experiment):
    result = tadloom.compare(experiment.wt1, experiment.wt1, region="chr2", nproc=1)
    assert "hold the same contacts" in result.run["findings"][0]
    assert set(result.changes.verdict) == {"inconclusive"}


@pytest.mark.parametrize("bins", [1, -3])
def test_a_moved_map_is_refused(chromosome, draw, arrays, bins):
    with pytest.raises(tadloom.InputError, match=f"when moved by {abs(bins)} bin"):
        tadloom.compare(draw(chromosome), np.roll(draw(chromosome), bins, axis=(0, 1)), **arrays)


def with_duplicates(counts):
    copies = np.triu(counts + np.random.default_rng(0).poisson(3 * counts))
    return copies + np.triu(copies, 1).T


def without_near_diagonals(counts):
    return np.triu(counts, 4)


def with_random_ligations(counts):
    covered = counts.any(axis=0)
    return np.triu(counts + np.random.default_rng(0).poisson(4 * np.outer(covered, covered)))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(with_duplicates, "duplicates"), (without_near_diagonals, "under 200 kb"), (with_random_ligations, "random")],
)
def test_a_flaw_is_named_and_makes_no_changes(chromosome, arrays, spoil, words):
    rng = np.random.default_rng(1)
    sound, flawed = (to_square(sample_band(chromosome, 100, 500, rng).counts, 0, 500) for _ in range(2))
    result = tadloom.compare({"sound": sound, "flawed": spoil(flawed)}, **arrays)
    assert flagged(result) == ["flawed"] and words in result.libraries.flag[1]
    assert result.summary.changed[0] == 0


def test_info_gives_the_table_of_the_comparison_and_plot_the_decay(experiment, compared, run):
    outcome = run("info", "--samples", experiment.sheet)
    assert outcome.exit_code == 0 and "decay_slope" in outcome.stdout
    pd.testing.assert_frame_equal(tadloom.load(run.output).libraries, compared.libraries, rtol=1e-4)
    assert len(tadloom.plot(run.output).axes[0].lines) == 4
    assert tadloom.info(experiment.wt1, experiment.ko1, nproc=1).libraries["sample"].tolist() == ["wt1", "ko1"]


def test_info_takes_any_number_of_maps(experiment, run):
    assert run("info", experiment.wt1, experiment.wt2, experiment.ko1).exit_code == 0
    assert tadloom.load(run.output).libraries["sample"].tolist() == ["wt1", "wt2", "ko1"]


def test_real_batches_of_one_cell_line_differ_in_scale_and_in_nothing_else(real):
    first, second = ([real(f"HCT116-HIC00{n}.chr22.100kb") for n in batch] for batch in ((1, 2, 3), (4, 5, 6, 7)))
    result = tadloom.compare(first, second, nproc=1)
    assert result.summary.ratio[0] == pytest.approx(0.82, abs=0.04) and not result.summary.beyond_quality[0]
    assert "changed" not in {*result.changes.verdict, *result.domain_changes.verdict}
    assert flagged(result) == []


def test_a_change_at_an_edge_that_hardly_insulates_does_not_show_at_its_neighbour(real, arrays):
    """Edge 812 lies inside a domain, and cutting the contacts across it leaves a strength of only 0.1."""
    rng, sides = np.random.default_rng(0), ([], [])
    for name in ("primary", "replicate"):
        whole = np.triu(cooler.Cooler(real(f"GM12878-{name}.chr22.50kb")).matrix(balance=False).fetch("chr22"))
        other = whole - (one := rng.binomial(whole, 0.5))
        other[792:812, 812:832] = rng.binomial(other[792:812, 812:832], 0.6)
        sides[0].append(one)
        sides[1].append(other)
    changed = tadloom.compare(*sides, **arrays).changes.query("verdict == 'changed'")
    assert (changed.position // 50_000).tolist() == [812]
